"""Tests of `shmlib.io.uff`."""

import numpy as np
import pytest
import pyuff
from numpy.testing import assert_allclose

from shmlib import read_record
from shmlib.io.records import GapWarning, load_record
from tests.io.samples import CASES, sample_tones


def build_function(node, start, date="04-Mar-25 09:00:00", **fields):
    return {
        "type": 58,
        "func_type": 1,
        "id1": f"sensor {node}",
        "id3": date,
        "rsp_node": node,
        "rsp_dir": 3,
        "ref_node": 0,
        "ref_dir": 0,
        "abscissa_spacing": 1,
        "abscissa_spec_data_type": 17,
        "ordinate_spec_data_type": 12,
        "orddenom_spec_data_type": 0,
        "x": start + np.arange(500) / 50,
        "data": sample_tones(start, 500),
    } | fields


def write_uff(path, *datasets):
    pyuff.UFF(str(path)).write_datasets(list(datasets), mode="add")
    return path


@pytest.mark.parametrize(("name", "binary"), [("a.unv", 0), ("a.UFB", 1), ("a.bunv", 1)])
def test_read_uff_aligns_by_abscissa_and_not_by_export_date(name, binary, tmp_path):
    late = build_function(2, 3.01, "04-Mar-25 09:00:01", binary=binary)
    record = read_record(write_uff(tmp_path / name, build_function(1, 0, binary=binary), late))
    assert record.start == pytest.approx(3.01)
    assert_allclose(record.values[:-24].T, [sample_tones(3.01, 349)[:-24]] * 2, atol=2e-3)


def test_read_uff_separates_runs_by_date(tmp_path):
    later = "04-Mar-25 10:00:00"
    functions = [build_function(1, 0), build_function(1, 0, later), build_function(2, 0)]
    path = write_uff(tmp_path / "a.uff", *functions, build_function(3, 0, later))
    with pytest.raises(ValueError, match="do not overlap"):
        read_record(path)
    assert load_record(path, None, channels=["sensor 1"]).gaps == ((500, pytest.approx(3590)),)
    assert read_record(path, channels=["sensor 1", "sensor 3"]).values.shape == (500, 2)


def test_read_uff_uses_si_unit_system(tmp_path):
    units = {"type": 164, "units_code": 1, "length": 1, "force": 1, "temp": 1, "temp_offset": 0}
    labelled = build_function(2, 0, ordinate_axis_units_lab="g")
    path = write_uff(tmp_path / "a.uff", units, build_function(1, 0), labelled)
    assert read_record(path).units == ("m/s²", "g")


def test_read_uff_warns_of_truncation(tmp_path):
    with pytest.warns(GapWarning, match="300 of its 6000"):
        read_record(CASES / "uff_cut_short.uff")
    path = write_uff(tmp_path / "a.uff", build_function(1, 0), build_function(2, 0))
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.warns(GapWarning, match="last data set"):
        assert read_record(path).channels == ["sensor 1"]
