"""Read TDMS files."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.reader import TdmsReader

from shmlib.io.instruments import (
    clear_unset_starts,
    get_time_scale,
    report_excluded,
    report_truncation,
)
from shmlib.io.limits import check_values
from shmlib.io.notes import TruncationNote
from shmlib.io.sampling import Gaps, find_block_gaps
from shmlib.io.tables import Column, Table, is_same_rate
from shmlib.io.units import SECONDS_PER_UNIT

_UNIX_EPOCH = 2_082_844_800  # in seconds since 1904, from which TDMS timestamps count
_TIMING_PROPERTIES = ("wf_start_time", "wf_start_offset", "wf_increment")

# These loggers report truncation on standard error, which the record's notes report instead.
for _logger_name in ("nptdms.reader", "nptdms.tdms_segment"):
    logging.getLogger(_logger_name).setLevel(logging.ERROR)


class _SegmentScanner(TdmsReader):
    """Collects each segment's timing properties, of which `TdmsFile` keeps only the last.

    Attributes
    ----------
    timings : dict of str to dict of int to dict
        The timing properties of each channel path, by the first row to which they apply.
    end_offset : int
        The end of the last segment that has complete metadata, in bytes.
    """

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.timings: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        self.end_offset = 0
        self.read_metadata()

    def _read_segment_metadata(self, *arguments: Any) -> Any:
        segment, properties = super()._read_segment_metadata(*arguments)
        self.end_offset = segment.next_segment_pos
        for path, pairs in (properties or {}).items():
            if changes := {name: value for name, value in pairs if name in _TIMING_PROPERTIES}:
                timings = self.timings[path]
                row = self.object_metadata[path].num_values if timings else 0
                timings[row] = next(reversed(timings.values()), {}) | changes
        return segment, properties


def read_tdms(path: Path) -> list[Table]:
    """Read a TDMS file, with a table for each combination of group, length and timing."""
    # Given a path, the library would trust an index file beside it, which may be stale.
    with path.open("rb") as stream:
        scanner = _SegmentScanner(stream)
        stream.seek(0)
        file = TdmsFile.open(stream)
        channels = [channel for group in file.groups() for channel in group.channels()]
        check_values(sum(map(len, channels)))
        notes = _report_truncated_channels(file, channels)
        is_incomplete = file.file_status.incomplete_final_segment
        if not notes and (is_incomplete or scanner.end_offset < path.stat().st_size):
            notes = [TruncationNote("Truncated file: its last segment is incomplete.")]
        if notes and not any(map(len, channels)):
            raise ValueError("it is truncated, and holds no samples.")
        tables, excluded = [], []
        for position, channel in enumerate(filter(len, channels)):
            get_property = channel.properties.get
            x_unit = get_property("wf_xunit_string", "").strip("[]() ")
            scale = get_time_scale(get_property("wf_xname", ""), x_unit)
            if scale is None or np.dtype(channel.dtype).kind == "c":
                excluded.append(channel.name)
                continue
            unit = get_property("unit_string") or get_property("NI_UnitDescription", "")
            columns = [Column(channel.name, channel[:], unit, position)]
            rate, start, gaps = _parse_timing(channel, scanner.timings[channel.path], scale)
            table = Table(
                columns, channel.group_name, rate, start=start, gaps=gaps, qualify_names=True
            )
            if rate and x_unit and x_unit.lower() not in SECONDS_PER_UNIT:
                error = f"wf_increment has the unknown unit {x_unit!r}"
                table = replace(table, rate=None, gaps=(), rate_error=error)
            tables.append(table)
    tables = _merge_tables(clear_unset_starts(tables))
    return report_excluded([table.add_notes(notes) for table in tables], excluded)


def _report_truncated_channels(file: TdmsFile, channels: list[TdmsChannel]) -> list[TruncationNote]:
    """Return a note for each channel that lacks samples in the last chunk of the file."""
    statuses, notes = file.file_status.channel_statuses or {}, []
    # A complete segment may also end in a short chunk.
    for channel in channels if file.file_status.incomplete_final_segment else []:
        if status := statuses.get(channel.path):
            declared_count = len(channel) + status.expected_length - status.read_length
            notes += report_truncation(channel.name, len(channel), declared_count)
    return notes


def _parse_timing(
    channel: TdmsChannel, timings: dict[int, dict[str, Any]], scale: float
) -> tuple[float | None, float, Gaps]:
    """Return the rate, start and gaps of `channel`, whose x unit is `scale` seconds."""
    step = scale * channel.properties.get("wf_increment", 0)
    blocks = {row: timing for row, timing in timings.items() if row < len(channel)}
    if len(blocks) == 1:  # properties that follow the last sample correct the earlier ones
        blocks = {0: timings[max(timings)]}
    starts: dict[int, float] = {}
    for row, timing in blocks.items():
        block_step = scale * timing.get("wf_increment", 0)
        if min(step, block_step) > 0 and not is_same_rate(step, block_step):
            raise ValueError(
                f"the rate of {channel.name} changes from {1 / block_step:g} Hz to {1 / step:g} Hz."
                " Save each rate in its own group."
            )
        start = _convert_timestamp(timing.get("wf_start_time"))
        start += scale * timing.get("wf_start_offset", 0)
        if start != next(reversed(starts.values()), None):  # a repeated start dates no block
            starts[row] = start
    gaps = find_block_gaps(list(starts), list(starts.values()), 1 / step) if step > 0 else ()
    return 1 / step if step > 0 else None, starts.get(0, 0.0), gaps


def _convert_timestamp(timestamp: Any) -> float:
    """Return the seconds since 1970, or since 1904 for a relative time, or 0 if there is none."""
    if not hasattr(timestamp, "second_fractions"):
        return 0.0
    epoch = _UNIX_EPOCH if timestamp.seconds >= _UNIX_EPOCH else 0
    return round(int(timestamp.seconds) - epoch + int(timestamp.second_fractions) / 2**64, 9)


def _merge_tables(tables: list[Table]) -> list[Table]:
    """Merge the channels that have the same timing, so that they share a time column."""
    merged: dict[Any, Table] = {}
    for table in tables:
        key = table.group, len(table), table.rate, table.start, table.gaps
        if merged.setdefault(key, table) is not table:
            merged[key].columns.extend(table.columns)
    return list(merged.values())
