"""Separate a table's time axes and row counters from its channels.

A column is a time axis only if its values increase at a regular step. Its name is only a hint.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shmlib.arrays import FloatArray
from shmlib.io.dates import parse_clock_dates
from shmlib.io.notes import TimeAxisNote
from shmlib.io.sampling import MIN_UNIX_SECONDS, estimate_rate_and_gaps
from shmlib.io.tables import Column, Table, is_same_rate
from shmlib.io.units import SECONDS_PER_UNIT

_TIME_WORD = re.compile(
    r"t|times?|timestamps?|datetime|date|datenum|sdn|elapsed|zeit|temps|tiempo|tempo"
)
_COUNTER_WORD = re.compile(r"index|idx|samples?|row|counter|record|no|nr|n|id|rn")
_LENGTH_PER_TIME = re.compile(r"\b(m|mm|rad|deg) ?/")
_SECONDS_PER_DAY = 86_400
_MATLAB_UNIX_EPOCH = 719_529.0  # datenum of 1970-01-01
_MAX_UNIX_SECONDS = 1e11  # a larger time counts a fraction of a second since 1970
_TYPICAL_UNIX_SECONDS = 1.6e9  # 2020
_MAX_SERIAL_DATE_STEP = 2e-4  # in days: 17 s


@dataclass(frozen=True)
class TimeAxis:
    """A column that holds times or sample numbers.

    Attributes
    ----------
    times : ndarray of shape (n_samples,)
    unit : float or None
        The unit of `times` in seconds, or None if it is unknown.
    is_unit_assumed : bool
        Whether the file does not state the unit, and seconds are assumed.
    is_counter : bool
        Whether the column numbers the rows.
    origin : float
        The time, in seconds since 1970, from which `times` count.
    """

    times: FloatArray
    unit: float | None
    is_unit_assumed: bool = False
    is_counter: bool = False
    origin: float = 0.0


def is_time_name(name: str) -> bool:
    """Return whether `name` contains a word for time."""
    return any(_TIME_WORD.fullmatch(word) for word in _split_words(name))


def infer_unix_unit(time: float) -> float:
    """Return the unit in seconds that makes a large `time` a date in this century, or else 1."""
    if time > _MAX_UNIX_SECONDS:
        return 1e-3 ** round(np.log10(time / _TYPICAL_UNIX_SECONDS) / 3)
    return 1.0


def extract_time_axes(table: Table, fs: float | None) -> list[Table]:
    """Remove the time axes and counters from a table, and set its rate, start and gaps.

    Parameters
    ----------
    table : Table
    fs : float or None
        The expected sampling rate in Hz, which resolves an unknown unit or conflicting axes.

    Returns
    -------
    tables : list of Table
        One table; none if there is no channel; or one per time axis if their rates differ.

    Raises
    ------
    ValueError
        If a time axis is out of order, has an unknown unit, or contradicts another rate.
    """
    items: list[TimeAxis | Column] = []
    date_columns, text_notes, axis_notes = [], [], []
    for column in table.columns:
        if column.values.dtype.kind in "fiub":
            is_leading = not any(isinstance(item, Column) for item in items)
            axis = _detect_time_axis(column, is_leading) if len(table.columns) > 1 else None
            items.append(axis or column)
            if axis:
                role = "counter" if axis.is_counter else "time"
                note = f"The column {column.name or '(no name)'!r} is the {role}, not a channel."
                axis_notes.append(note if axis.is_counter else TimeAxisNote(note))
        elif pd.Series(column.values[:50]).astype(str).str.match(r"\d.*[-/.:]\d").all():
            date_columns.append(column)
        else:
            text_notes.append(f"The text column {column.name!r} is left out.")
    channels = [item for item in items if isinstance(item, Column)]
    if not channels:
        return []
    table = replace(table.add_notes(text_notes + axis_notes), columns=channels)
    counters = [item for item in items if isinstance(item, TimeAxis) and item.is_counter]
    axes = [item for item in items if isinstance(item, TimeAxis) and not item.is_counter]
    if date_columns:
        table, date_axes = _apply_dates(table, date_columns, not any(axis.unit for axis in axes))
        axes += date_axes
    if not axes:
        gaps = estimate_rate_and_gaps(counters[0].times)[1] if counters else ()
        return [replace(table, gaps=table.gaps or gaps)]

    axes = [axis for axis in axes if axis.unit] or axes[:1]
    tables = [_apply_time_axis(table, axis, fs) for axis in axes]
    if all(is_same_rate(other.rate or 0, tables[0].rate or 0) for other in tables):
        return tables[:1]
    return _split_by_time_axis(items, dict(zip(map(id, axes), tables, strict=True)), fs)


def _split_words(text: str) -> list[str]:
    """Split `text` into lower-case words, also at camel-case boundaries."""
    return re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z][a-z])", r"\1 \2", text).lower())


def _split_by_time_axis(
    items: list[TimeAxis | Column], tables: dict[int, Table], fs: float | None
) -> list[Table]:
    """Assign each channel to the nearest time axis on its left. `tables` is keyed by axis id."""
    columns: dict[int, list[Column]] = {axis_id: [] for axis_id in tables}
    axis_id = next(iter(tables))
    for item in items:
        if id(item) in tables:
            axis_id = id(item)
        elif isinstance(item, Column):
            columns[axis_id].append(item)
    if all(columns.values()):
        return [replace(table, columns=columns[axis_id]) for axis_id, table in tables.items()]
    if fs and (matching := [t for t in tables.values() if is_same_rate(t.rate or 0, fs)]):
        return matching[:1]
    rates = " and ".join(f"{table.rate:g} Hz" for table in tables.values())
    raise ValueError(f"its time columns disagree: {rates}. Select one with --fs (fs=).")


def _apply_dates(
    table: Table, date_columns: list[Column], needs_axis: bool
) -> tuple[Table, list[TimeAxis]]:
    """Use the first date column as a time axis if `needs_axis`, and otherwise as the start."""
    rows = slice(None if needs_axis else 1)
    texts = [pd.Series(column.values[rows]).astype(str) for column in date_columns[:2]]
    has_time = [":" in text.iloc[0].removesuffix(" 00:00:00") for text in texts]
    is_time_only = [bool(re.match(r"\d\d?:", text.iloc[0])) for text in texts]
    used_count = 1
    if len(texts) == 2 and sum(is_time_only) == sum(has_time) == 1:
        days, times = texts[::-1] if is_time_only[0] else texts
        texts, used_count = [days.str.removesuffix(" 00:00:00") + " " + times], 2
    table = table.add_notes(
        f"The dates in {column.name!r} are left out." for column in date_columns[used_count:]
    )
    if not needs_axis:
        return table.set_start(texts[0][0]), []
    dates, notes = parse_clock_dates(texts[0])
    origin = dates[0].timestamp()
    if origin > MIN_UNIX_SECONDS:
        table = replace(table.add_notes(notes), start_text=texts[0][0])
    return table, [TimeAxis((dates - dates[0]).dt.total_seconds().to_numpy(), 1.0, origin=origin)]


def _detect_time_axis(column: Column, is_leading: bool) -> TimeAxis | None:
    """Return `column` as a time axis, or None. `is_leading` means that no channel precedes it."""
    words = _split_words(column.name)
    units = [word for word in words + _split_words(column.unit) if word in SECONDS_PER_UNIT]
    is_velocity = _LENGTH_PER_TIME.search(column.name + column.unit)
    unit = SECONDS_PER_UNIT[units[-1]] if units and not is_velocity else None
    has_time_name = is_time_name(column.name) or (len(words) <= 1 and unit is not None)
    if not has_time_name and np.sum(np.diff(column.values[:200].astype(float)) < 0) > 2:
        return None  # fast path: the first samples of a typical channel oscillate
    values = np.asarray(column.values, float)
    finite = values[np.isfinite(values)]
    steps = np.diff(finite)
    if not len(steps):
        return None
    is_integer = bool(np.all(finite[:1000] == np.round(finite[:1000])))
    # The tolerance admits times that are rounded to half a step.
    is_regular = len(steps) > 2 and steps.min() > 0 and _is_constant(steps, tolerance=0.51)
    if has_time_name:
        # "T" is as often a temperature as a time, and a temperature may rise throughout a record.
        is_unambiguous = is_leading or any(len(word) > 2 for word in words)
        if not (is_regular or (is_unambiguous and _is_increasing(finite))):
            if is_unambiguous and (_is_increasing(-finite) or _is_shuffled(finite)):
                raise ValueError(
                    f"its time {column.name!r} is out of order. Sort it from early to late."
                )
            return None
    else:
        has_counter_name = bool(words) and all(map(_COUNTER_WORD.fullmatch, words))
        has_unit_step = is_regular and np.median(steps) == 1
        if is_integer and (has_unit_step or has_counter_name) and _is_increasing(finite):
            return TimeAxis(values, None, is_counter=True)
        if not (is_regular and is_leading and (not words or np.ptp(steps) < 1e-3 * steps[0])):
            return None
    return TimeAxis(values, unit) if unit else _infer_time_unit(values, finite, is_integer)


def _infer_time_unit(times: FloatArray, finite: FloatArray, is_integer: bool) -> TimeAxis:
    """Infer the unit of `times` from the magnitude and step of its `finite` values."""
    if finite[0] > _MAX_UNIX_SECONDS:
        return TimeAxis(times, infer_unix_unit(finite[0]))
    # Serial dates count days: from 2e4 (1954) in Excel, and from 7e5 (1916) in MATLAB.
    is_serial_date = 2e4 < finite[0] < 8e5 and np.mean(np.diff(finite)) < _MAX_SERIAL_DATE_STEP
    if is_serial_date and finite[0] > 7e5:
        return TimeAxis(times - _MATLAB_UNIX_EPOCH, _SECONDS_PER_DAY)
    if is_integer or is_serial_date:
        return TimeAxis(times, None)
    return TimeAxis(times, 1.0, is_unit_assumed=True)


def _is_constant(steps: FloatArray, tolerance: float) -> bool:
    """Return whether over 90% of `steps` are within a relative `tolerance` of their median."""
    median = np.median(steps[:: 1 + len(steps) // 10_000])
    return bool(median > 0 and np.mean(np.abs(steps - median) < tolerance * median) > 0.9)


def _is_increasing(values: FloatArray) -> bool:
    """Return whether `values` increase, allowing for repeats, gaps and 1% of backward steps."""
    steps = np.diff(values)
    return bool(np.mean(steps >= 0) > 0.99 and np.sum(steps > 0) > 5 * np.sum(steps < 0))


def _is_shuffled(values: FloatArray) -> bool:
    """Return whether `values` would have a regular step if they were sorted."""
    return len(values) > 10 and _is_constant(np.diff(np.sort(values)), tolerance=0.1)


def _apply_time_axis(table: Table, axis: TimeAxis, fs: float | None) -> Table:
    """Return `table` with the rate, start and gaps of `axis`."""
    samples_per_unit, gaps = estimate_rate_and_gaps(axis.times)
    if axis.unit and not (axis.is_unit_assumed and table.rate):
        rate = samples_per_unit / axis.unit
        if table.rate and not is_same_rate(rate, table.rate):
            raise ValueError(
                f"its time column gives {rate:g} Hz, which contradicts its {table.rate:g} Hz."
            )
    else:
        expected_rate = fs or next(iter(table.rate_hints.values()), None)
        rate = table.rate or _infer_rate(samples_per_unit, expected_rate)
    # Prefer a stated rate that agrees, since the times are rounded.
    stated_rates = filter(None, [table.rate, *table.rate_hints.values()])
    rate = next((stated for stated in stated_rates if is_same_rate(stated, rate)), rate)
    start = table.start
    if axis.unit:
        first = float(axis.times[0] * axis.unit) + axis.origin
        start = first if start is None or first > MIN_UNIX_SECONDS else start + first
    return replace(table, rate=rate, start=start, gaps=gaps or table.gaps)


def _infer_rate(samples_per_unit: float, fs: float | None) -> float:
    """Return the rate in Hz of a time axis with an unknown unit, using the unit nearest to `fs`."""
    if fs is None and samples_per_unit > 1 / _MAX_SERIAL_DATE_STEP:
        raise ValueError(
            f"its time has no unit: {samples_per_unit / _SECONDS_PER_DAY:g} Hz if it counts days, "
            f"as a spreadsheet's dates do, and {samples_per_unit:g} Hz if seconds. Give --fs."
        )
    if fs is None:
        raise ValueError(
            f"its time is in integers with no unit: {samples_per_unit:g} Hz if they are seconds, "
            f"{1000 * samples_per_unit:g} Hz if milliseconds. "
            "Give --fs, or name the column 'time (ms)'."
        )
    if samples_per_unit == 1:  # a sample number is consistent with any rate
        return fs
    rates = samples_per_unit * np.array([1 / _SECONDS_PER_DAY, 1, 1e3, 1e6, 1e9])
    return float(rates[np.abs(np.log(rates / fs)).argmin()])
