"""Tests of `shmlib.io.lvm`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib import read_record
from shmlib.io.records import load_record
from tests.io.samples import sample_tones

pytestmark = pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])


def write_lvm(path, x_columns, segments, clock="X0"):
    """Write three channels. Each segment lists their starts, which `clock` states."""
    lines = ["LabVIEW Measurement\t", f"X_Columns\t{x_columns}", "***End_of_Header***\t"]
    is_multi = x_columns == "Multi"
    separator = "\t\t" if is_multi else "\t"
    for starts in segments:
        origins = [start * ("X0" in clock) for start in starts]
        delays = [start * ("Time" in clock) for start in starts]
        header = {
            "Channels": [3, "", ""],
            "Date": ["2025/03/04"] * 3,
            "Time": [f"09:00:{delay:09.6f}" for delay in delays],
            "Y_Unit_Label": ["", "g", "mm"],
            "X0": origins,
            "Delta_X": [0.02] * 3,
        }
        lines += ["\t", *(f"{k}\t{separator.join(map(str, v))}\t" for k, v in header.items())]
        columns = []
        for name, start, origin in zip("abc", starts, origins, strict=True):
            if is_multi or not columns:
                times = [""] * 200 if x_columns == "No" else origin + np.arange(200) / 50
                columns.append(["X_Value", *times])
            columns.append([name, *sample_tones(start, 200)])
        names, *rows = ("\t".join(map(str, row)) for row in zip(*columns, strict=True))
        lines += ["***End_of_Header***\t", f"{names}\tComment", *rows]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("clock", ["X0", "Time", "X0 and Time"])
def test_read_lvm_aligns_channels_and_keeps_blank_unit(x_columns, clock, tmp_path):
    record = read_record(write_lvm(tmp_path / "a.lvm", x_columns, [(0, 1, 0)], clock))
    assert (record.channels, record.units) == (["a", "b", "c"], ("", "g", "mm"))
    assert record.start == 1741078801
    assert_allclose(record.values.T, [sample_tones(1, 150)] * 3, atol=1e-9)


@pytest.mark.parametrize("clock", ["X0", "Time", "X0 and Time"])
def test_read_lvm_finds_gaps_between_segments(x_columns, clock, tmp_path):
    segments = [(start,) * 3 for start in (0, 4, 50)]
    record = load_record(write_lvm(tmp_path / "a.lvm", x_columns, segments, clock), None)
    assert (record.values.shape, record.start) == ((600, 3), 1741078800)
    assert (record.fs, record.gaps) == (50, ((400, pytest.approx(42)),))


def test_read_lvm_ignores_trailing_whitespace(x_columns, tmp_path):
    path = write_lvm(tmp_path / "a.lvm", x_columns, [(0, 0, 0)])
    path.write_text(path.read_text().replace("\n", "  \r") + "\n\n\n")
    assert_allclose(read_record(path).values.T, [sample_tones(0, 200)] * 3)
