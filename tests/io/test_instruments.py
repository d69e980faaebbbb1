"""Tests of `shmlib.io.instruments`."""

import pytest

from shmlib import read_record
from tests.io.samples import CASES


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("lvm_two_rates.lvm", "fast .*1000 Hz.*slow .*100 Hz.*--channels"),
        ("lvm_spectrum.lvm", "no time history"),
        ("tdms_spectrum.tdms", "no time history"),
    ],
)
def test_read_record_rejects_spectra_and_mixed_rates(name, cause):
    with pytest.raises(ValueError, match=cause):
        read_record(CASES / name)
