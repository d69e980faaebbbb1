import numpy as np
import pytest
from matplotlib.figure import Figure

from shmlib.plots import draw_neurons


@pytest.mark.parametrize(
    ("colours", "expected"),
    [
        (["#000000", "#E69F00", "#0072B2"], ["white", "black", "white"]),
        ("#C8D8E8", ["black"] * 3),
    ],
)
def test_draw_neurons_selects_text_colour_by_luminance(colours, expected):
    ax = Figure().add_subplot()
    draw_neurons(ax, np.array([[0.0, 0.0], [1, 0], [2, 0]]), colours, [1, 2, 3])
    assert [text.get_color() for text in ax.texts] == expected
