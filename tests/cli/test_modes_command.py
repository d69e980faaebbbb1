"""`shmlib modes`, from end to end."""

import io

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support import run_module, simulate_resonance, write_csv


@pytest.mark.slow
def test_modes_continues_after_corrupt_file(tmp_path, rng):
    for name in ("=a", "<b>"):
        write_csv(tmp_path / f"in/{name}.csv", simulate_resonance(rng, samples=8000))
    (tmp_path / "in/broken.csv").write_text("nothing here")
    process = run_module(tmp_path, "shmlib", "modes", "in", "--out", "out", "--jobs=2", check=False)
    table = pd.read_csv(io.StringIO(process.stdout))
    assert_allclose(table.frequency, [11, 27] * 2, rtol=0.01)
    assert table["mode"].tolist() == [1, 2] * 2
    assert table.columns[-4:].tolist() == ["harmonic", "quality", "reason", "mpc"]
    assert table.mpc.min() > 0.99
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert summary[["records", "quality"]].to_numpy().tolist() == [[2, "good"]] * 2
    assert process.returncode == 1
    assert "broken.csv" in process.stderr
    assert "&lt;b&gt;.csv" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
