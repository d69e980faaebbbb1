"""The highest-scoring dark path through an image, by dynamic programming.

A hairline crack is no darker than the pores around it, but its dark pixels are aligned. So the
evidence is summed along every smooth path, and the maximum is kept. A path runs down the image in
short straight segments; transpose the image to search horizontally.
"""

import numpy as np
from numba import njit

from shmlib.arrays import Array

SEGMENT_ROWS = 4  # the height of a segment in pixels
MAX_SEGMENT_SHIFT = 5  # columns per segment, which is 51 degrees from the vertical
_EDGE_BONUS = 3.0  # empirical: cracks tend to reach the image's edge, and chains of pores do not


@njit(cache=True, nogil=True, fastmath=True)
def compute_segment_scores(darkness: Array) -> Array:
    """Sum the darkness along every straight segment, with linear interpolation.

    Parameters
    ----------
    darkness : ndarray of shape (height, width)

    Returns
    -------
    scores : ndarray of float32, shape (2 * MAX_SEGMENT_SHIFT + 1, height // SEGMENT_ROWS, width)
        Indexed by direction, band of rows and end column. Each direction is scaled to unit
        variance, so that an oriented texture such as brush marks does not score as a crack.
    """
    height, width = darkness.shape
    sums = np.empty((2 * MAX_SEGMENT_SHIFT + 1, height // SEGMENT_ROWS, width), np.float32)
    mean = np.float32(_compute_mean_and_std(darkness)[0])
    # The centred rows of one band, padded with zeros on both sides.
    rows = np.zeros((SEGMENT_ROWS, width + 2 * MAX_SEGMENT_SHIFT + 2), np.float32)
    for band in range(sums.shape[1]):
        for y in range(SEGMENT_ROWS):
            for x in range(width):
                rows[y, MAX_SEGMENT_SHIFT + x] = darkness[band * SEGMENT_ROWS + y, x] - mean
        for direction in range(len(sums)):
            end_shift = direction - MAX_SEGMENT_SHIFT
            for x in range(width):
                total = np.float32(0)
                for y in range(SEGMENT_ROWS):
                    shift = MAX_SEGMENT_SHIFT - end_shift * (SEGMENT_ROWS - 0.5 - y) / SEGMENT_ROWS
                    column, fraction = x + int(shift), np.float32(shift - int(shift))
                    # Unsigned indices let the compiler vectorise the loop over x.
                    left, right = rows[y, np.uint64(column)], rows[y, np.uint64(column + 1)]
                    total += left + fraction * (right - left)
                sums[direction, band, x] = total
    for direction in range(len(sums)):
        scale = np.float32(1 / (_compute_mean_and_std(sums[direction, ::2, ::3])[1] + 1e-6))
        for band in range(sums.shape[1]):
            for x in range(width):
                sums[direction, band, x] *= scale
    return sums


@njit(cache=True, fastmath=True)
def _compute_mean_and_std(values: Array) -> tuple[float, float]:
    """Compute both in one vectorised pass. Numba's `mean` and `std` are not vectorised."""
    total = squares = 0.0
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            total += values[y, x]
            squares += values[y, x] ** 2
    mean = total / values.size
    return mean, np.sqrt(max(squares / values.size - mean**2, 0))


@njit(cache=True, nogil=True, fastmath=True)
def compute_path_scores(segments: Array, segment_penalty: float, turn_penalty: float) -> Array:
    """Compute the score of the best path that ends at each position.

    Parameters
    ----------
    segments : ndarray of shape (n_directions, n_bands, width)
        From `compute_segment_scores`.
    segment_penalty : float
        Subtracted from the score of each segment.
    turn_penalty : float
        Subtracted for each step of change in direction, of which a path makes at most two at once.

    Returns
    -------
    scores : ndarray of float32, shape (n_bands, width)
        A path may start anywhere, so no score is negative. A path that starts or ends at the
        image's edge gets a bonus.
    """
    n_directions, n_bands, width = segments.shape
    step_cost, turn_cost = np.float32(segment_penalty), np.float32(turn_penalty)
    zero = np.float32(0)
    # The padding columns lie outside the image, where a path starts with the bonus.
    totals = np.zeros((n_directions + 4, width + 2 * MAX_SEGMENT_SHIFT), np.float32)
    totals[2:-2] = _EDGE_BONUS
    # Views of the totals, shifted by -2 to 2 directions.
    far_left, left, straight, right, far_right = [
        totals[shift : shift + n_directions].ravel() for shift in range(5)
    ]
    incoming = np.empty_like(totals[2:-2])  # the best total with which to start each segment
    incoming_flat = incoming.ravel()
    best = np.zeros((n_bands, width), np.float32)
    for band in range(n_bands):
        for k in range(len(incoming_flat)):
            turned = max(max(left[k], right[k]), max(far_left[k], far_right[k]) - turn_cost)
            incoming_flat[k] = max(straight[k], turned - turn_cost)
        for d in range(n_directions):
            for x in range(width):
                start = np.uint64(x + 2 * MAX_SEGMENT_SHIFT - d)
                total = max(incoming[d, start] + segments[d, band, x] - step_cost, zero)
                totals[d + 2, x + MAX_SEGMENT_SHIFT] = total
                # A plain `max` would compile to a masked store, which is slow on AMD's processors.
                best[band, x] += max(total - best[band, x], zero)
    best[-1] += _EDGE_BONUS
    best[:-1, :2] += _EDGE_BONUS
    best[:-1, -2:] += _EDGE_BONUS
    return best
