"""Put tables that start at different times, or have different gaps, on one time axis."""

from dataclasses import replace
from functools import reduce

import numpy as np

from shmlib.arrays import Array
from shmlib.io.tables import Table

type Interval = tuple[float, float]  # the positions of a first and a last sample, in samples

_MIN_OFFSET_SAMPLES = 0.01  # a smaller offset turns the phase by under 2° at the Nyquist frequency
_CLOCK_RESOLUTION = 1e-6  # seconds
# The interpolation filter's error is under 0.1% up to 90% of the Nyquist frequency.
_KERNEL_HALF_WIDTH, _KAISER_BETA = 24, 7.0


def has_common_axis(tables: list[Table]) -> bool:
    """Return whether each row has the same time in all `tables`, as far as they state it."""
    dated_gaps = {table.gaps for table in tables if table.start is not None}
    return len(set(_get_starts(tables))) == 1 and len(dated_gaps) <= 1


def align_tables(tables: list[Table], rate: float) -> list[Table]:
    """Restrict tables to the times that all of them cover, on the samples of one of them.

    An offset of a fraction of a sample is removed by band-limited interpolation.

    Parameters
    ----------
    tables : list of Table
        With numeric columns.
    rate : float
        Their sampling rate in Hz.

    Returns
    -------
    tables : list of Table
        With equal starts, lengths and gaps; empty if the tables do not overlap in time.
    """
    starts = _get_starts(tables)
    origin, tolerance = min(starts), _MIN_OFFSET_SAMPLES + _CLOCK_RESOLUTION * rate
    segments = [
        _list_segments(table, (start - origin) * rate)
        for table, start in zip(tables, starts, strict=True)
    ]
    overlaps = reduce(_intersect_intervals, ([span for span, _ in spans] for spans in segments))
    if not overlaps:
        return []
    firsts = np.array([first for first, _ in overlaps])
    lengths = np.array([int(last - first + tolerance) + 1 for first, last in overlaps])
    lost_counts = np.maximum(np.diff(firsts) - lengths[:-1], 0)
    gaps = tuple(zip(np.cumsum(lengths)[:-1].tolist(), lost_counts.tolist(), strict=True))
    aligned = []
    for table, start, spans in zip(tables, starts, segments, strict=True):
        indices = np.searchsorted([span[0] for span, _ in spans], firsts, side="right") - 1
        blocks = [
            (spans[index][1], first - spans[index][0][0], length)
            for index, first, length in zip(indices, firsts, lengths, strict=True)
        ]
        columns = []
        for column in table.columns:
            parts = [
                _read_block(column.values[rows], position, length, tolerance)
                for rows, position, length in blocks
            ]
            columns.append(replace(column, values=np.concatenate(parts)))
        if (start - origin) * rate > tolerance:
            note = f"{table.format_names()} starts {start - origin:.6g} s after the first channel."
            table = table.add_notes([note])
        text = table.start_text if firsts[0] == spans[0][0][0] and start == origin else None
        start = origin + float(firsts[0]) / rate
        aligned.append(replace(table, columns=columns, start=start, start_text=text, gaps=gaps))
    return aligned


def _get_starts(tables: list[Table]) -> list[float]:
    """Return each table's start. A table that has none starts with the earliest."""
    default = min((table.start for table in tables if table.start is not None), default=0.0)
    return [default if table.start is None else table.start for table in tables]


def _list_segments(table: Table, offset: float) -> list[tuple[Interval, slice]]:
    """Return the interval and the rows of each gap-free segment, from the position `offset`."""
    rows = [0, *(row for row, _ in table.gaps), len(table)]
    offsets = offset + np.cumsum([0, *(lost_count for _, lost_count in table.gaps)])
    return [
        ((first + shift, end - 1 + shift), slice(first, end))
        for first, end, shift in zip(rows, rows[1:], offsets, strict=False)
    ]


def _intersect_intervals(left: list[Interval], right: list[Interval]) -> list[Interval]:
    """Return the intersections, of two samples or more, of two sorted lists of intervals."""
    overlaps, left_index, right_index = [], 0, 0
    while left_index < len(left) and right_index < len(right):
        firsts, lasts = zip(left[left_index], right[right_index], strict=True)
        if min(lasts) - max(firsts) >= 1:
            overlaps.append((max(firsts), min(lasts)))
        left_index += int(lasts[0] <= lasts[1])
        right_index += int(lasts[1] <= lasts[0])
    return overlaps


def _read_block(values: Array, position: float, length: int, tolerance: float) -> Array:
    """Return `length` samples of `values` from `position`, which may lie between two samples."""
    row = min(round(position), len(values) - length)
    fraction = position - row
    if abs(fraction) <= tolerance:
        return values[row : row + length]
    distances = np.arange(-_KERNEL_HALF_WIDTH, _KERNEL_HALF_WIDTH + 1) - fraction
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (distances / (_KERNEL_HALF_WIDTH + 1)) ** 2))
    kernel = np.sinc(distances) * window
    padded = np.pad(values.astype(float), _KERNEL_HALF_WIDTH, "reflect", reflect_type="odd")
    block = padded[row : row + length + 2 * _KERNEL_HALF_WIDTH]
    return np.correlate(block, kernel / kernel.sum())
