import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shmlib.simulate import beam


def test_compute_beam_modes_matches_closed_form_without_spring():
    frequencies, shapes = beam.compute_beam_modes(spring=0)
    n, mass = np.arange(1, 8), beam.DENSITY * beam.WIDTH * beam.DEPTH
    rigidity = beam.MODULUS * beam.WIDTH * beam.DEPTH**3 / 12
    assert_allclose(frequencies, n**2 * np.pi / 2 / beam.LENGTH**2 * np.sqrt(rigidity / mass), 1e-5)
    sines = np.sin(np.pi * np.outer(n, np.linspace(0, 1, 145)))
    assert_allclose(shapes, np.sqrt(2 / mass / beam.LENGTH) * sines, atol=1e-4)


def test_compute_beam_modes_lowers_frequencies_with_crack_depth():
    depth_losses = np.arange(6) * beam.DEPTH_LOSS_PER_LEVEL
    # The second and sixth modes bend at the crack.
    frequencies = [beam.compute_beam_modes(loss)[0][[1, 5]] for loss in depth_losses]
    assert np.all(np.diff(frequencies, axis=0) < 0)


@pytest.mark.parametrize(("name", "value"), [("depth_loss", 0.005), ("crack_node", 144)])
def test_compute_beam_modes_rejects_crack_outside_beam(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .* got {value}"):
        beam.compute_beam_modes(**{name: value})


def test_simulate_beam_follows_seed_and_noise_level():
    first, repeat, other = (next(beam.simulate_beam([0], seed)) for seed in (1, 1, 2))
    assert_array_equal(first.acceleration, repeat.acceleration)
    assert first.temperature != other.temperature
    assert first.acceleration.shape == (2859, 47)
    assert np.std(first.acceleration - first.clean) / first.clean.std() == pytest.approx(0.1, 0.02)
