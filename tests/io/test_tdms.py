"""Tests of `shmlib.io.tdms`, and of the alignment of its channels."""

import json

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose

from shmlib import read_record
from shmlib.cli import main
from shmlib.io.records import GapWarning, load_record
from tests.io.samples import sample_tones

DATE = np.datetime64("2025-03-04T09:00:00", "us")
DATE_SECONDS = 1741078800


def build_channel(name, start, count=500, values=None, **properties):
    date = DATE + np.timedelta64(round(start * 1e6), "us")
    properties = {"wf_increment": 0.02, "wf_start_time": date, "unit_string": "g"} | properties
    values = sample_tones(start, count) if values is None else values
    return ChannelObject("run", name, values, properties)


@pytest.fixture
def write_tdms(tmp_path):
    def write_segments(*segments):
        with TdmsWriter(tmp_path / "a.tdms") as writer:
            for segment in segments:
                writer.write_segment(segment)
        return tmp_path / "a.tdms"

    return write_segments


@pytest.mark.parametrize(
    ("delay", "count", "expected_count"),
    [(3, 500, 350), (3, 350, 350), (-3, 500, 350), (0.02, 500, 499), (0.01, 500, 499),
     (3.007, 500, 349), (-0.013, 500, 499), (0, 300, 300)],
)  # fmt: skip
def test_read_tdms_aligns_channels(delay, count, expected_count, write_tdms):
    channels = [build_channel("a", 0), build_channel("b", delay, count), build_channel("c", 0)]
    record = read_record(write_tdms(channels))
    start = max(delay, 0)
    assert record.start == pytest.approx(DATE_SECONDS + start, abs=1e-6)
    assert (record.channels, record.units) == (["a", "b", "c"], ("g",) * 3)
    expected = sample_tones(start, expected_count)[24:-24]
    assert_allclose(record.values[24:-24].T, [expected] * 3, atol=2e-3)


@pytest.mark.parametrize("date", [DATE, np.datetime64("1904-01-01", "us")])
def test_read_tdms_adds_start_offset(date, write_tdms):
    channels = [
        build_channel(name, start, wf_start_time=date, wf_start_offset=start)
        for name, start in [("a", 0.0), ("b", 2.0)]
    ]
    assert_allclose(read_record(write_tdms(channels)).values.T, [sample_tones(2, 400)] * 2, 0, 1e-9)


def test_read_tdms_masks_sentinel_before_interpolation(write_tdms):
    values = sample_tones(0, 500)
    values[200] = -9999
    path = write_tdms([build_channel("a", 0, values=values), build_channel("b", 0.01)])
    assert np.nanmax(np.abs(read_record(path).values)) < 3


def test_read_tdms_rejects_disjoint_channels(write_tdms):
    path = write_tdms([build_channel("a", 0), build_channel("b", 60)])
    with pytest.raises(ValueError, match=r"not overlap.*09:00:00; run/b.*09:01:00.*'run/a'"):
        read_record(path)
    assert read_record(path, channels=["b"]).start == DATE_SECONDS + 60


def test_inspect_reports_start_and_gaps_of_bursts(write_tdms, capsys):
    starts = [0, 10, 3600, 7200]
    path = write_tdms(*([build_channel("a", t), build_channel("b", t)] for t in starts))
    assert main(["inspect", str(path), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["start"] == "2025-03-04 09:00:00"
    assert [tuple(gap.values()) for gap in summary["gaps"]] == [(1000, 3580), (1500, 3590)]
    assert main(["inspect", str(path)]) == 0
    assert "2000 samples at 50 Hz, from 2025-03-04 09:00:00\n" in capsys.readouterr().out


def test_read_tdms_aligns_each_burst(write_tdms):
    path = write_tdms(
        [build_channel("a", 0), build_channel("b", 1)],
        [build_channel("a", 50)],
        [build_channel("a", 102), build_channel("b", 100)],
    )
    record = load_record(path, None)
    assert record.gaps == ((450, pytest.approx(92)),)
    expected = np.r_[sample_tones(1, 450), sample_tones(102, 400)]
    assert_allclose(record.values.T, [expected] * 2, atol=1e-9)


@pytest.mark.parametrize("starts", [[0, 0, 0, 0], [0, 10.05, 19.98, 30.03]])
def test_read_tdms_ignores_repeated_and_jittered_starts(starts, write_tdms):
    record = read_record(write_tdms(*([build_channel("a", start)] for start in starts)))
    assert (len(record.values), record.gaps, record.start) == (2000, (), DATE_SECONDS)


def test_read_tdms_rejects_change_of_rate(write_tdms):
    path = write_tdms([build_channel("a", 0)], [build_channel("a", 10, wf_increment=0.01)])
    with pytest.raises(ValueError, match="from 50 Hz to 100 Hz"):
        read_record(path)


@pytest.mark.parametrize(
    ("lost_bytes", "sample_count", "message"),
    [(2000, 750, "b has 750 of its 1000"), (8010, 500, "last segment is incomplete")],
)
def test_read_tdms_warns_of_truncation(lost_bytes, sample_count, message, write_tdms):
    path = write_tdms(*([build_channel("a", t), build_channel("b", t)] for t in (0, 10)))
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    with pytest.warns(GapWarning, match=message):
        assert read_record(path).values.shape == (sample_count, 2)


def test_read_tdms_requires_fs_for_unknown_time_unit(write_tdms):
    path = write_tdms([build_channel("a", 0, wf_xunit_string="ticks")])
    with pytest.raises(ValueError, match=r"unknown unit 'ticks'.*--fs"):
        read_record(path)
    assert read_record(path, 100).fs == 100
