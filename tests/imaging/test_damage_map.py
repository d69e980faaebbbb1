import numpy as np
from numpy.testing import assert_allclose

from shmlib.imaging.damage_map import compute_damage_map


def test_compute_damage_map_averages_overlapping_tiles():
    image = np.zeros((230, 410), np.uint8)
    image[40:60, 300:320] = 255
    assert_allclose(
        compute_damage_map(image, lambda tiles: [0.3 for _ in tiles], 64), 0.3, rtol=1e-5
    )
    scores = compute_damage_map(image, lambda tiles: [tile.max() / 255 for tile in tiles], 64)
    assert scores[image > 0].min() > 0.99
    assert not scores[:, :230].any()
