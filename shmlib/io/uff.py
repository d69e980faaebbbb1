"""Read the time histories in Universal File Format (UFF) files."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shmlib.io.instruments import (
    clear_unset_starts,
    get_time_scale,
    report_excluded,
    report_truncation,
)
from shmlib.io.notes import TruncationNote
from shmlib.io.sampling import find_block_gaps
from shmlib.io.tables import Column, Table

type Function = dict[str, Any]  # a data set 58, as pyuff returns it

UFF_SUFFIXES = [".uff", ".unv", ".uff58", ".uff58b", ".ufa", ".ufb", ".uf", ".bunv"]
# Codes of the format.
_FUNCTION_DATASET, _UNITS_DATASET = 58, 164
_UNKNOWN_FUNCTION, _TIME_RESPONSE = 0, 1
_TIME_ABSCISSA = 17
_SI_SYSTEM = 1
_SI_UNITS = {8: "m", 9: "N", 11: "m/s", 12: "m/s²", 13: "N", 15: "Pa"}  # by ordinate data type
_MAX_TRANSLATION_DIRECTION = 3
_STEP_PRECISION = 1e-5  # relative: the header has six significant digits
_MAX_EXPORT_SECONDS = 60  # between the dates of two functions that were measured together
_TAIL_BYTES = 1024


def read_uff(path: Path) -> list[Table]:
    """Read a UFF file, with a table for each time history in data set 58."""
    import pyuff

    file = pyuff.UFF(str(path))

    def read_datasets(code: int) -> list[Function]:
        return [
            file.read_datasets(int(k)) for k in np.flatnonzero(file.get_dataset_types() == code)
        ]

    functions, is_truncated = read_datasets(_FUNCTION_DATASET), _is_truncated(path)
    if not functions:
        cause = "is truncated, and holds no complete" if is_truncated else "holds no"
        raise ValueError(f"it {cause} function (data set 58).")
    is_si = {units["units_code"] for units in read_datasets(_UNITS_DATASET)} == {_SI_SYSTEM}
    histories = list(filter(_is_time_history, functions))
    blocks = defaultdict(list)
    for function, date in zip(histories, _find_run_dates(histories), strict=True):
        key = function["id1"], function["rsp_node"], function["rsp_dir"]
        blocks[key].append(_build_table(function, date, is_si))
    channels = [(key, table) for key in blocks for table in _concatenate_blocks(blocks[key])]
    has_unique_ids = len({key[0] for key, _ in channels}) == len(channels)
    notes = [TruncationNote("Truncated file: its last data set is incomplete, and is left out.")]
    tables = []
    for (title, node, direction), table in channels:
        name = title if has_unique_ids else f"node {node} direction {direction}"
        columns = [*table.columns[:-1], replace(table.columns[-1], name=name)]
        table = replace(table, columns=columns)
        tables.append(table.add_notes(notes if is_truncated else []))
    excluded = [function["id1"] for function in functions if not _is_time_history(function)]
    return report_excluded(clear_unset_starts(tables), excluded)


def _is_truncated(path: Path) -> bool:
    """Return whether the file lacks the delimiter "-1" that closes its last data set."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return not file.read().rstrip(b" \t\r\n\0\x1a").endswith(b"    -1")


def _is_time_history(function: Function) -> bool:
    if function["func_type"] == _UNKNOWN_FUNCTION:
        return function["abscissa_spec_data_type"] == _TIME_ABSCISSA
    return function["func_type"] == _TIME_RESPONSE


def _get_abscissa_scale(function: Function) -> float:
    return get_time_scale("", function["abscissa_axis_units_lab"]) or 1.0


def _find_run_dates(histories: list[Function]) -> list[float]:
    """Return the date of each function's run in seconds since 1970, or zeros if there is one run.

    ID line 3 dates the creation of a function, which is often its export. So it separates runs
    that are further apart than their duration, but it does not align the channels of a run.
    """
    texts = pd.Series([function["id3"] for function in histories], dtype=str)
    dates = pd.to_datetime(texts, format="%d-%b-%y %H:%M:%S", errors="coerce")
    seconds = (dates - pd.Timestamp(0)).dt.total_seconds().sort_values()
    duration = max((_get_abscissa_scale(f) * np.ptp(f["x"]) for f in histories), default=0)
    runs = (seconds.diff() > max(duration, _MAX_EXPORT_SECONDS)).cumsum()
    if seconds.hasnans or not runs.any():
        return [0.0] * len(histories)
    return seconds.groupby(runs).transform("min").sort_index().tolist()


def _build_table(function: Function, date: float, is_si: bool) -> Table:
    """Convert a function whose abscissa counts from `date`. `is_si` supplies a missing unit."""
    values, scale = function["data"][: function["num_pts"]], _get_abscissa_scale(function)
    unit = function["ordinate_axis_units_lab"].replace("NONE", "")
    if not unit and is_si and abs(function["rsp_dir"]) <= _MAX_TRANSLATION_DIRECTION:
        unit = _SI_UNITS.get(function["ordinate_spec_data_type"], "")
    column = Column(function["id1"], values, unit)
    if function["abscissa_spacing"]:
        start = date + scale * function["abscissa_min"]
        table = Table([column], rate=1 / scale / function["abscissa_inc"], start=start)
    else:
        times = Column("time", scale * function["x"][: len(values)], "s")
        table = Table([times, column], start=date)
    return table.add_notes(report_truncation(column.name, len(values), function["num_pts"]))


def _concatenate_blocks(blocks: list[Table]) -> list[Table]:
    """Join the functions of one channel, if they have one rate and follow each other in time."""
    first, starts = blocks[0], [block.start or 0.0 for block in blocks]
    if len(blocks) == 1 or not first.rate or any(block.rate != first.rate for block in blocks):
        return blocks
    steps = [(later - earlier) * first.rate for earlier, later in pairwise(starts)]
    if any(round(step) < len(block) - 1 for step, block in zip(steps, blocks, strict=False)):
        return blocks
    rows = np.cumsum([0, *map(len, blocks[:-1])]).tolist()
    values = np.concatenate([block.columns[0].values for block in blocks])
    gaps = find_block_gaps(rows, starts, first.rate, _STEP_PRECISION)
    table = replace(first, columns=[replace(first.columns[0], values=values)], gaps=gaps)
    return [table.add_notes(note for block in blocks[1:] for note in block.notes)]
