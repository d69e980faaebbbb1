"""Schematic diagrams of the methods."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from shmlib.plots.style import BLUE, GREY

_LAYER_SPACING = 9  # in cells, between the centres of consecutive layers


def draw_flow_chart(steps: Sequence[tuple[str, str]]) -> Figure:
    """Draw a row of boxes joined by arrows.

    Parameters
    ----------
    steps : sequence of (str, str)
        The title inside each box, and the note beneath it.

    Returns
    -------
    figure : Figure
    """
    figure, ax = plt.subplots(figsize=(1.6 * len(steps), 1.5))
    for x, (title, note) in enumerate(steps):
        ax.fill_between([x - 0.41, x + 0.41], 0.5, 0.98, facecolor="#E3F0F8", edgecolor=BLUE)
        ax.text(x, 0.74, title, ha="center", va="center")
        ax.text(x, 0.42, note, ha="center", va="top", size=8.5, color="#444444")
        if x:
            arrow = {"arrowstyle": "->", "color": GREY}
            ax.annotate("", (x - 0.4, 0.74), (x - 0.6, 0.74), arrowprops=arrow)
    ax.set(xlim=(-0.5, len(steps) - 0.5), ylim=(0, 1))
    ax.set_axis_off()
    return figure


def draw_layer_diagram(layers: dict[str, tuple[int, int]]) -> Figure:
    """Draw the output of each layer of a network as a grid of cells, joined to the next.

    Parameters
    ----------
    layers : dict of str to (int, int)
        The name of each layer, and its output shape as (n_steps, n_channels).

    Returns
    -------
    figure : Figure
    """
    figure, ax = plt.subplots(figsize=(8.5, 3.6))
    centres = range(0, _LAYER_SPACING * len(layers), _LAYER_SPACING)
    previous_corner = None
    for centre, (step_count, channel_count) in zip(centres, layers.values(), strict=True):
        x = centre + np.arange(step_count + 1) - step_count / 2
        y = np.arange(channel_count + 1) - channel_count / 2
        cells = np.zeros((channel_count, step_count))
        ax.pcolormesh(x, y, cells, cmap="Blues", vmin=-1, vmax=6, ec=BLUE, lw=0.4)
        ax.text(centre, y[-1] + 2, f"{step_count} × {channel_count}", ha="center")
        if previous_corner:
            right, top = previous_corner
            ax.fill_between([right, x[0]], [-top, y[0]], [top, y[-1]], color="#EEEEEE")
        previous_corner = x[-1], y[-1]
    ax.set_xticks(centres, list(layers))
    ax.set(yticks=[], frame_on=False)
    ax.use_sticky_edges = False
    ax.tick_params(length=0)
    return figure
