"""A figure with sliders in JupyterLab, and a static image of it in a report."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

from shmlib.pipeline.report import Report, display_markdown


def show_with_sliders(
    report: Report, draw: Callable[..., Figure], caption: str, **sliders: tuple[Sequence[Any], Any]
) -> None:
    """Display an interactive figure or, under the runner, save it at the initial values.

    Parameters
    ----------
    report : Report
        Receives the static figure, named after `draw`.
    draw : callable
        Takes a keyword argument per slider, and returns the figure.
    caption : str
        Describes the figure at the initial values.
    **sliders : tuple
        The selectable values and the initial value of each slider.
    """
    if "SHMLIB_OUTPUT" in os.environ:  # run by papermill, without a front end
        figure = draw(**{name: initial for name, (_, initial) in sliders.items()})
        report.add_figure(figure, draw.__name__, caption)
        return

    def redraw_figure(**values: Any) -> None:
        figure = draw(**values)
        display(figure)
        plt.close(figure)

    controls = {
        name: ipywidgets.SelectionSlider(
            options=choices,
            value=initial,
            continuous_update=False,
            style={"description_width": "initial"},
        )
        for name, (choices, initial) in sliders.items()
    }
    display_markdown(f"At the sliders' starting positions: {caption}")
    ipywidgets.interact(redraw_figure, **controls)
