"""Tests of `shmlib.io.bundles`."""

import shutil
import zipfile

import pytest
from numpy.testing import assert_allclose

from shmlib import read_record
from shmlib.io.directories import find_data_files
from tests.io.samples import CASES, VALUES, format_csv


def test_read_bundle_reads_unpacked_export_as_one_record(tmp_path):
    shutil.unpack_archive(CASES / "phone_export.zip", tmp_path / "walk")
    assert find_data_files(tmp_path) == ([tmp_path / "walk"], {})
    assert read_record(tmp_path / "walk").values.shape == (300, 2)


def test_read_bundle_reads_measured_truss_bridge(mirror, tmp_path):
    with pytest.raises(ValueError, match=r"several records.*test8"):
        read_record(mirror / "truss_bridge/records.zip")
    with zipfile.ZipFile(mirror / "truss_bridge/records.zip") as archive:
        record = read_record(archive.extract(archive.namelist()[0], tmp_path))
    assert record.channels == [f"DT9857E-16(00).Ain {k}" for k in range(1, 6)]
    assert (record.fs, record.units) == (200, ("g",) * 5)


def test_read_bundle_ignores_hidden_members(tmp_path):
    with zipfile.ZipFile(tmp_path / "record.zip", "w") as archive:
        archive.writestr("run/record.csv", format_csv())
        archive.writestr("__MACOSX/run/._record.csv", "x")
    assert_allclose(read_record(tmp_path / "record.zip").values, VALUES)
