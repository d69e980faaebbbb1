import numpy as np
import pytest

from shmlib.imaging.surface import compute_surface_features


def test_compute_surface_features_is_finite_for_constant_image():
    assert np.isfinite(compute_surface_features(np.full((40, 40), 90, np.uint8)).iloc[0]).all()


@pytest.mark.parametrize("slope", [0, 0.6, -3])
def test_compute_surface_features_detects_faint_line(slope, rng):
    y, x = np.indices((200, 200)) - 100
    line = np.exp(-((x - slope * y) ** 2) / (1 + slope**2))
    texture = rng.normal(130, 10, line.shape)
    uncracked, cracked = compute_surface_features([texture, texture - 15 * line])["fine clear path"]
    assert cracked > uncracked + 1
