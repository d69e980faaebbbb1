import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose

from shmlib import improved_threshold, wavelet_denoise
from shmlib.signal.denoising import compute_snr_db, denoise_subspace
from shmlib.simulate.beam import simulate_beam


def test_improved_threshold_matches_reference_values():
    result = improved_threshold([2, 2.5, 3, -4], 2, 5, 3)
    assert_allclose(result, [0, 2.109553, 2.747961, -3.857287], atol=1e-6)


def test_improved_threshold_lies_between_soft_and_hard(rng):
    w = rng.normal(0, 4, 1000)
    for threshold, alpha, beta in rng.uniform([0.1, 1, 1], [5, 10, 10], (20, 3)):
        magnitude = np.sign(w) * improved_threshold(w, threshold, alpha, beta)
        assert np.all(
            (np.maximum(np.abs(w) - threshold, 0) <= magnitude) & (magnitude <= np.abs(w))
        )


@pytest.mark.parametrize("rule", ["hard", "soft"])
def test_wavelet_denoise_matches_pywavelets(rule, rng):
    x = rng.normal(size=(30_000, 5))
    approximation, *details = pywt.wavedec(x, "db4", level=4, axis=0)
    shrunk = [approximation, *(pywt.threshold(d, 1.5, rule) for d in details)]
    expected = pywt.waverec(shrunk, "db4", axis=0)
    assert_allclose(wavelet_denoise(x, threshold=1.5, rule=rule), expected, atol=1e-12)


def test_wavelet_denoise_preserves_odd_length(rng):
    x = rng.normal(size=151)
    assert_allclose(wavelet_denoise(x, threshold=0), x, atol=1e-10)
    assert wavelet_denoise(x).shape == (151,)


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "HeaviSine", "Doppler"])
def test_wavelet_denoise_improves_snr_at_any_scale(name, rng):
    clean = pywt.data.demo_signal(name, 2048)
    noisy = clean + clean.std() / 7 * rng.normal(size=2048)
    assert compute_snr_db(clean, wavelet_denoise(noisy)) > compute_snr_db(clean, noisy) + 1
    assert_allclose(wavelet_denoise(1e-6 * noisy), 1e-6 * wavelet_denoise(noisy), atol=1e-15)


def test_denoising_preserves_or_improves_beam_snr():
    for record in simulate_beam(range(6), seed=11):
        input_snr = compute_snr_db(record.clean, record.acceleration)
        assert compute_snr_db(record.clean, wavelet_denoise(record.acceleration)) > input_snr - 0.5
        assert compute_snr_db(record.clean, denoise_subspace(record.acceleration)) > input_snr + 6


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rule": "firm"}, "rule must be one of .* got 'firm'"), ({"threshold": -1}, "got -1")],
)
def test_wavelet_denoise_rejects_invalid_parameter(options, message, rng):
    with pytest.raises(ValueError, match=message):
        wavelet_denoise(rng.normal(size=256), **options)


def test_improved_threshold_reports_non_finite_coefficient():
    with pytest.raises(ValueError, match=r"got inf at index \[1\]"):
        improved_threshold([1, np.inf], 2)
