"""Dilation and skeletonisation of sparse binary masks."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from shmlib.arrays import Array, FloatArray

_NEIGHBOUR_DISTANCE = 1.5  # pixels; just above √2, so it includes the diagonal neighbours
_SPUR_LENGTH_RATIO = 1.5  # maximum length of a spur over the crack's half-width; empirical


def dilate_mask(mask: Array, radius: float) -> Array:
    """Return the pixels within the Euclidean distance `radius` of a 2-D boolean `mask`.

    The time grows with the number of true pixels, which in a crack mask is small. Outlining the
    cracks of a 12-megapixel photograph takes 0.1 s, and 1.8 s with `ndimage.binary_dilation`.
    """
    padding, (rows, columns) = int(radius), np.nonzero(mask)
    dilated = np.zeros(np.add(mask.shape, 2 * padding), bool)
    for row_shift, column_shift in np.ndindex(2 * padding + 1, 2 * padding + 1):
        if np.hypot(row_shift - padding, column_shift - padding) <= radius:
            dilated[rows + row_shift, columns + column_shift] = True
    return dilated[padding : padding + mask.shape[0], padding : padding + mask.shape[1]]


def build_skeleton_graph(mask: Array) -> tuple[Array, sparse.csr_array]:
    """Skeletonise a mask into a forest of pixels, and prune its spurs.

    Parameters
    ----------
    mask : ndarray of bool, shape (height, width)
        With at least one true pixel.

    Returns
    -------
    points : ndarray of int, shape (n_points, 2)
        The row and column of each skeleton pixel.
    adjacency : sparse array of shape (n_points, n_points)
        Symmetric, with 1 between linked pixels.
    """
    points = np.argwhere(skeletonize(mask))
    pairs = KDTree(points).query_pairs(_NEIGHBOUR_DISTANCE, output_type="ndarray")
    distances = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
    graph = sparse.csr_array((distances, pairs.T.astype(np.int32)), (len(points),) * 2)
    tree = minimum_spanning_tree(graph)  # drops the diagonal edge across each corner
    adjacency = sparse.csr_array(tree + tree.T > 0).astype(float)
    boundary = np.argwhere(dilate_mask(mask, 1) & ~mask)
    radii = KDTree(boundary).query(points)[0] if len(boundary) else np.zeros(len(points))
    is_kept = ~_find_spurs(adjacency, radii)
    return points[is_kept], adjacency[is_kept][:, is_kept]


def _find_spurs(adjacency: sparse.csr_array, radii: FloatArray) -> Array:
    """Mark the short terminal branches that a rough edge causes. `radii` are the half-widths."""
    neighbours = np.split(adjacency.indices, adjacency.indptr[1:-1])
    degree, is_spur = np.diff(adjacency.indptr), np.zeros(len(radii), bool)
    max_length = 2 * radii.max() + 2
    for leaf in np.flatnonzero(degree == 1):
        branch, node = [leaf], neighbours[leaf][0]
        while len(neighbours[node]) == 2 and len(branch) < max_length:
            branch.append(node)
            node = neighbours[node].sum() - branch[-2]  # the other of its two neighbours
        if degree[node] > 2 and len(branch) < _SPUR_LENGTH_RATIO * radii[node] + 1:
            is_spur[branch] = True
            degree[node] -= 1
    return is_spur
