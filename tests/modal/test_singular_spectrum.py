import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib.modal.singular_spectrum import compute_singular_spectrum
from tests.support import simulate_resonance


def test_compute_singular_spectrum_peaks_at_modes_in_any_units(rng):
    x = simulate_resonance(rng, samples=8000)
    frequencies, levels = compute_singular_spectrum(x, 100)
    for expected, is_near in [(11, frequencies < 19), (27, frequencies > 19)]:
        peak = levels[is_near, 0].argmax()
        assert frequencies[is_near][peak] == pytest.approx(expected, rel=0.02)
        assert levels[is_near][peak, 0] > levels[is_near][peak, 1] + 20  # one mode has rank one
    rescaled = np.c_[x * [1e-9, 1, 1e6], np.ones(len(x))]
    assert_allclose(compute_singular_spectrum(rescaled, 100).levels, levels, atol=0.01)


def test_compute_singular_spectrum_has_no_values_for_constant_record():
    assert compute_singular_spectrum(np.ones((200, 2)), 100).levels.size == 0
