import numpy as np
from numpy.testing import assert_allclose
from scipy import ndimage

from shmlib.imaging.cracks.paths import (
    MAX_SEGMENT_SHIFT,
    SEGMENT_ROWS,
    compute_path_scores,
    compute_segment_scores,
)


def test_compute_segment_scores_matches_interpolated_sums(rng):
    darkness = rng.normal(2, 3, (41, 50)).astype(np.float32)
    rows, columns = np.indices((40, 50))
    for direction, scores in enumerate(compute_segment_scores(darkness), -MAX_SEGMENT_SHIFT):
        shift = direction * (SEGMENT_ROWS - 0.5 - rows % SEGMENT_ROWS) / SEGMENT_ROWS
        samples = ndimage.map_coordinates(
            darkness - darkness.mean(), [rows, columns - shift], order=1, mode="grid-constant"
        )
        sums = samples.reshape(-1, SEGMENT_ROWS, 50).sum(axis=1)
        assert_allclose(scores, sums / sums[::2, ::3].std(), atol=1e-4)


def test_compute_path_scores_subtracts_segment_and_turn_penalties():
    segments = np.full((2 * MAX_SEGMENT_SHIFT + 1, 12, 60), -9, np.float32)
    segments[MAX_SEGMENT_SHIFT, 3:6, 30] = segments[MAX_SEGMENT_SHIFT + 1, [6, 7], [31, 32]] = 4
    assert compute_path_scores(segments, 1.0, 0.5).max() == 5 * (4 - 1) - 0.5
