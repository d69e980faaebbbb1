"""Tests of `shmlib.io.selection`."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from shmlib import read_record
from tests.io.samples import CASES


def test_select_tables_follows_channels_and_fs():
    assert read_record(CASES / "lvm_two_rates.lvm", channels=["SLOW"]).fs == 100
    assert read_record(CASES / "mat_two_structs_two_rates.mat", channels=["weather/*"]).fs == 50
    assert read_record(CASES / "mat_rate_is_shaft_speed.mat", fs=1000).fs == 1000
    assert read_record(CASES / "phone_export.zip", channels=["Y", "x"]).channels[0][0] == "Y"
    with pytest.raises(ValueError, match="no channel 'arch', only Deck, Pier"):
        read_record(CASES / "toa5_names_lost.dat", channels=["arch"])


def test_select_tables_rejects_ambiguous_files(tmp_path, rng):
    x = rng.normal(size=1000)
    for content, cause in [
        ({"x": x, "fs": 100, "sample_rate": 200}, "fs = 100 Hz, sample_rate = 200 Hz"),
        ({"fs": 100, "run1": {"x": x}, "run2": {"x": -x}}, "run1/x.*run2/x"),
        ({"fs": 100, "a": x, "b": x[:600]}, r"a \(1,000 samples at 100 Hz\); b \(600"),
    ]:
        savemat(tmp_path / "a.mat", content)
        with pytest.raises(ValueError, match=cause):
            read_record(tmp_path / "a.mat")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as workbook:
        for sheet, sign in [("Monday", 1), ("Friday", -1)]:
            pd.DataFrame({sheet[0]: sign * x}).to_excel(workbook, sheet_name=sheet, index=False)
    with pytest.raises(ValueError, match=r"Monday.*Friday"):
        read_record(tmp_path / "a.xlsx", 100)
    assert_allclose(read_record(tmp_path / "a.xlsx", 100, ["Friday/*"]).values[:, 0], -x)
