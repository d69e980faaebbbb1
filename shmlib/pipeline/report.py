"""Save and display a notebook's tables, figures and metrics."""

import html
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from shmlib.evaluation.scores import Score
from shmlib.io.csv_output import escape_formula
from shmlib.pipeline.config import find_project_root
from shmlib.pipeline.scorecard import COMPARED_METHODS, SCORE_FIELDS
from shmlib.plots.style import GREY, use_style


def display_markdown(text: str) -> None:
    """Display Markdown. Use it for prose with computed numbers, which a rerun then updates."""
    display(Markdown(text))


def load_published_table(name: str) -> pd.DataFrame:
    """Load a table as its paper prints it.

    Parameters
    ----------
    name : str
        Its path below `data/published`, without the suffix, such as "bridge_damage/table_04".

    Returns
    -------
    table : DataFrame
        Indexed by its first column.
    """
    return pd.read_csv(find_project_root() / "data" / "published" / f"{name}.csv", index_col=0)


class Report:
    """The results of one notebook.

    Parameters
    ----------
    name : str
        The notebook's name. An interactive run writes to ``runs/by_hand/NAME``.
    data : {"simulated", "measured"}
        The origin of the data, which every table and figure states.
    directory : Path, optional
        Where to write, instead of the runner's output directory or `runs/by_hand`.

    Attributes
    ----------
    directory : Path
        Where the files are written.
    destination : str
        Where they will be once the runner has published them.
    """

    def __init__(self, name: str, data: str = "simulated", directory: Path | None = None) -> None:
        self.directory = directory or Path(
            os.environ.get("SHMLIB_OUTPUT") or find_project_root() / "runs/by_hand" / name
        )
        self.directory.mkdir(parents=True, exist_ok=True)
        self.destination = os.environ.get("SHMLIB_DESTINATION") or str(self.directory)
        self.data = data
        self._metrics: dict[str, Any] = {}
        self.add_metrics(data=data)
        use_style()

    def add_table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str,
        percent: bool | Iterable[str] = False,
        data: str | None = None,
    ) -> None:
        """Save a table as CSV and display it.

        Parameters
        ----------
        table : DataFrame
            A column of `Score` objects is saved with its confidence limits and group counts.
        name : str
            The file's stem. A name such as "table_04" also numbers the caption.
        caption : str
            Markdown.
        percent : bool or iterable of str
            The columns to display as percentages, or True for all.
        data : str, optional
            The origin of the data, if it differs from the report's.
        """
        data = data or self.data
        if (
            data == self.data
            and "published" not in data
            and "published" in str([*table.columns, *table.index])
        ):
            data = f"{data} and published data"
        self.save_table(table, name, data)
        percent_columns = (
            [key for key in table if percent] if isinstance(percent, bool) else list(percent)
        )
        formatted = pd.DataFrame(
            {
                key: [_format_cell(cell, key in percent_columns) for cell in table[key]]
                for key in table
            },
            index=table.index,
        )
        display_markdown(_format_caption(name, caption, data))
        bundle = {"text/html": formatted.to_html(border=0), "text/plain": formatted.to_string()}
        display(bundle, raw=True)

    def save_table(self, table: pd.DataFrame, name: str, data: str | None = None) -> None:
        """Save a table as `add_table` does, without displaying it."""
        saved = _split_scores(table).assign(data=data or self.data)
        saved.map(escape_formula).rename(index=escape_formula, columns=escape_formula).to_csv(
            self.directory / f"{name}.csv", float_format="%.6g", lineterminator="\n"
        )

    def add_figure(self, figure: Figure, name: str, caption: str, data: str | None = None) -> None:
        """Save a figure as PNG, close it, and display the file.

        Parameters
        ----------
        figure : Figure
            The origin of the data is added in its corner.
        name : str
            The file's stem. A name such as "figure_08" also numbers the caption.
        caption : str
            Markdown, which is also the image's alternative text.
        data : str, optional
            The origin of the data, if it differs from the report's.
        """
        data = data or self.data
        figure.text(1, 0, _format_origin(data), ha="right", va="top", size=8, color=GREY)
        path = self.directory / f"{name}.png"
        figure.savefig(path, bbox_inches="tight", metadata={"Software": None})
        plt.close(figure)
        display(Image(path.read_bytes(), alt=html.escape(caption)))
        display_markdown(_format_caption(name, caption, data))

    def add_claim(self, name: str, scores: Mapping[str, Any], unit: str, effect: str) -> None:
        """Add a paper's claim to the scorecard.

        Parameters
        ----------
        name : str
            The row's label.
        scores : mapping
            The keys "published", "reproduced", "held out", "placebo" and, optionally,
            "placebo held out" and "time test". The held-out score must be a `Score`, and the time
            test "supported" or "confounded with time".
        unit : str
            What is held out, such as "records".
        effect : str
            What the placebo (the negative control) lacks, such as "damage".
        """
        entry = {"placebo held out": None, **scores, "unit": unit, "effect": effect}
        self._add_entry("claims", name, entry | {"data": self.data})

    def add_head_to_head(self, task: str, table: pd.DataFrame, data: str | None = None) -> None:
        """Add a comparison of methods to the scorecard.

        Parameters
        ----------
        task : str
            The row's label.
        table : DataFrame
            From `compare_methods`, with rows for the paper's method, a plain baseline and ours.
        data : str, optional
            The origin of the data, if it differs from the report's.
        """
        entry = {"data": data or self.data, "chance": table["held out"].iloc[0].chance}
        for method, (_, row) in zip(COMPARED_METHODS, table.iterrows(), strict=True):
            entry |= {method: row["held out"], f"{method} placebo": row["placebo"]}
        self._add_entry("head to head", task, entry | {"gain": table["gain"].iloc[-1]})

    def add_monitoring(self, series: str, outcomes: pd.DataFrame) -> None:
        """Add the range of a control chart's outcomes to the scorecard.

        Parameters
        ----------
        series : str
            The row's label.
        outcomes : DataFrame
            A row per chart, with the columns "false days", "lasting alarm" and "flagged after".
        """
        entry = {
            "data": self.data,
            "trials": len(outcomes),
            "most false days": outcomes["false days"].max(),
            "earliest alarm": str(outcomes["lasting alarm"].min()),
            "latest alarm": str(outcomes["lasting alarm"].max()),
            "least flagged after": outcomes["flagged after"].min(),
        }
        self._add_entry("monitoring", series, entry)

    def add_metrics(self, **values: Any) -> None:
        """Add `values` to `metrics.json`, with floats rounded to six significant digits."""
        self._metrics |= _convert_to_json(values)
        text = json.dumps(self._metrics, indent=2) + "\n"
        (self.directory / "metrics.json").write_text(text, encoding="utf-8", newline="\n")

    def _add_entry(self, section: str, name: str, entry: dict[str, Any]) -> None:
        self.add_metrics(**{section: self._metrics.get(section, {}) | {name: entry}})


