"""A damage map overlaid on its photograph."""

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba

from shmlib.arrays import Array, FloatArray
from shmlib.plots.charts import show_image
from shmlib.plots.style import RED

_MAX_SIDE = 2000  # pixels; a figure cannot resolve more, so a larger image is subsampled


def draw_damage(ax: Axes, image: Array, scores: FloatArray, label: str) -> None:
    """Tint an image in proportion to its damage scores, and draw their contour at 0.5.

    Parameters
    ----------
    ax : Axes
    image : ndarray of uint8, shape (height, width)
    scores : ndarray of shape (height, width)
        From 0 to 1.
    label : str
        The label of the colour bar.
    """
    step = ceil(max(image.shape) / _MAX_SIDE)
    image, scores = image[::step, ::step], scores[::step, ::step]
    show_image(ax, image)
    tint = LinearSegmentedColormap.from_list("damage", [to_rgba(RED, 0), to_rgba(RED, 0.3)])
    ax.figure.colorbar(ax.imshow(scores, cmap=tint, vmin=0, vmax=1), label=label, shrink=0.7)
    if np.min(scores) < 0.5 < np.max(scores):
        ax.contour(scores, [0.5], colors=RED, linewidths=1)
