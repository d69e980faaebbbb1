"""Grey-level co-occurrence matrix (GLCM) features (underwater paper, sections 2.1 and 2.2).

All twelve follow from one pass over the matrix: three sums over its cells, and the
distributions of i + j and |i - j|. Grey levels count from 1 and entropies are in bits.
"""

from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from shmlib.arrays import Array, require_count
from shmlib.imaging.preprocessing import as_grey, iter_images
from shmlib.parallel import run_in_slices

# T1 to T12 of the paper's Table 1.
FEATURES = [
    "asm",
    "sum_average",
    "sum_variance",
    "max_probability",
    "sum_entropy",
    "variance",
    "contrast",
    "correlation",
    "idm",
    "cluster_shade",
    "cluster_prominence",
    "entropy",
]
# P1 to P8 of its Table 2.
PAPER_FEATURES = [
    "asm",
    "entropy",
    "contrast",
    "correlation",
    "idm",
    "variance",
    "cluster_prominence",
    "sum_average",
]
ANGLES = (0, 45, 90, 135)
_BATCH_SIZE = 128  # images in memory at once, so that a long generator is streamed
# Cell counts are small integers, so c log2(c) is looked up rather than computed.
_C_LOG_C = np.arange(4096) * np.log2(np.maximum(np.arange(4096), 1))


def glcm_features(
    images: Any, distance: int = 5, levels: int = 128, angles: Sequence[float] = ANGLES
) -> pd.DataFrame:
    """Compute twelve Haralick texture features of the symmetric GLCM, averaged over angles.

    Parameters
    ----------
    images : image or iterable of images
        Greyscale, RGB or RGBA arrays, or Pillow images, of any sizes.
    distance : int
        The distance d between paired pixels. The offset (d cos, d sin) is rounded to pixels.
    levels : int
        The number of grey levels, from 2 to 256. The 8-bit value v becomes ``v * levels // 256``.
    angles : sequence of float
        The directions of the offset, in degrees.

    Returns
    -------
    features : DataFrame of shape (n_images, 12)
        The columns are `asm` (angular second moment), `sum_average`, `sum_variance`,
        `max_probability`, `sum_entropy`, `variance`, `contrast`, `correlation`, `idm` (inverse
        difference moment), `cluster_shade`, `cluster_prominence` and `entropy`. Entropies are in
        bits. A constant image has a correlation of 1.

    Raises
    ------
    ValueError
        If `distance` or `levels` is out of range, `angles` is empty, or an image is no larger
        than an offset.

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973). Textural features for image classification. IEEE
    Transactions on Systems, Man, and Cybernetics SMC-3(6), 610-621.

    Examples
    --------
    >>> stripes = np.tile(np.array([0, 255], np.uint8), (8, 4))
    >>> glcm_features(stripes, distance=1, levels=2, angles=[0])[["contrast", "correlation"]]
       contrast  correlation
    0       1.0         -1.0
    """
    require_count(distance=distance, levels=levels, number_of_angles=len(angles))
    if not 2 <= levels <= 256:
        raise ValueError(f"levels must lie between 2 and 256, got {levels}.")
    radians = np.radians(angles)
    offsets = np.rint(distance * np.c_[np.sin(radians), np.cos(radians)]).astype(np.int64)
    tables = [np.empty((0, len(FEATURES)))]
    for shape, equal_sized_images in groupby(map(as_grey, iter_images(images)), key=np.shape):
        if np.any(np.abs(offsets) >= shape):
            raise ValueError(
                f"An image of {shape[0]} x {shape[1]} pixels is too small for distance={distance}."
            )
        while batch := list(islice(equal_sized_images, _BATCH_SIZE)):
            tables.append(_compute_batch_features(np.stack(batch), offsets, levels))
    return pd.DataFrame(np.concatenate(tables), columns=FEATURES)


def _compute_batch_features(images: Array, offsets: Array, levels: int) -> Array:
    table = np.zeros((len(images), len(FEATURES)))

    def process_slice(rows: slice) -> None:
        _accumulate_images(images[rows], offsets, levels, table[rows])

    run_in_slices(process_slice, len(images), images.size, _BATCH_SIZE)
    return table / len(offsets)