def _format_origin(data: str) -> str:
    kinds = ("simulated", "measured", "published")
    return f"{data.capitalize()} data" if data in kinds else data.capitalize()


def _format_caption(name: str, caption: str, data: str) -> str:
    kind, number, *_ = [*name.split("_"), ""]
    label = f"**{kind.capitalize()} {int(number)}.** " if number.isdigit() else ""
    return f"{label}{caption} *({_format_origin(data)}.)*"


def _split_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Expand each column of scores into the value, the confidence limits and the group counts."""
    columns = {}
    for key in table:
        cells = list(table[key])
        columns[key] = [cell.value if isinstance(cell, Score) else cell for cell in cells]
        scores = [asdict(cell) if isinstance(cell, Score) else {} for cell in cells]
        for field in SCORE_FIELDS:
            if any(field in score for score in scores):
                columns[f"{key} {field}"] = [score.get(field, np.nan) for score in scores]
    return pd.DataFrame(columns, index=table.index)


def _format_cell(cell: Any, percent: bool) -> str:
    if not isinstance(cell, float | np.floating):
        return str(cell)
    if np.isnan(cell):
        return "–"
    if percent:
        return f"{cell:.1%}"
    return f"{cell:,.0f}" if abs(float(cell)) >= 1e4 else f"{cell:.4g}"  # no exponent when large


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, Score):
        value = asdict(value)
    if isinstance(value, dict | pd.Series):
        return {str(key): _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_convert_to_json(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(f"{value:.6g}") if np.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value
