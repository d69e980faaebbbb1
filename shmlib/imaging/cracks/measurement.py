"""The length and width of cracks, measured on their mask."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shmlib.arrays import require_positive
from shmlib.imaging.cracks.morphology import build_skeleton_graph

SIZE_COLUMNS = ["length", "width", "max_width"]
# Passes of a three-point moving average along the skeleton.
_POSITION_SMOOTHING_PASSES = 3  # the pixel staircase overstates a slanted line by up to 8%
_WIDTH_SMOOTHING_PASSES = 25  # averages the local width over about ten pixels
_JUNCTION_CLEARANCE = 5  # pixels beyond the local width; empirical


def measure_cracks(mask: ArrayLike, scale: float = 1) -> pd.DataFrame:
    """Measure the length and width of each connected crack in a mask.

    Parameters
    ----------
    mask : array-like of bool, shape (height, width)
        True on cracks, as `crack_mask` returns it.
    scale : float
        The size of a pixel, such as millimetres per pixel. It multiplies the three sizes.

    Returns
    -------
    cracks : DataFrame
        One row per crack, longest first, numbered from 1.

        - `length`: along the skeleton, branches included.
        - `width`: the area divided by that length.
        - `max_width`: the maximum of that ratio over about ten pixels, away from junctions
          and ends.
        - `row`, `column`: a pixel of the crack.

    Raises
    ------
    ValueError
        If `mask` is not 2-D, or `scale` is not positive.

    References
    ----------
    Zhang and Suen (1984). A fast parallel algorithm for thinning digital patterns.
    Communications of the ACM 27(3), 236-239.

    Examples
    --------
    >>> mask = np.zeros((20, 200), bool)
    >>> mask[8:11] = True
    >>> measure_cracks(mask, scale=0.5)[SIZE_COLUMNS].round(1).to_numpy()
    array([[99.6,  1.5,  1.5]])
    """
    require_positive(scale=scale)
    mask = np.asarray(mask, bool)
    if mask.ndim != 2:
        raise ValueError(f"mask must be 2-D, with rows and columns; got shape {mask.shape}.")
    if not mask.any():
        empty = pd.DataFrame(columns=[*SIZE_COLUMNS, "row", "column"], dtype=float)
        return empty.rename_axis("crack")
    points, adjacency = build_skeleton_graph(mask)
    degree = adjacency.sum(axis=1)
    averaging = sparse.diags_array(1 / (degree + 1)) @ (adjacency + sparse.eye_array(len(points)))

    # Give each skeleton point half of each of its edges, and the mask pixels nearest to it.
    smoothed = points.astype(float)
    for _ in range(_POSITION_SMOOTHING_PASSES):
        smoothed = np.where(degree[:, None] == 2, averaging @ smoothed, smoothed)
    sources, targets = adjacency.nonzero()
    edge_lengths = np.linalg.norm(smoothed[sources] - smoothed[targets], axis=1)
    lengths = np.bincount(sources, edge_lengths / 2, len(points)) + 0.5 * np.maximum(2 - degree, 0)
    areas = np.bincount(KDTree(points).query(np.argwhere(mask))[1], minlength=len(points))

    local_sizes = np.c_[areas, lengths]
    for _ in range(_WIDTH_SMOOTHING_PASSES):
        local_sizes = averaging @ local_sizes
    widths = local_sizes[:, 0] / local_sizes[:, 1]
    # Junctions and rounded ends have area without length, so ignore the widths near them.
    widths[KDTree(points[degree != 2]).query(points)[0] <= widths + _JUNCTION_CLEARANCE] = 0

    nodes = pd.DataFrame({"length": lengths, "area": areas, "max_width": widths})
    nodes[["row", "column"]] = points
    cracks = nodes.groupby(connected_components(adjacency)[1]).agg(
        {"length": "sum", "area": "sum", "max_width": "max", "row": "first", "column": "first"}
    )
    cracks.insert(1, "width", cracks.pop("area") / cracks.length)
    cracks["max_width"] = cracks[["width", "max_width"]].max(axis=1)
    cracks[SIZE_COLUMNS] *= scale
    cracks = cracks.sort_values("length", ascending=False, kind="stable")
    return cracks.set_axis(pd.RangeIndex(1, len(cracks) + 1, name="crack"))


def summarise_cracks(cracks: pd.DataFrame) -> dict[str, float]:
    """Aggregate the cracks of one photograph.

    Parameters
    ----------
    cracks : DataFrame
        From `measure_cracks`.

    Returns
    -------
    sizes : dict
        The total `length`, the length-weighted mean `width` and the `max_width`; 0 without cracks.
    """
    if cracks.empty:
        return dict.fromkeys(SIZE_COLUMNS, 0.0)
    width = np.average(cracks.width, weights=cracks.length)
    return {"length": cracks.length.sum(), "width": width, "max_width": cracks.max_width.max()}
