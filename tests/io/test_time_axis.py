"""Tests of `shmlib.io.time_axis`."""

import numpy as np
import pandas as pd
import pytest

from shmlib import read_record
from shmlib.io.notes import AmbiguousDateNote
from tests.io.samples import SECONDS, format_csv


def test_extract_time_axes_merges_only_equal_rates(tmp_path, rng):
    t = np.arange(300) / 100
    columns = {"Time 1": t, "a": rng.normal(size=300), "Time 2 (ms)": 1000 * t, "b": np.cos(t * 9)}
    pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    assert read_record(tmp_path / "a.csv").channels == ["a", "b"]
    pd.DataFrame(columns | {"Time 1": t / 2}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match=r"200 Hz.*100 Hz"):
        read_record(tmp_path / "a.csv")


def test_extract_time_axes_drops_counter(read_csv):
    content = format_csv(("sample", np.arange(400)))
    assert read_csv(content, fs=50).channels == ["deck", "pier"]
    with pytest.raises(ValueError, match="--fs"):
        read_csv(content)


@pytest.mark.parametrize(("day", "is_ambiguous"), [("01", True), ("13", False)])
def test_extract_time_axes_notes_ambiguous_start(day, is_ambiguous, read_csv):
    start = pd.Timestamp(f"2024-03-{day} 10:00")
    times = start + pd.to_timedelta(SECONDS, "s").round("ms")
    record = read_csv(format_csv(("when", times), date_format="%d/%m/%Y %H:%M:%S.%f"))
    assert (record.fs, record.start) == (200, start.timestamp())
    assert record.start_text == f"{day}/03/2024 10:00:00.000000"
    assert any(isinstance(note, AmbiguousDateNote) for note in record.notes) == is_ambiguous
