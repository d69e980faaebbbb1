"""Tests of `shmlib.io.sampling`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib.io.records import GapWarning
from tests.io.samples import SECONDS, VALUES, format_csv


def test_estimate_rate_and_gaps_tolerates_jitter(read_csv, rng):
    record = read_csv(format_csv(("time", SECONDS + rng.uniform(-0.002, 0.002, 400))))
    assert (record.fs, record.gaps) == (pytest.approx(200, 0.005), ())


def test_estimate_rate_and_gaps_reports_gap(read_csv):
    with pytest.warns(GapWarning):
        record = read_csv(format_csv(("time", SECONDS + 0.05 * (np.arange(400) >= 100))))
    assert (record.fs, record.gaps) == (pytest.approx(200), ((100, pytest.approx(0.05)),))
    assert_allclose(record.unbroken(), VALUES[100:])
