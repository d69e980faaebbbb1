"""Operational modal analysis, against ground truth and two measured structures."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from shmlib import identify_modes, read_record
from shmlib.modal import compute_mac
from tests.support import simulate_ambient

# The first two modes are 3% apart, with a half-power bandwidth of 2%.
FREQUENCIES, DAMPING = np.array([2, 2.06, 5, 9]), np.array([0.01, 0.01, 0.02, 0.04])


def find_nearest(modes, frequencies):
    """Return the index of the identified mode nearest to each of `frequencies`."""
    return np.abs(modes.frequencies[:, None] - frequencies).argmin(axis=0)


def simulate_close_modes(rng):
    return simulate_ambient(rng, FREQUENCIES, DAMPING, channels=5, fs=50, seconds=400)


@pytest.mark.slow
def test_identify_modes_separates_close_modes(rng):
    for _ in range(8):
        x, shapes = simulate_close_modes(rng)
        modes = identify_modes(x, 50)
        nearest = find_nearest(modes, FREQUENCIES)
        assert len(set(nearest)) == 4
        assert len(modes) <= 5
        assert_allclose(modes.frequencies[nearest], FREQUENCIES, rtol=0.01)
        assert_allclose(modes.damping[nearest], DAMPING, rtol=0.6)
        assert compute_mac(modes.shapes[nearest], shapes).min() > 0.9


@pytest.mark.slow
def test_identify_modes_confidence_intervals_have_95_percent_coverage():
    n_trials, z_scores = 60, []
    for seed in range(n_trials):
        modes = identify_modes(simulate_close_modes(np.random.default_rng(seed))[0], 50)
        nearest = find_nearest(modes, FREQUENCIES)  # a missed mode is scored against its neighbour
        frequency_z = (modes.frequencies[nearest] - FREQUENCIES) / modes.frequency_std[nearest]
        damping_z = (modes.damping[nearest] - DAMPING) / modes.damping_std[nearest]
        z_scores.append([frequency_z, damping_z])
    covered_counts = np.sum(np.abs(z_scores) < 2, axis=0)  # (quantity, mode)

    # One-sided binomial tests of 95% coverage at the 1% level: of each quantity's 240 intervals,
    # and of each mode's 60 with a Bonferroni correction.
    pooled_bound = stats.binom.ppf(0.01, n_trials * len(FREQUENCIES), 0.95)
    assert covered_counts.sum(axis=1).min() >= pooled_bound
    assert covered_counts.min() >= stats.binom.ppf(0.01 / covered_counts.size, n_trials, 0.95)
    # The coverage does not come from inflated intervals: they are under twice the exact width.
    assert stats.median_abs_deviation(z_scores, axis=(0, 2), scale="normal").min() > 0.5


def test_identify_modes_handles_drift_oversampling_and_mixed_quantities(rng):
    frequencies = np.array([1.2, 3.5])
    x, shapes = simulate_ambient(rng, frequencies, [0.01, 0.01], 4, 1000, 200, noise=0.02)
    x[:, 0] = np.cumsum(x[:, 0]) / 1000  # a velocity
    x[:, 1] += 50 * np.linspace(0, 1, len(x)) ** 2
    modes = identify_modes(x, 1000)
    nearest = find_nearest(modes, frequencies)
    assert_allclose(modes.frequencies[nearest], frequencies, rtol=0.01)
    expected_ratios = shapes[:, 0] / (2j * np.pi * frequencies) / shapes[:, 2]
    assert_allclose(modes.shapes[nearest, 0] / modes.shapes[nearest, 2], expected_ratios, rtol=0.2)


@pytest.mark.parametrize("shape", [(500,), (3000, 4), (20_000, 1), (20_000, 8)])
def test_identify_modes_finds_none_in_noise_or_constant(shape, rng):
    for x in (rng.normal(size=shape), rng.normal(size=shape).cumsum(axis=0), np.ones(shape)):
        assert len(identify_modes(x, 100)) == 0


def test_identify_modes_flags_harmonic_and_applies_band(rng):
    x, _ = simulate_ambient(rng, [3], [0.01], channels=2, fs=100, seconds=200)
    x += np.sin(2 * np.pi * 7.3 * np.arange(len(x)) / 100)[:, None] * [1, -0.5]
    modes = identify_modes(x, 100)
    assert_allclose(modes.frequencies, [3, 7.3], rtol=0.01)
    assert modes.harmonic.tolist() == [False, True]
    assert len(identify_modes(x, 100, (5, 20))) == 1


def test_identify_modes_rejects_band_above_nyquist(rng):
    with pytest.raises(ValueError, match=r"band must be .* got \(60, 70\)"):
        identify_modes(rng.normal(size=500), 100, (60, 70))


@pytest.mark.slow
def test_identify_modes_matches_weimar_frame_reference(mirror):
    reference = pd.read_csv(mirror / "weimar_frame/reference_modes.csv")
    complete_count = 0
    for setup in range(1, 16):
        x = np.load(mirror / f"weimar_frame/measurement_{setup}.npy")[:, :5]
        modes = identify_modes(x, 256, (1, 14.5))
        nearest = find_nearest(modes, reference.frequency_hz.to_numpy())
        errors = np.abs(modes.frequencies[nearest] / reference.frequency_hz - 1)
        complete_count += errors.max() < 0.006
        assert set(np.flatnonzero(modes.quality == "good")) <= set(nearest)
        assert 0.75 < np.median(100 * modes.damping[nearest] / reference.damping_percent) < 1.33
    assert complete_count >= 14


@pytest.mark.slow
def test_identify_modes_finds_truss_bridge_peaks(mirror, tmp_path):
    with zipfile.ZipFile(mirror / "truss_bridge/records.zip") as archive:
        archive.extractall(tmp_path)
    peaks, hit_counts = np.array([2.70, 4.46, 6.85, 8.76, 10.7]), 0
    for record in map(read_record, tmp_path.rglob("*.txt")):
        modes = identify_modes(record.unbroken(), record.fs)
        hit_counts += np.abs(modes.frequencies[find_nearest(modes, peaks)] / peaks - 1) < 0.02
    assert hit_counts.min() >= 7
