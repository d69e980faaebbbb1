"""Read LabVIEW measurement (LVM) files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shmlib.arrays import FloatArray
from shmlib.io.instruments import clear_unset_starts, get_time_scale, report_excluded
from shmlib.io.sampling import find_block_gaps
from shmlib.io.tables import Column, Table
from shmlib.io.text import read_text

type Segment = dict[str, Any]  # a header and its data, as lvm_read returns them

_TIME_COLUMN = "X_Value"
_STEP_ROUNDING = 5e-7  # seconds: Delta_X has six decimals
_MAX_CLOCK_JITTER = 1.0  # seconds by which a date may differ from the x axis that it describes


def read_lvm(path: Path) -> list[Table]:
    """Read a LabVIEW measurement file, with a table for each time axis."""
    import lvm_read

    lines = [line.rstrip(" ") for line in read_text(path).rstrip().splitlines()]
    # Given a path, the library would unpickle a cache file beside it.
    content = lvm_read.read_str("\n".join(lines))
    segments = [content[k] for k in range(content["Segments"]) if len(content[k].get("data", []))]
    if not segments:
        raise ValueError("it holds no time history, only headers.")
    header = segments[0]
    names = _list_column_names(header)
    if any(_list_column_names(segment) != names for segment in segments):
        raise ValueError("its segments hold different channels. Save each in its own file.")
    indices = [index for index, name in enumerate(names) if name != _TIME_COLUMN]
    tables: dict[Any, Table] = {}
    excluded, origin = [], None
    for channel, index in enumerate(indices):
        axis = (_get_property(header, key, channel) for key in ("X_Dimension", "X_Unit_Label"))
        if (scale := get_time_scale(*axis)) is None:
            excluded.append(names[index])
            continue
        time_index = max((k for k in range(index) if names[k] == _TIME_COLUMN), default=None)
        blocks = [_get_rows(segment, time_index) for segment in segments]
        values = np.concatenate([block[:, index] for block in blocks])
        column = Column(names[index], values, _get_property(header, "Y_Unit_Label", channel), index)
        positions = [_get_position(segment, channel, time_index, scale) for segment in segments]
        origin = origin or (*positions[0], _get_start_text(header, channel))
        delays = [_compute_delay(x - origin[0], date - origin[1]) for x, date in positions]
        step = scale * _get_property(header, "Delta_X", channel, np.nan)
        key = time_index, str(step) if time_index is None else None, tuple(delays)
        if key in tables:
            tables[key].columns.append(column)
            continue
        table = Table([column]).set_start(origin[2])
        if time_index is None:
            tables[key] = _apply_step(table, step, blocks, delays)
        else:  # the header dates the first sample, and `extract_time_axes` adds its time
            times = [
                scale * block[:, time_index] + (delay + origin[0] - scale * block[0, time_index])
                for block, delay in zip(blocks, delays, strict=True)
            ]
            columns = [Column("time", np.concatenate(times), "s"), column]
            tables[key] = replace(
                table, columns=columns, start=table.start and table.start - origin[0]
            )
    return report_excluded(clear_unset_starts(list(tables.values())), excluded)


def _list_column_names(segment: Segment) -> list[str]:
    names = segment["Channel names"][: segment["data"].shape[1]]
    return [name for name in names if name != "Comment"]


def _get_property(segment: Segment, key: str, channel: int, default: Any = "") -> Any:
    """Return the header cell of a channel, or `default` if it is blank."""
    cells = [None if cell == "" or pd.isna(cell) else cell for cell in segment.get(key, [])]
    # If each channel has a time column, the cells above the time columns are blank.
    if segment["Channel names"].count(_TIME_COLUMN) > 1 and set(cells[1::2]) <= {None}:
        cells = cells[::2]
    return default if channel >= len(cells) or cells[channel] is None else cells[channel]


def _get_rows(segment: Segment, time_index: int | None) -> FloatArray:
    """Return the data of `segment`, without the last rows that a slower channel leaves empty."""
    data = segment["data"]
    if time_index is None:
        return data
    return data[: np.flatnonzero(np.isfinite(data[:, time_index]))[-1] + 1]


def _get_start_text(segment: Segment, channel: int) -> str | None:
    date, time = (_get_property(segment, key, channel) for key in ("Date", "Time"))
    return f"{date} {time[:15]}" if date and time else None  # LabVIEW writes 19 decimals


def _get_position(
    segment: Segment, channel: int, time_index: int | None, scale: float
) -> tuple[float, float]:
    """Return the x value and the date (or NaN) of the first sample of a channel, in seconds."""
    x = _get_property(segment, "X0", channel, _get_property(segment, "X0", 0, 0.0))
    if time_index is not None:
        has_separate_axis = segment["Channel names"].count(_TIME_COLUMN) > 1
        offset = 0 if has_separate_axis else x - _get_property(segment, "X0", 0, x)
        x = segment["data"][0, time_index] + offset
    text = (_get_start_text(segment, channel) or "").replace(",", ".")
    date = pd.to_datetime(text, errors="coerce", format="mixed")
    return scale * x, np.nan if pd.isna(date) else date.timestamp()


def _compute_delay(x_delay: float, date_delay: float) -> float:
    """Return a block's delay in seconds, which LabVIEW writes in X0, in the date or in both."""
    if np.isnan(date_delay) or not date_delay:
        return x_delay
    return x_delay if x_delay and abs(date_delay - x_delay) < _MAX_CLOCK_JITTER else date_delay


def _apply_step(table: Table, step: float, blocks: list[FloatArray], delays: list[float]) -> Table:
    """Set the rate, start and gaps of a table that has no time column."""
    if len(blocks) > 1 and not (step > 0 and np.diff(delays).all()):
        raise ValueError("it has several segments and no time column to show whether they join.")
    start = (table.start or 0) + delays[0]
    if not step > 0:
        return replace(table, start=start)
    rows = np.cumsum([0, *map(len, blocks[:-1])]).tolist()
    gaps = find_block_gaps(rows, delays, 1 / step, _STEP_ROUNDING / step)
    return replace(table, rate=1 / step, start=start, gaps=gaps)
