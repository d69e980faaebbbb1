"""The colour-blind-safe palette and the Matplotlib settings of every figure."""

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.colors import to_hex, to_rgba
from matplotlib.typing import ColorType

# Okabe and Ito's palette, with a darker yellow that is legible on white.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#B8A000", "#000000"]
BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW, BLACK = PALETTE
GREY = "#8C8C8C"

# Each class and each evaluation protocol has the same colour in every notebook.
COLOURS = {
    "Normal": BLUE,
    **{f"Damage {k}": to_hex(mpl.colormaps["inferno"](1 - 0.17 * k)) for k in range(1, 6)},
    **dict(zip(["honeycomb", "void", "depression", "crack", "rebar"], PALETTE, strict=False)),
    **{"Abnormal": ORANGE, "sound": BLACK, "unknown": "#E0E0E0", "random split": BLUE},
    **{"before": BLUE, "during": GREY, "after": ORANGE},
    **{"published": GREY, "reproduced": BLUE, "held out": RED, "placebo": PINK, "ours": GREEN},
}

_LUMINANCE_WEIGHTS = (0.2126, 0.7152, 0.0722)  # of linear sRGB red, green and blue
_DISPLAY_GAMMA = 2.2  # approximates the sRGB transfer function
_EQUAL_CONTRAST_LUMINANCE = 0.179  # at which black and white have the same WCAG contrast ratio


def select_text_colour(background: ColorType) -> str:
    """Return "black" or "white", whichever has more contrast with `background` on a white page.

    Examples
    --------
    >>> select_text_colour("navy"), select_text_colour("gold")
    ('white', 'black')
    """
    *rgb, alpha = to_rgba(background)
    luminance = (alpha * np.array(rgb) + 1 - alpha) ** _DISPLAY_GAMMA @ _LUMINANCE_WEIGHTS
    return "white" if luminance < _EQUAL_CONTRAST_LUMINANCE else "black"


def use_style() -> None:
    """Set Matplotlib's `rcParams` for every later figure of this process."""
    mpl.rc("figure", figsize=(8, 3.6))
    mpl.rc("figure.constrained_layout", use=True)
    mpl.rc("savefig", dpi=100)
    mpl.rc("font", size=9.5)
    mpl.rc("axes", prop_cycle=cycler(color=PALETTE), titlesize=10, axisbelow=True)
    mpl.rc("axes.spines", top=False, right=False)
    mpl.rc("legend", frameon=False)
    mpl.rc("lines", linewidth=1.4, markersize=4)
    mpl.rc("image", cmap="cividis")