@njit(cache=True, nogil=True)
def _accumulate_images(images: Array, offsets: Array, levels: int, table: Array) -> None:
    """Process a slice of images in one call, which releases the GIL once."""
    for index in range(len(images)):
        _accumulate_image(images[index], offsets, levels, table[index])


@njit(cache=True)
def _accumulate_image(image: Array, offsets: Array, levels: int, row: Array) -> None:
    """Add the features of `image` at each of the (row, column) `offsets` to `row`."""
    height, width = image.shape
    grey = image.ravel().copy()
    for k in range(len(grey)):
        grey[k] = (np.uint16(grey[k]) * np.uint16(levels)) >> 8
    counts = np.empty(levels * levels, np.uint32)
    cells = np.empty(width, np.uint16)
    for angle in range(len(offsets)):
        dy, dx = offsets[angle]
        counts[:] = 0
        span = width - abs(dx)
        for y in range(max(0, -dy), min(height, height - dy)):
            start = y * width + max(0, -dx)
            pixels, paired = grey[start:], grey[start + dy * width + dx :]
            # The matrix is symmetric, so a pair is counted once, at (darker, lighter).
            for x in range(span):
                cells[x] = min(pixels[x], paired[x]) * levels + max(pixels[x], paired[x])
            for x in range(span):
                counts[cells[x]] += 1
        _accumulate_features(counts.reshape(levels, levels), (height - abs(dy)) * span, row)


@njit(cache=True, fastmath=True)
def _accumulate_features(counts: Array, n_pairs: int, row: Array) -> None:
    """Add the features of one upper-triangular count matrix to `row`."""
    levels = len(counts)
    sum_counts, difference_counts = np.zeros(2 * levels - 1, np.uint32), np.zeros(levels, np.uint32)
    squares = c_log_c = max_count = 0.0
    for i in range(levels):
        cells, sums = counts[i, i:], sum_counts[2 * i :]
        row_squares, row_max = np.uint64(0), np.uint32(0)
        for difference in range(len(cells)):
            count = cells[difference]
            sums[difference] += count
            difference_counts[difference] += count
            row_squares += np.uint64(count) * np.uint64(count)
            row_max = max(row_max, count)
        if row_max >= len(_C_LOG_C):
            for count in cells:
                c_log_c += count * np.log2(max(float(count), 1.0))
        elif row_max:
            for difference in range(len(cells)):
                c_log_c += _C_LOG_C[cells[difference]]
        # An off-diagonal count represents two cells of half the probability.
        diagonal = float(cells[0])
        squares += (row_squares + diagonal**2) / 2
        max_count = max(max_count, diagonal, row_max / 2)

    contrast = idm = sum_average = sum_entropy = sum_variance = shade = prominence = 0.0
    for difference in range(levels):
        contrast += difference**2 * difference_counts[difference] / n_pairs
        idm += difference_counts[difference] / (1 + difference**2) / n_pairs
    for k in range(len(sum_counts)):
        sum_average += (k + 2.0) * sum_counts[k]
    sum_average /= n_pairs
    for k in range(len(sum_counts)):
        if sum_counts[k]:
            p, centred = sum_counts[k] / n_pairs, k + 2 - sum_average
            sum_entropy -= p * np.log2(p)
            sum_variance += p * centred**2
            shade += p * centred**3
            prominence += p * centred**4
    # Var(i + j) and E[(i - j)²] together give the variance and the covariance of i and j.
    variance = (sum_variance + contrast) / 4
    correlation = (sum_variance - contrast) / 4 / variance if variance > 1e-15 else 1.0
    entropy = np.log2(n_pairs) - c_log_c / n_pairs + 1 - difference_counts[0] / n_pairs
    asm, max_probability = squares / float(n_pairs) ** 2, max_count / n_pairs
    row[:6] += np.array([asm, sum_average, sum_variance, max_probability, sum_entropy, variance])
    row[6:] += np.array([contrast, correlation, idm, shade, prominence, entropy])
