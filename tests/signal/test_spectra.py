import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from shmlib import log_psd


@pytest.mark.parametrize("nperseg", [256, 333, 4096])
def test_log_psd_matches_scipy_welch(nperseg, rng):
    x, frequencies = 5 + rng.normal(size=(60_000, 3)), np.r_[0, rng.uniform(0, 40, 50), 40]
    bin_frequencies, density = signal.welch(x.T, 80, nperseg=nperseg)
    expected = np.log10([np.interp(frequencies, bin_frequencies, row) for row in density])
    assert_allclose(log_psd(x, 80, frequencies, nperseg), expected, atol=1e-9)


def test_log_psd_rejects_frequency_above_nyquist():
    with pytest.raises(ValueError, match="50 Hz"):
        log_psd(np.ones(1000), 100, [51])
