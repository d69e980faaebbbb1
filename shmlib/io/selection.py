"""Select the tables of a file that form a record, and join them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from shmlib.formatting import format_truncated_list
from shmlib.io.alignment import align_tables, has_common_axis
from shmlib.io.notes import TruncationNote
from shmlib.io.sampling import MIN_UNIX_SECONDS
from shmlib.io.tables import (
    MIN_LENGTH_RATIO,
    Table,
    format_start,
    is_same_rate,
    normalise_name,
)

# These thresholds are empirical.
_MIN_STANDALONE_LENGTH = 256  # a sheet or file with this many rows is never auxiliary
_MIN_DECIMATION = 1.5  # a table slower than the longest by this factor may be a decimated copy
_MIN_JOINED_LENGTH_RATIO = 0.95  # a logger may stop its channels a block apart
_MIN_OVERLAP_RATIO = 0.05  # of the shortest table; consecutive runs may overlap by clock error


def select_tables(tables: list[Table], channels: Sequence[str] | None) -> list[Table]:
    """Select the tables of one file that form a record.

    Parameters
    ----------
    tables : list of Table
        Every table in the file.
    channels : sequence of str or None
        Column names, with optional group, unit and ``*`` wildcards. None selects every table
        except auxiliary ones, which are listed in the notes.

    Returns
    -------
    tables : list of Table

    Raises
    ------
    ValueError
        If a channel is unknown or ambiguous, or the selected tables are separate records.
    """
    if channels:
        selected = _select_columns(tables, channels)
    else:
        longest = max(tables, key=len)
        selected = [table for table in tables if not _is_auxiliary(table, longest)]
        notes = [f"Left out: {table}." for table in tables if _is_auxiliary(table, longest)]
        selected[-1] = selected[-1].add_notes(notes)
    rates = [table.nominal_rate for table in selected if table.nominal_rate]
    has_one_rate = all(is_same_rate(rate, rates[0]) for rate in rates)
    if not has_one_rate or (not channels and _has_separate_runs(selected)):
        raise _build_selection_error(selected)
    return selected


def join_tables(tables: list[Table], fs: float | None) -> Table:
    """Join tables of one sampling rate, over the time that all of them cover.

    Parameters
    ----------
    tables : list of Table
        The result of `select_tables`.
    fs : float or None
        The sampling rate in Hz, if the tables state none.

    Returns
    -------
    table : Table

    Raises
    ------
    ValueError
        If the tables do not overlap in time, or differ in length and have no common clock.
    """
    shortest, longest = min(map(len, tables)), max(map(len, tables))
    rate = next(filter(None, [*(t.rate for t in tables), fs, *(t.nominal_rate for t in tables)]), 0)
    if rate and not has_common_axis(tables):
        aligned = align_tables(tables, rate)
        if not aligned or len(aligned[0]) < _MIN_OVERLAP_RATIO * shortest:
            raise _build_selection_error(tables, " that do not overlap in time")
        note = f"The channels are aligned in time, and share {len(aligned[0]):,} samples."
        return _concatenate_columns(aligned, [note])
    is_dated = all((table.start or 0) > MIN_UNIX_SECONDS for table in tables)
    is_truncated = any(isinstance(note, TruncationNote) for t in tables for note in t.notes)
    if shortest < _MIN_JOINED_LENGTH_RATIO * longest and not (is_dated or is_truncated):
        raise _build_selection_error(tables)
    return _concatenate_columns(tables, [])


def _build_selection_error(tables: list[Table], qualifier: str = "") -> ValueError:
    """Return the error that lists `tables` as separate records."""
    has_starts = len({table.start or 0 for table in tables}) > 1
    descriptions = [
        f"{table} from {format_start(table.start or 0)}" if has_starts else str(table)
        for table in tables[:12]
    ]
    first = tables[0]
    is_whole_group = first.group and all(table.group != first.group for table in tables[1:])
    example = f"{first.group}/*" if is_whole_group else first.get_qualified_name(first.columns[0])
    return ValueError(
        f"it holds several records{qualifier}: {'; '.join(descriptions)}. "
        f"Choose with --channels (channels=), such as {example!r}."
    )


def _select_columns(tables: list[Table], channels: Sequence[str]) -> list[Table]:
    """Return a one-column table for each match of `channels`. Exact names precede patterns."""
    singles = [replace(table, columns=[column]) for table in tables for column in table.columns]
    qualified_names = [table.get_qualified_name(table.columns[0]) for table in singles]
    selected = []
    for channel in channels:
        pattern = normalise_name(channel).replace("[", "[[]")
        exact, partial = [], []
        for index, table in enumerate(singles):
            names = [normalise_name(table.columns[0].name), normalise_name(qualified_names[index])]
            aliases = [re.sub(r"\s*[\[(][^\[(]*$", "", name) for name in names]  # without the unit
            aliases.append(normalise_name(table.group))
            if normalise_name(channel) in names:
                exact.append(index)
            elif any(fnmatchcase(name, pattern) for name in names + aliases):
                partial.append(index)
        if len(exact) > 1:
            raise ValueError(f"{channel!r} could be {' or '.join(str(singles[k]) for k in exact)}.")
        if not exact and not partial:
            available = format_truncated_list(qualified_names, 30)
            raise ValueError(f"it has no channel {channel!r}, only {available}.")
        selected += exact or partial
    return [
        replace(singles[index], columns=[replace(singles[index].columns[0], position=position)])
        for position, index in enumerate(dict.fromkeys(selected))
    ]


def _list_names(*tables: Table) -> list[str]:
    return [column.name for table in tables for column in table.columns]


def _has_duplicate_names(tables: list[Table]) -> bool:
    names = _list_names(*tables)
    return len(set(names)) < len(names)


def _is_auxiliary(table: Table, longest: Table) -> bool:
    """Return whether `table` is a decimated copy of `longest`, or too short to be a record."""
    is_short = len(table) < MIN_LENGTH_RATIO * len(longest)
    if table.rate and longest.rate and table.rate < longest.rate / _MIN_DECIMATION:
        is_copy = set(_list_names(table)) <= set(_list_names(longest))
        return is_copy or (is_short and table.group != longest.group)
    return is_short and not (table.standalone and len(table) >= _MIN_STANDALONE_LENGTH)


def _has_separate_runs(tables: list[Table]) -> bool:
    """Return whether the groups are runs and not sensors: standalone, or with the same names."""
    is_separate = any(table.standalone for table in tables) or _has_duplicate_names(tables)
    return is_separate and len({table.group for table in tables}) > 1


def _concatenate_columns(tables: list[Table], notes: list[str]) -> Table:
    """Concatenate the columns, truncated to the shortest table."""
    length = min(map(len, tables))
    if length < max(map(len, tables)):
        notes.append(f"The channels differ in length, and all are cut to {length:,} samples.")
    has_groups, has_duplicates = len({t.group for t in tables}) > 1, _has_duplicate_names(tables)
    columns = []
    for table in tables:
        qualify_names = has_groups and (table.qualify_names or has_duplicates)
        for column in table.columns:
            name = table.get_qualified_name(column) if qualify_names else column.name
            columns.append(replace(column, name=name, values=column.values[:length]))
    columns.sort(key=lambda column: column.position)
    first_dated = next((table for table in tables if table.start is not None), tables[0])
    return Table(
        columns,
        rate=next((table.rate for table in tables if table.rate), None),
        rate_hints={name: rate for table in tables for name, rate in table.rate_hints.items()},
        rate_error=next((table.rate_error for table in tables if table.rate_error), ""),
        start=first_dated.start,
        start_text=first_dated.start_text,
        gaps=tuple(sorted({gap for table in tables for gap in table.gaps if gap[0] < length})),
        notes=tuple(dict.fromkeys([note for table in tables for note in table.notes] + notes)),
    )
