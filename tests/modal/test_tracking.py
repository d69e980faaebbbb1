import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib.modal.matching import compute_mac
from shmlib.modal.tracking import NoResonanceError, find_modal_bands, track_modes
from tests.support import simulate_ambient, simulate_resonance


def test_track_modes_follows_shifted_frequencies(rng):
    modes = find_modal_bands([simulate_resonance(rng) for _ in range(10)], 100)
    frequencies, shapes = track_modes(simulate_resonance(rng, 0.97, 20_000), modes)
    assert_allclose(frequencies, [11 * 0.97, 27 * 0.97], rtol=0.005)
    assert compute_mac(shapes, [[1, 2, 1], [1, 0, -1]]).min() > 0.999


def test_find_modal_bands_rejects_noise(rng):
    with pytest.raises(NoResonanceError):
        find_modal_bands(rng.normal(size=(10, 2048, 3)), 100)


def test_find_modal_bands_reduces_many_channels_in_bounded_memory(rng):
    x, shapes = simulate_ambient(rng, [3, 11, 27], [0.01] * 3, 300, 100, 240, noise=1)
    records = np.split(x, 4)
    tracemalloc.start()
    modes = find_modal_bands(records, 100)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3 * x.nbytes  # the unreduced cross-spectrum would be 25 times x
    frequencies, estimated_shapes = track_modes(records[3], modes)
    assert frequencies == pytest.approx([3, 11, 27], rel=0.02)
    assert compute_mac(estimated_shapes, shapes).min() > 0.97
