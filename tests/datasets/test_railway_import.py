"""Tests of `shmlib.io.kw51_archive`, through the railway data set."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib import kw51
from shmlib.datasets import railway
from shmlib.datasets.store import build_dataset
from shmlib.io import kw51_archive
from shmlib.pipeline.config import load_params
from tests.support import ROOT, write_kw51

pytestmark = pytest.mark.slow


def generate_tones(seconds):
    """Return 2 Hz plus 18 Hz, which must not alias, in each channel but the last, which is NaN."""
    t = np.arange(round(seconds * kw51.ARCHIVE_FS))[:, None] / kw51.ARCHIVE_FS
    return np.sin(4 * np.pi * t) * np.r_[1:12, np.nan] + np.sin(36 * np.pi * t)


@pytest.fixture
def archive(tmp_path, monkeypatch):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    for kind in ("ambient", "traindata"):
        write_kw51(tmp_path / f"month/sub/{kind}_20181105_120000.mat", generate_tones(40), 7.5)
        write_kw51(tmp_path / f"kw51/{kind}_20191105_120000.mat", generate_tones(40))
    shutil.make_archive(tmp_path / "kw51/ambient_201811", "zip", tmp_path / "month")
    return tmp_path / "kw51"


def build_railway():
    params = load_params({"railway.archive": "kw51"})
    build_dataset("railway", params, railway.write_dataset)
    return railway.load_railway("ambient", params)


def test_read_decimated_reads_zips_and_full_size_files(archive):
    write_kw51(archive / "ambient_20191105_120000.mat", generate_tones(300))
    records = build_railway()
    assert records.index[["period", "temperature"]].values.tolist() == [
        ["before", 7.5],
        ["after", 10],
    ]
    values = list(records)[1]
    expected = np.sin(4 * np.pi * np.arange(len(values))[:, None] / kw51.FS) * np.r_[1:12, np.nan]
    assert len(values) == 6194
    assert_allclose(values[20:-20], expected[20:-20], atol=0.01)


def test_read_cached_reads_only_new_files(archive, monkeypatch):
    build_railway()
    write_kw51(archive / "ambient_20191205_120000.mat", generate_tones(40))
    read_names, original = [], kw51_archive.read_decimated
    monkeypatch.setattr(
        kw51_archive, "read_decimated", lambda f: read_names.append(f.name) or original(f)
    )
    assert len(build_railway().index) == 3
    assert read_names == ["ambient_20191205_120000.mat"]


def test_write_dataset_reports_corrupt_files(archive, caplog):
    caplog.set_level("INFO")
    content = (archive / "ambient_20191105_120000.mat").read_bytes()
    (archive / "ambient_20191106_120000.mat").write_bytes(content[:9999])
    (archive / "ambient_201912.zip").write_bytes(b"half a download")
    assert len(build_railway().index) == 2
    message = caplog.text
    assert "ambient_20191106_120000.mat" in message
    assert "ambient_201912.zip" in message
    assert "skipped 2 files" in message


def test_write_dataset_requires_both_periods(archive):
    (archive / "ambient_201811.zip").unlink()
    with pytest.raises(ValueError, match="no readable ambient records from before"):
        build_railway()


def test_read_decimated_falls_back_to_air_temperature_or_nan(archive, caplog):
    caplog.set_level("INFO")
    write_kw51(archive / "ambient_20181010_120000.mat", generate_tones(40), np.nan, air=14)
    write_kw51(archive / "ambient_20181011_120000.mat", generate_tones(40), np.nan, air=np.nan)
    assert_allclose(build_railway().index.temperature, [14, np.nan, 7.5, 10])
    assert "tBD31A for 4, tVL for 1, none for 1" in caplog.text
