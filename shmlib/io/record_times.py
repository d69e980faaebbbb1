"""The date of each record in a directory, with one order of day and month for all of them."""

import re
from pathlib import PurePath

import pandas as pd

from shmlib.formatting import format_truncated_list
from shmlib.io.cleaning import parse_numbers
from shmlib.io.dated_tables import convert_serial_dates
from shmlib.io.dates import AmbiguousDateError, parse_dates, parse_timestamps, parse_utc_offsets

_MIN_UNIX_TIME = 1e8  # seconds; a smaller time is elapsed time, and not a date
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_NAME_DATE = re.compile(
    rf"(?<!\d)(?:(?P<year>{_YEAR})(?P<dash>[-_.]?)(?P<month>{_MONTH})(?P=dash)(?P<day>{_DAY})"
    r"|(?P<first>[0-3]\d|(?<![A-Za-z])\d)(?P<dot>[-_.])(?P<second>[0-3]?\d)(?P=dot)"
    rf"(?P<last_year>{_YEAR})(?!\d))"
    r"(?:[-_ T]{0,2}(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<seconds>[0-5]\d))?)?"
)
_MAX_NAME_DIFFERENCE = pd.Timedelta(days=1.5)  # between a record's clock and the date in its name


def find_record_times(records: pd.DataFrame) -> pd.DataFrame:
    """Date each record by the metadata, or else by its clock, or else by its name.

    Parameters
    ----------
    records : DataFrame
        Indexed by relative path, with the `start` and `start_text` of each `Record`, and
        optionally the metadata's `time` as text.

    Returns
    -------
    times : DataFrame
        `time` in the data's own zone, or NaT; and `utc_offset`, or NaT if none is stated.

    Raises
    ------
    AmbiguousDateError
        If neither the dates nor the names show the order of day and month.
    """
    names = pd.Series(
        {path: _find_date_in_path(path) for path in records.index}, dtype=object
    ).dropna()
    is_year_first = names.str.match(_YEAR + "-").astype(bool)
    named = pd.to_datetime(names[is_year_first], errors="coerce").reindex(records.index)
    texts, times = records.start_text.dropna(), pd.Series(pd.NaT, records.index, "datetime64[us]")
    starts = records.start.astype(float)
    starts = starts[starts > _MIN_UNIX_TIME]
    if "time" in records and parse_numbers(records.time).isna().any():
        texts = records.time
    elif "time" in records and parse_numbers(records.time).min() > 2e4:
        texts, times = texts[:0], convert_serial_dates(parse_numbers(records.time))
    elif starts.nunique() > 1:  # a clock that was never set gives every file the same date
        texts = texts[texts.index.isin(starts.index)]
        times = pd.to_datetime(starts, unit="s").reindex(records.index)
    else:
        texts = texts[:0]
    offsets = parse_utc_offsets(texts)
    if len(texts):
        times = (
            _parse_with_evidence(texts, named) + offsets.fillna(pd.Timedelta(0))
        ).combine_first(times)
    times = times.reindex(records.index).fillna(named)
    if len(others := names[~is_year_first]) and times[others.index].hasnans:
        times = times.fillna(_parse_with_evidence(others, times))
    return pd.DataFrame(
        {"time": times.astype("datetime64[us]"), "utc_offset": offsets}, records.index
    )


def _find_date_in_path(path: str) -> str | None:
    """Return the date in the file's name, or else in the nearest directory's, as text."""
    for part in reversed(PurePath(path).parts):
        if match := _NAME_DATE.search(part):
            fields = match.groupdict("00")
            date = (
                "{year}-{month}-{day}" if match["year"] else "{first:0>2}/{second:0>2}/{last_year}"
            )
            return f"{date} {{hour}}:{{minute}}:{{seconds}}".format(**fields)
    return None


def _parse_with_evidence(texts: pd.Series, evidence: pd.Series) -> pd.Series:
    """Parse dates in the one order of day and month that agrees with the known times `evidence`."""
    known = evidence.reindex(texts.index).dropna()
    candidates = parse_timestamps(texts)
    agrees = [
        ((dates[known.index] - known).abs() <= _MAX_NAME_DIFFERENCE).all() for dates in candidates
    ]
    day_first = agrees[0] if len(candidates) == 2 and sum(agrees) == 1 else None
    try:
        return parse_dates(texts, day_first)
    except AmbiguousDateError as error:
        raise AmbiguousDateError(
            f"In {format_truncated_list(texts.index, 2)}: {error} Names such as "
            "2024-01-31_1200.csv settle it too."
        ) from None
