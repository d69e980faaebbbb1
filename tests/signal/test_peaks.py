import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft

from shmlib import sliding_peaks
from shmlib.parallel import map_parallel


def find_peak_bins_by_fft(x, window, step=1, n_peaks=2):
    amplitudes = np.abs(fft.rfft(sliding_window_view(x, window, axis=0)[::step]))[..., 1:]
    return np.argsort(-amplitudes)[..., :n_peaks] + 1


@pytest.mark.parametrize("seed", range(25))
def test_sliding_peaks_matches_fft(seed):
    rng = np.random.default_rng(seed)
    window, n_peaks = rng.integers(8, 400), rng.integers(1, 5)
    step = rng.choice([1, 2, 7, 13, 97, 500])
    x = rng.normal(size=(window + rng.integers(1500), rng.integers(1, 6)))
    expected = find_peak_bins_by_fft(x, window, step, n_peaks) * 50 / window
    assert_allclose(sliding_peaks(x, 50, window, step, n_peaks), expected)


@pytest.mark.slow
def test_sliding_peaks_does_not_drift_over_long_record(rng):
    x = rng.normal(size=(10_000_000, 1))
    assert_array_equal(sliding_peaks(x, 64, 64)[-5000:], find_peak_bins_by_fft(x[-5063:], 64))


def test_sliding_peaks_does_not_drift_after_burst(rng):
    x = rng.normal(size=(6000, 1))
    x[900:1300] *= 1e6
    assert_array_equal(sliding_peaks(x, 1142, 1142), find_peak_bins_by_fft(x, 1142))


def test_sliding_peaks_returns_zero_for_constant_window(rng):
    peaks = sliding_peaks(np.r_[rng.normal(size=130), np.full(300, 2.5)], 100, 100)
    assert peaks[:130].all()
    assert not peaks[130:].any()


def test_sliding_peaks_distinct_skips_adjacent_bin():
    t = np.arange(200) / 200
    x = np.sin(2 * np.pi * 20.4 * t) + 0.3 * np.sin(2 * np.pi * 60 * t)
    assert sliding_peaks(x, 200, 200).ravel().tolist() == [20, 21]
    assert sliding_peaks(x, 200, 200, distinct=True).ravel().tolist() == [20, 60]


def test_sliding_peaks_is_thread_safe(rng):
    records = rng.normal(size=(6, 3000, 4))
    results = map_parallel(lambda x: sliding_peaks(x, 1, 256), records)
    assert_array_equal(results, [sliding_peaks(x, 1, 256) for x in records])
