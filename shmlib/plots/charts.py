"""General charts: scores with confidence intervals, scatter plots, heatmaps and images."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from shmlib.arrays import Array
from shmlib.plots.style import COLOURS, GREY, select_text_colour

_BAR_GROUP_WIDTH = 0.8  # as a fraction of the distance between groups
_SCORE_LIMITS = (0, 1.02)  # with a margin, so that an error bar at 100% is visible


def escape_mathtext(text: object) -> str:
    """Escape the dollar signs in `text`, which Matplotlib would parse as mathtext."""
    return str(text).replace("$", r"\$")


def format_accuracy_axis(
    ax: Axes, chance: float | None = None, label: str = "Balanced accuracy"
) -> None:
    """Format the y axis as a percentage, and mark the chance level.

    Parameters
    ----------
    ax : Axes
        Its y values are fractions from 0 to 1.
    chance : float, optional
        The chance level, drawn as a dotted line.
    label : str
        The label of the y axis.
    """
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylabel(label)
    if chance is not None:
        ax.axhline(chance, color=GREY, linestyle=":", label="chance level")


def _compute_error_bars(scores: pd.Series) -> tuple[Array, Array]:
    """Return the values, and the (2, n_scores) distances to their confidence limits or NaN."""
    values = np.array([float(score) for score in scores])
    limits = [[getattr(score, name, np.nan) for score in scores] for name in ("low", "high")]
    return values, np.abs(np.array(limits) - values)


def draw_score_bars(
    ax: Axes, table: pd.DataFrame, chance: float | None = None, label: str = "Balanced accuracy"
) -> None:
    """Draw a grouped bar chart of scores.

    Parameters
    ----------
    ax : Axes
    table : DataFrame of float or Score
        One group of bars per row and one colour per column. A `Score` is drawn with its
        confidence interval.
    chance : float, optional
        The chance level.
    label : str
        The label of the y axis.
    """
    width = _BAR_GROUP_WIDTH / table.shape[1]
    for index, column in enumerate(table):
        values, errors = _compute_error_bars(table[column])
        x = np.arange(len(table)) - _BAR_GROUP_WIDTH / 2 + (index + 0.5) * width
        colour = COLOURS.get(column)
        ax.bar(x, values, width, yerr=errors, color=colour, label=column, error_kw={"lw": 1})
    ax.set_xticks(range(len(table)), table.index)
    ax.set_ylim(*_SCORE_LIMITS)
    format_accuracy_axis(ax, chance, label)


def draw_score_lines(ax: Axes, table: pd.DataFrame, chance: float | None = None) -> None:
    """Plot each column of scores against the index.

    Parameters
    ----------
    ax : Axes
    table : DataFrame of float or Score
        The name of its index labels the x axis. A `Score` is drawn with its confidence interval.
    chance : float, optional
        The chance level.
    """
    for column in table:
        values, errors = _compute_error_bars(table[column])
        style = {"color": COLOURS.get(column), "label": column}
        ax.errorbar(table.index, values, errors, fmt="o-", elinewidth=0.8, **style)
    ax.set_xlabel(str(table.index.name))
    format_accuracy_axis(ax, chance)


def draw_class_scatter(
    ax: Axes, points: ArrayLike, labels: ArrayLike, names: Sequence[str], **style: Any
) -> None:
    """Draw a scatter plot, coloured by class.

    Parameters
    ----------
    ax : Axes
    points : array-like of shape (n_points, 2) or (n_points, 3)
    labels : array-like of shape (n_points,)
    names : sequence of str
        The classes to draw, in the order of the legend.
    **style
        Passed to `Axes.scatter`.
    """
    for name in names:
        coordinates = np.asarray(points)[np.asarray(labels) == name].T
        ax.scatter(*coordinates, color=COLOURS.get(name), label=name, **{"s": 6, "lw": 0, **style})


def add_side_legend(ax: Axes, **options: Any) -> None:
    """Put the legend of `ax` to the right of its figure. `options` go to `Figure.legend`."""
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside right center", **options)


def draw_heatmap(
    ax: Axes, table: pd.DataFrame, format_spec: str = "d", limits: tuple[float, float] | None = None
) -> None:
    """Draw a table, such as a confusion matrix, as an annotated heatmap.

    Parameters
    ----------
    ax : Axes
    table : DataFrame
        The names of its index and columns label the axes.
    format_spec : str
        The format of each cell's value, as for `format`.
    limits : tuple of float, optional
        The values at the ends of the colour scale, by default the extremes of `table`.
    """
    image = ax.imshow(table, cmap="Blues", aspect="auto", clim=limits)
    fills = image.to_rgba(table.to_numpy(float))
    for (row, column), value in np.ndenumerate(table):
        colour = select_text_colour(tuple(fills[row, column]))
        ax.text(column, row, format(value, format_spec), ha="center", va="center", color=colour)
    ax.set_xticks(range(table.shape[1]), [escape_mathtext(name) for name in table.columns])
    ax.set_yticks(range(table.shape[0]), [escape_mathtext(name) for name in table.index])
    ax.set(xlabel=table.columns.name, ylabel=table.index.name)


def show_image(ax: Axes, image: Array, title: str = "") -> None:
    """Show an 8-bit greyscale `image` on the full scale from 0 to 255, without axes."""
    ax.imshow(image, cmap="gray", vmin=0, vmax=255)
    ax.set_title(title)
    ax.set_axis_off()


def draw_audit_bars(
    scores: dict[str, Any], title: str, ax: Axes | None = None, is_error: bool = False
) -> Axes:
    """Draw a bar with its confidence interval for each protocol of an audit.

    Parameters
    ----------
    scores : dict of str to Score
        The score of each protocol. It must include "held out", which gives the chance level.
    title : str
    ax : Axes, optional
        By default, that of a new figure.
    is_error : bool
        Whether the scores are root-mean-square errors instead of balanced accuracies.

    Returns
    -------
    ax : Axes
    """
    ax = ax or plt.subplots(figsize=(5.6, 3.2), layout="constrained")[1]
    values, errors = _compute_error_bars(pd.Series(scores))
    colours = [COLOURS.get(name, COLOURS["placebo"]) for name in scores]
    ax.bar(list(scores), values, 0.6, yerr=errors, color=colours)
    if is_error:
        ax.axhline(scores["held out"].chance, color="black", ls=":", lw=1, label="a constant")
        ax.set(title=title, ylabel="Root-mean-square error")
    else:
        format_accuracy_axis(ax, scores["held out"].chance)
        ax.set(title=title, ylim=_SCORE_LIMITS)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax
