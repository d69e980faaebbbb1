import numpy as np
from numpy.testing import assert_allclose
from scipy import signal

from shmlib.simulate.response import compute_modal_acceleration


def test_compute_modal_acceleration_matches_scipy_lsim():
    time = np.arange(20_000) / 1000
    force, omega = np.exp(-(((time - 1) / 0.05) ** 2)), 2 * np.pi * 3
    expected = signal.lsim(([1, 0, 0], [1, 2 * 0.05 * omega, omega**2]), force, time)[1]
    actual = compute_modal_acceleration(force[:, None], 1000, np.array([3.0]), 0.05)
    assert_allclose(actual[:, 0], expected, atol=1e-3)
