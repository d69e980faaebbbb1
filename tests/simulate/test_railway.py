import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from shmlib import kw51
from shmlib.simulate import railway

# Before, halfway through and after the retrofit.
TIMES = pd.Series(pd.to_datetime(["2019-01-10", "2019-07-22", "2019-11-05"]))


def test_compute_natural_frequencies_ramps_and_scales_retrofit():
    twin, half = (railway.compute_natural_frequencies(TIMES, 2, shift, 0.001) for shift in (0, 0.5))
    assert_allclose(half / twin - 1, np.outer([0, 0.25, 0.5], railway.RETROFIT_SHIFT), atol=1e-12)


@pytest.mark.parametrize("kind", kw51.KINDS)
def test_simulate_railway_twin_differs_only_by_retrofit(kind):
    retrofitted, twin = (list(railway.simulate_railway(kind, TIMES, 2, shift)) for shift in (1, 0))
    assert_array_equal(retrofitted[0], twin[0])
    assert not np.allclose(retrofitted[2], twin[2], equal_nan=True)
    assert [np.isfinite(x[:, 6:]).any() for x in twin] == [False, False, True]


def test_simulate_railway_has_peak_at_natural_frequency():
    x = next(railway.simulate_railway("ambient", TIMES, 2))[:, :6]
    frequencies, density = signal.welch(np.nan_to_num(x.T), kw51.FS, nperseg=1024)
    in_band = np.abs(frequencies - 2.95) < 0.2
    peak_frequency = frequencies[in_band][density[:, in_band].sum(axis=0).argmax()]
    expected = railway.compute_natural_frequencies(TIMES, 2, 1, 0.001)[0, 5]
    assert peak_frequency == pytest.approx(expected, rel=0.015)
