"""Draw mode shapes on the geometry of a structure."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from shmlib.arrays import Array, FloatArray
from shmlib.modal.geometry import Structure
from shmlib.plots.style import BLUE, GREY

ELEVATION = math.radians(25)  # of the viewpoint
# By preference. At a multiple of 45°, the columns of a square frame would hide each other.
_AZIMUTHS = np.radians([-55, -35, -70, -20]).tolist()
AMPLITUDE = 0.1  # the largest displacement that is drawn, over the structure's longest side
_PANEL_SIZE = 2.3  # inches
_MAX_COLUMNS = 4


def normalise_structure(structure: Structure) -> tuple[FloatArray, Array]:
    """Centre a structure on the origin, and scale its longest side to 1.

    Returns
    -------
    coordinates : ndarray of shape (n_nodes, 3)
    lines : ndarray of int of shape (n_lines, 2)
        The indices of each line's nodes.
    """
    coordinates = np.array(list(structure.nodes.values()), float)
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    indices = {node: index for index, node in enumerate(structure.nodes)}
    lines = np.array([[indices[node] for node in line] for line in structure.lines], int)
    return (coordinates - (low + high) / 2) / ((high - low).max() or 1), lines.reshape(-1, 2)


def select_azimuth(displacements: FloatArray) -> float:
    """Return the viewpoint's azimuth in radians that foreshortens the least visible mode least.

    Parameters
    ----------
    displacements : ndarray of shape (n_modes, n_nodes, 3)
        NaN where they are not measured.
    """
    shapes = np.nan_to_num(displacements)
    shapes = shapes[shapes.any(axis=(1, 2))]

    def compute_visibility(azimuth: float) -> float:
        projected = np.linalg.norm(shapes @ _build_projection(azimuth), axis=(1, 2))
        return np.min(projected / np.linalg.norm(shapes, axis=(1, 2)), initial=1).round(2)

    return max(_AZIMUTHS, key=compute_visibility)


def draw_structure_shapes(
    figure: Figure, structure: Structure, displacements: FloatArray, titles: Sequence[str]
) -> None:
    """Draw each mode in an axonometric view, over the undeformed structure.

    An unmeasured direction is drawn at rest. A node with no measured direction is hollow, and
    its lines are dashed.

    Parameters
    ----------
    figure : Figure
        It is resized to fit a panel per mode.
    structure : Structure
    displacements : ndarray of shape (n_modes, n_nodes, 3)
        With a largest entry of 1, and NaN where they are not measured.
    titles : sequence of str
    """
    coordinates, lines = normalise_structure(structure)
    projection = _build_projection(select_azimuth(displacements))
    rest = coordinates @ projection
    low, high = rest.min(axis=0) - 1.5 * AMPLITUDE, rest.max(axis=0) + 1.5 * AMPLITUDE
    width, height = high - low
    panels = _create_panels(figure, titles, np.clip(height / width, 0.6, 1.3))
    for ax, displacement in zip(panels, displacements, strict=True):
        points = (coordinates + AMPLITUDE * np.nan_to_num(displacement)) @ projection
        is_measured = np.isfinite(displacement).any(axis=1)
        is_solid = is_measured[lines].all(axis=1)
        ax.add_collection(LineCollection(list(rest[lines]), colors=GREY, lw=0.5))
        ax.add_collection(LineCollection(list(np.stack([rest, points], 1)), colors=GREY, lw=0.5))
        ax.add_collection(LineCollection(list(points[lines[is_solid]]), colors=BLUE, lw=1.3))
        ax.add_collection(
            LineCollection(list(points[lines[~is_solid]]), colors=BLUE, lw=0.8, ls="--")
        )
        fills = np.where(is_measured, BLUE, "white")
        ax.scatter(points[:, 0], points[:, 1], s=10, c=fills, ec=BLUE, zorder=3)
        ax.set(xlim=(low[0] - AMPLITUDE, high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set_axis_off()
    origin = low + np.array([-0.8, 0.5]) * AMPLITUDE
    for label, axis in zip("xyz", AMPLITUDE * projection, strict=True):
        panels[0].plot(*np.c_[origin, origin + axis], color="black", lw=0.7)
        x, y = origin + 1.35 * axis
        panels[0].text(x, y, label, size=8, ha="center", va="center")


def _build_projection(azimuth: float) -> FloatArray:
    """Return the (3, 2) matrix that maps x, y and z to the page's right and up."""
    right = np.array([-math.sin(azimuth), math.cos(azimuth), 0])
    towards_viewer = np.array([math.cos(azimuth), math.sin(azimuth), math.tan(ELEVATION)])
    return np.c_[right, np.cross(towards_viewer * math.cos(ELEVATION), right)]


def _create_panels(figure: Figure, titles: Sequence[str], aspect: float) -> list[Axes]:
    """Resize `figure`, and add an axes per title. `aspect` is a panel's height over its width."""
    column_count = min(len(titles), _MAX_COLUMNS)
    row_count = math.ceil(len(titles) / column_count)
    figure.set_size_inches(_PANEL_SIZE * column_count, _PANEL_SIZE * aspect * row_count)
    return [
        figure.add_subplot(row_count, column_count, index, title=title)
        for index, title in enumerate(titles, 1)
    ]
