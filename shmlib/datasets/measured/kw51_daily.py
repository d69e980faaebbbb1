"""The daily series of one natural frequency of the KW51 bridge."""

import json
from pathlib import Path

import pandas as pd


def read_kw51_daily(directory: Path) -> pd.DataFrame:
    """Read the daily medians of the frequency and of the deck temperature.

    Parameters
    ----------
    directory : Path
        The directory of the data set "kw51_daily".

    Returns
    -------
    series : DataFrame
        The columns `frequency` in Hz and `temperature` in °C, indexed by date.
    """
    text = (directory / "daily.txt").read_text(encoding="utf-8")
    document = json.loads(text[text.index("{") : text.rindex("}") + 1])
    days = next(node for node in [document, *document.values()] if "date" in node)
    columns = {"frequency": days["f"], "temperature": days["T"]}
    return pd.DataFrame(columns, pd.DatetimeIndex(days["date"], name="date"), dtype=float)
