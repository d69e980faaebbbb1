"""The quality of identified modes. `benchmarks.modal_quality` gives the rates over more seeds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from shmlib import compute_mac, identify_modes
from tests.modal import scenarios
from tests.modal.scenarios import FS, SCENARIOS, count_outcomes

MACHINES = ["wandering tones", "engine orders", "machine start"]
BRIEF_KINDS = ["20 s of light damping", "free decay", "hammer blows", "earthquake"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCENARIOS)
def test_identify_modes_labels_true_and_false_modes(kind):
    counts = pd.DataFrame([count_outcomes(kind, seed) for seed in range(2)]).sum()
    assert counts["records with a good false mode"] == 0
    assert counts["true, harmonic"] == 0
    # One sensor may lie at a node, and a brief excitation leaves the damping doubtful.
    if kind != "one sensor":
        assert counts["found" if kind in BRIEF_KINDS else "good"] >= 5
    if kind in MACHINES:
        assert counts["false, harmonic"] > counts["false"] / 2


def test_identify_modes_flags_modulated_orders_of_short_record(rng):
    time = np.arange(25 * FS) / FS
    phase = 2 * np.pi * 2.5 * (time + 0.004 * np.sin(time))
    x = 0.05 * rng.normal(size=(len(time), 3))
    for order in (1, 2, 3, 4, 6):
        amplitude = 1 + 0.3 * (order != 2) * np.sin(0.7 * time + order)
        x += np.outer(amplitude * np.sin(order * phase), rng.normal(size=3))
    modes = identify_modes(x, FS)
    assert_allclose(modes.frequencies[modes.harmonic], [2.5, 5, 7.5, 10, 15], rtol=0.003)
    assert set(modes.quality) == {"doubtful"}


def test_identify_modes_doubts_damping_whose_interval_includes_zero(rng):
    modes = identify_modes(scenarios.simulate_short_ambient(rng)[0], FS)
    includes_zero = modes.damping <= 2 * modes.damping_std
    assert includes_zero.any()
    assert all("damping interval includes zero" in reason for reason in modes.reason[includes_zero])


def test_identify_modes_notes_clipped_channel(rng):
    x = rng.normal(size=(4000, 3))
    x[:, 1] = x[:, 1].clip(max=1.2816)  # the 90th percentile
    (note,) = identify_modes(x, FS).notes
    assert "clipped in channel 2 of 3" in note
    assert float(note.removeprefix("Up to ").split("%")[0]) == pytest.approx(10, abs=1)


@pytest.mark.parametrize("hold_length", [1.05, 1.6, 2.5, 4])
def test_identify_modes_excludes_images_of_held_samples(hold_length, rng):
    x, frequencies, _ = scenarios.simulate_ambient(rng, 100)
    modes = identify_modes(
        x[np.arange(0, len(x) - 1, 1 / hold_length).astype(int)], hold_length * FS
    )
    assert_allclose(modes.frequencies[modes.quality == "good"], frequencies, rtol=0.02)
    assert "the true rate is 100 Hz" in modes.notes[0]


def test_identify_modes_aligns_held_channel_with_others(rng):
    x, frequencies, _ = scenarios.simulate_ambient(rng, 100, noise_range=(0.02, 0.03))
    expected = identify_modes(x, FS)
    x[:, 0] = x[::2, 0].repeat(2)
    modes = identify_modes(x, FS)
    is_good = modes.quality == "good"
    assert_allclose(modes.frequencies[is_good], frequencies, rtol=0.02)
    assert compute_mac(modes.shapes[is_good], expected.shapes).min() > 0.99


def test_identify_modes_has_no_note_on_coarse_quantisation_or_sine(rng):
    sine = np.sin(0.0123 * np.arange(5000))
    x = np.c_[np.round(2 * rng.normal(size=5000)), np.round(100 * sine), sine]
    assert identify_modes(x, FS).notes == ()


@pytest.mark.slow
def test_identify_modes_flags_no_harmonic_in_first_20_s_of_weimar_frame(mirror):
    for setup in (1, 2, 3):
        x = np.load(mirror / f"weimar_frame/measurement_{setup}.npy")[: 20 * 256, :5]
        modes = identify_modes(x, 256, (1, 3))
        assert np.abs(modes.frequencies - 2.1).min() < 0.02
        assert not modes.harmonic.any()
