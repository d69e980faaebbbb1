"""Plots of a self-organising map (SOM) on its hexagonal grid."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from shmlib.arrays import FloatArray
from shmlib.plots.style import select_text_colour

_VERTEX_ANGLES = np.radians(30 + 60 * np.arange(6))
_U_MATRIX_NEURON_SIZE = 0.42  # as a fraction of the grid spacing; the links fill the rest


def draw_neurons(
    ax: Axes, positions: FloatArray, colours: Any, texts: Sequence[Any] = (), size: float = 1.0
) -> None:
    """Draw a hexagon for each neuron.

    Parameters
    ----------
    ax : Axes
    positions : ndarray of shape (n_neurons, 2)
        The centres, with neighbours one unit apart.
    colours : colour or sequence of colours
        The fill of all neurons, or of each.
    texts : sequence
        A label for each neuron, in black or white according to the luminance of its fill.
    size : float
        The width of a hexagon. At 1 the hexagons tile the plane.
    """
    vertices = size / np.sqrt(3) * np.c_[np.cos(_VERTEX_ANGLES), np.sin(_VERTEX_ANGLES)]
    cells = PolyCollection(list(positions[:, None] + vertices), fc=colours, ec="white")
    ax.add_collection(cells)
    for (x, y), text, fill in zip(positions, texts, cycle(to_rgba_array(colours)), strict=False):
        ax.text(x, y, text, ha="center", va="center", size=8, color=select_text_colour(fill))
    ax.autoscale()
    ax.set_aspect("equal")
    ax.set_axis_off()


def draw_neighbour_distances(ax: Axes, som: Any) -> None:
    """Draw the unified distance matrix (U-matrix) of a SOM.

    The small numbered hexagons are the neurons. The link between two neighbours is darker for a
    larger distance between their weight vectors.

    Parameters
    ----------
    ax : Axes
    som : SOMClassifier
        A fitted map.
    """
    pairs, distances = som.neighbour_distances()
    starts, ends = som.positions_[pairs.T]
    tangents = ends - starts
    normals = tangents[:, ::-1] * [-1, 1]
    # The vertices of a link, as (along, across) multiples of its tangent and normal.
    apothem, half_side = _U_MATRIX_NEURON_SIZE / 2, _U_MATRIX_NEURON_SIZE / np.sqrt(12)
    vertices = [(apothem, half_side), (0.5, 1 / np.sqrt(12)), (1 - apothem, half_side)]
    vertices += [(along, -across) for along, across in reversed(vertices)]
    polygons = np.stack([starts + a * tangents + b * normals for a, b in vertices], axis=1)
    links = PolyCollection(list(polygons), array=distances, cmap="YlOrBr", ec="white", lw=0.4)
    ax.add_collection(links)
    ax.figure.colorbar(links, label="Distance between weight vectors", shrink=0.8)
    neuron_numbers = range(1, len(som.positions_) + 1)
    draw_neurons(ax, som.positions_, "#C8D8E8", neuron_numbers, _U_MATRIX_NEURON_SIZE)
