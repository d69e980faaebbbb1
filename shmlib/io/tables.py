"""The tables that every format's reader returns."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from shmlib.arrays import Array
from shmlib.formatting import format_truncated_list
from shmlib.io.dates import parse_clock_dates
from shmlib.io.sampling import MIN_UNIX_SECONDS, Gaps

RATE_TOLERANCE = 0.01  # the relative difference up to which two sampling rates are equal
MIN_LENGTH_RATIO = 0.25  # a table shorter than this fraction of the longest is auxiliary; empirical


@dataclass(frozen=True)
class Column:
    """A 1-D array with its name and unit, which are "" if the file gives none.

    `position` restores the order of a file's channels when several tables are joined.
    """

    name: str
    values: Array
    unit: str = ""
    position: int = 0


@dataclass(frozen=True)
class Table:
    """Columns that were sampled together.

    Attributes
    ----------
    columns : list of Column
        Of equal length.
    group : str
        The sheet, struct, group or zip member; "" for the file itself.
    rate : float or None
        The sampling rate in Hz, from the format's metadata or from a time axis.
    rate_hints : dict of str to float
        Possible sampling rates in Hz, by the variable names or header labels that suggest them.
    start : float or None
        The time of the first sample, in seconds.
    start_text : str or None
        The date and time from which `start` was parsed.
    gaps : tuple of (int, float)
        The first row after each gap in the time axis, and the number of samples lost.
    notes : tuple of str
        How the file was interpreted.
    standalone : bool
        Whether the table is a record by itself, which is joined with others only on request.
    qualify_names : bool
        Whether the columns are named "group/name" when joined with another group's.
    rate_error : str
        Why a rate that the file states cannot be used, or "".
    """

    columns: list[Column]
    group: str = ""
    rate: float | None = None
    rate_hints: dict[str, float] = field(default_factory=dict)
    start: float | None = None
    start_text: str | None = None
    gaps: Gaps = ()
    notes: tuple[str, ...] = ()
    standalone: bool = False
    qualify_names: bool = False
    rate_error: str = ""

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def __str__(self) -> str:
        rate = f" at {self.nominal_rate:g} Hz" if self.nominal_rate else ""
        return f"{self.format_names()} ({len(self):,} samples{rate})"

    @property
    def nominal_rate(self) -> float | None:
        """The rate in Hz, or else the lowest of the rate hints."""
        return self.rate or min(self.rate_hints.values(), default=None)

    @property
    def size(self) -> int:
        """The number of values."""
        return len(self) * len(self.columns)

    def format_names(self) -> str:
        """Return the qualified names of the first columns."""
        return format_truncated_list(map(self.get_qualified_name, self.columns), 3)

    def get_qualified_name(self, column: Column) -> str:
        """Return "group/name", or the name alone if the table has no group."""
        return f"{self.group}/{column.name}" if self.group else column.name

    def add_notes(self, notes: Iterable[str]) -> Self:
        """Return a copy with `notes` appended."""
        return replace(self, notes=(*self.notes, *notes))

    def set_start(self, text: str | None) -> Self:
        """Return a copy that starts at the date `text`, if that is valid and it has no start."""
        if text is None or self.start is not None:
            return self
        try:
            dates, notes = parse_clock_dates(pd.Series([text]))
        except ValueError:
            return self
        return replace(self.add_notes(notes), start=dates[0].timestamp(), start_text=text)


def is_same_rate(first: float, second: float) -> bool:
    """Return whether two sampling rates agree within `RATE_TOLERANCE`."""
    return abs(first / second - 1) <= RATE_TOLERANCE


def format_start(seconds: float) -> str:
    """Format a start time as an ISO 8601 date, or as seconds if it is elapsed time.

    Examples
    --------
    >>> format_start(1741078800.25), format_start(3.0)
    ('2025-03-04 09:00:00.25', '3 s')
    """
    if seconds <= MIN_UNIX_SECONDS:
        return f"{seconds:.9g} s"
    date = pd.Timestamp(round(seconds * 1e6), unit="us")
    return f"{date:%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".")


def normalise_name(name: str) -> str:
    """Return the form in which names are compared: NFC, case-folded and stripped."""
    return unicodedata.normalize("NFC", name).casefold().strip()
