"""What the readers of LVM, TDMS, UFF and WAV share. Those formats describe their x axis."""

import re
from dataclasses import replace

from shmlib.io.notes import TruncationNote
from shmlib.io.sampling import MIN_UNIX_SECONDS
from shmlib.io.tables import Table
from shmlib.io.units import SECONDS_PER_UNIT


def get_time_scale(axis_name: str, unit: str) -> float | None:
    """Return the seconds per unit of an x axis, or None if that axis is not time."""
    is_spectrum = re.search("freq|hz|order|rpm", f"{axis_name} {unit}", re.IGNORECASE)
    return SECONDS_PER_UNIT.get(unit.strip().lower(), None if is_spectrum else 1.0)


def clear_unset_starts(tables: list[Table]) -> list[Table]:
    """Replace each start of 0 with None, unless another table starts at an elapsed time."""
    if any(table.start and table.start < MIN_UNIX_SECONDS for table in tables):
        return tables
    return [replace(table, start=table.start or None) for table in tables]


def report_excluded(tables: list[Table], names: list[str]) -> list[Table]:
    """Note the `names` of the channels that are not time histories, or raise if none is one."""
    if not tables:
        raise ValueError(f"it holds no time history, only {', '.join(names) or 'headers'}.")
    notes = [f"Left out: {name}, which is no time history." for name in names]
    return [table.add_notes(notes) for table in tables]


def report_truncation(name: str, sample_count: int, declared_count: int) -> list[TruncationNote]:
    """Return a note if the channel `name` has fewer samples than its header declares."""
    note = f"Truncated file: {name} has {sample_count} of its {declared_count} samples."
    return [TruncationNote(note)] if sample_count < declared_count else []
