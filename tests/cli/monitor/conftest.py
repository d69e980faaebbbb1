import json
from types import SimpleNamespace

import pandas as pd
import pytest

from shmlib.cli import main


@pytest.fixture
def run_monitor(tmp_path, capsys):
    """A function that runs `shmlib monitor --exit-code`, and returns all that it produced."""

    def run_monitor(source, baseline_until, *options, out=tmp_path / "out"):
        arguments = [source, "--baseline-until", baseline_until, "--out", out, *options]
        code = main(["monitor", "--exit-code", *map(str, arguments)])
        captured = capsys.readouterr()
        result = SimpleNamespace(code=code, lines=captured.out.splitlines(), error=captured.err)
        if code != 1:
            result.chart = pd.read_csv(
                out / "chart.csv", index_col=0, parse_dates=True, dtype={"mode": "str"}
            )
            result.status = json.loads((out / "status.json").read_text(encoding="utf-8"))
            result.report = (out / "report.html").read_text(encoding="utf-8")
        return result

    return run_monitor
