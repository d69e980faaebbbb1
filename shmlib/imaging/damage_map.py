"""A per-pixel damage map of a photograph, interpolated from the scores of overlapping tiles."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shmlib.arrays import Array, FloatArray, require_count
from shmlib.imaging.preprocessing import as_grey


def compute_damage_map(
    image: Any, score: Callable[[Iterator[Array]], ArrayLike], tile: int, overlap: float = 0.5
) -> FloatArray:
    """Score each pixel by a weighted mean over the tiles that cover it.

    Parameters
    ----------
    image : ndarray or PIL.Image.Image
        See `as_grey`.
    score : callable
        Maps an iterator of tiles to one number per tile, such as the probability of damage.
    tile : int
        The side of a tile in pixels. Use the size of the model's training images.
    overlap : float
        The minimum overlap of adjacent tiles, as a fraction of `tile`, in [0, 1).

    Returns
    -------
    scores : ndarray of float32, shape (height, width)
        A tile's weight falls linearly from its centre to its edges.

    Raises
    ------
    ValueError
        If `tile` exceeds a side of the image, or `overlap` is out of range.
    """
    grey = as_grey(image)
    require_count(tile=tile)
    if tile > min(grey.shape) or not 0 <= overlap < 1:
        raise ValueError(
            f"Tiles with tile={tile} and overlap={overlap} do not fit an image of shape "
            f"{grey.shape}; expected tile <= {min(grey.shape)} and 0 <= overlap < 1."
        )
    (tops, row_weights), (lefts, column_weights) = (
        _tile_axis(length, tile, overlap) for length in grey.shape
    )
    tiles = (grey[y : y + tile, x : x + tile] for y, x in product(tops, lefts))
    scores = np.asarray(score(tiles), np.float32).reshape(len(tops), len(lefts))
    return row_weights @ scores @ column_weights.T


def _tile_axis(length: int, tile: int, overlap: float) -> tuple[Array, FloatArray]:
    """Return the tiles' offsets along one axis, and their (length, n_tiles) triangular weights."""
    tile_count = int(np.ceil((length - tile) / (tile * (1 - overlap)))) + 1
    offsets = np.linspace(0, length - tile, tile_count).round().astype(int)
    distances = np.abs(np.arange(length)[:, None] + 0.5 - offsets - tile / 2)
    weights = np.maximum(tile / 2 - distances, 0)
    return offsets, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
