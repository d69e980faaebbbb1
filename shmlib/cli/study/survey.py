"""The first pass over the files: their common format, and their faults."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shmlib.arrays import Array
from shmlib.cli.saved_model.loaders import ImageLoader, SignalLoader, check_image_size
from shmlib.cli.study.record_cache import RecordCache
from shmlib.formatting import format_notes, format_truncated_list
from shmlib.io.images import is_image, read_image
from shmlib.io.notes import TimeAxisNote
from shmlib.io.records import Record
from shmlib.io.tables import RATE_TOLERANCE, normalise_name
from shmlib.io.units import normalise_unit
from shmlib.monitoring import sensor_faults
from shmlib.parallel import map_parallel
from shmlib.signal.overlap import compute_fingerprint, fit_boundary_model

_MIN_RECORD_LENGTH = 256  # samples
_MAX_LISTED_ERRORS = 3
_MAX_AREA_RATIO = 4  # of an image's pixels to the largest median of a label
_MIN_CLIPPED_SAMPLES = 4  # repeats of a channel's extreme value that indicate clipping (empirical)


@dataclass(frozen=True)
class Survey:
    """The result of `survey_files`.

    Attributes
    ----------
    source : SignalLoader or ImageLoader
        Loads a file in the common format.
    files : DataFrame
        A row for each usable file, with its metadata and its measured properties.
    confounders : dict of DataFrame
        Properties of those files, such as their length, that should not predict the label.
    findings : list of str
    exclusions : dict
        The reason why each other file is not used.
    """

    source: SignalLoader | ImageLoader
    files: pd.DataFrame
    confounders: dict[str, pd.DataFrame]
    findings: list[str]
    exclusions: dict[str, str]


def survey_files(files: pd.DataFrame, cache: RecordCache) -> Survey:
    """Read every file once, determine the common format, and exclude the faulty files.

    Parameters
    ----------
    files : DataFrame
        The listing of `list_labelled_files`.
    cache : RecordCache
        Reads the records.

    Returns
    -------
    survey : Survey

    Raises
    ------
    ValueError
        If files are unreadable or too short, or differ in rate or units. The message names them.
    """
    has_images = is_image(files.path.iloc[0])

    def measure_file(path: Path) -> dict[str, Any] | ValueError:
        try:
            return _measure_image(path) if has_images else _measure_record(cache.read_record(path))
        except ValueError as error:
            return error

    results = map_parallel(measure_file, files.path, progress="Files")
    if errors := [str(result) for result in results if isinstance(result, ValueError)]:
        if len(errors) > _MAX_LISTED_ERRORS:
            errors[_MAX_LISTED_ERRORS:] = [
                f"... and {len(errors) - _MAX_LISTED_ERRORS} more files."
            ]
        raise ValueError("\n".join(errors))
    table = files.join(pd.DataFrame(results))
    return _survey_images(table) if has_images else _survey_records(table, cache)


def _compute_digest(values: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def _drop_files(table: pd.DataFrame, exclusions: dict[str, str]) -> pd.DataFrame:
    return table[~table.file.isin(exclusions)].reset_index(drop=True)


def _measure_image(path: Path) -> dict[str, Any]:
    image = read_image(path)
    height, width = image.shape
    check_image_size(path, width, height)
    return {
        "height": height,
        "width": width,
        "digest": _compute_digest(image),
        "brightness": image.mean(),
        "is_blank": np.ptp(image) == 0,
    }


def _survey_images(table: pd.DataFrame) -> Survey:
    areas = table.height * table.width
    is_oversized = areas > _MAX_AREA_RATIO * areas.groupby(table.label).median().max()
    exclusions = dict.fromkeys(table.file[is_oversized], "over twice as wide as the median image")
    table = _drop_files(table, exclusions)
    sides, blank_files = table[["height", "width"]], list(table.file[table.is_blank])
    findings = [f"Blank images: {format_truncated_list(blank_files)}."] if blank_files else []
    source = ImageLoader(int(sides.min(axis=1).median()), int(sides.prod(axis=1).max()))
    confounders = {"image size": sides, "brightness": table[["brightness"]]}
    return Survey(source, table, confounders, findings, exclusions)


def _measure_record(record: Record) -> dict[str, Any]:
    """Return the properties of a record's longest gap-free segment, with its channels by name."""
    columns = np.flatnonzero(np.isfinite(record.values).any(axis=0)).tolist()
    columns.sort(key=lambda column: normalise_name(record.channels[column]))
    values = record.unbroken(columns)
    if len(values) < _MIN_RECORD_LENGTH or not columns:
        return {"length": len(values) if columns else 0}
    names = [record.channels[column] for column in columns]
    low, high = values.min(axis=0), values.max(axis=0)
    # A saturated sensor repeats the limit of its range for several consecutive samples.
    is_extreme = (values == low) | (values == high)
    repeat_counts = np.sum(is_extreme[1:] & (values[1:] == values[:-1]), axis=0)
    notes = [note for note in record.notes if not isinstance(note, TimeAxisNote)]
    if len(values) < len(record.values):
        notes.append("There are gaps or missing values: the longest gap-free segment is used.")
    for index in np.flatnonzero((low < high) & (repeat_counts >= _MIN_CLIPPED_SAMPLES)):
        notes.append(f"Channel {names[index]} is clipped.")
    return {
        "digest": _compute_digest(values.astype(np.float32)),
        "fs": record.fs,
        "length": len(values),
        "start": np.nan if record.start is None else record.start,
        "duration": len(record.values) / record.fs + sum(seconds for _, seconds in record.gaps),
        "channels": record.channels,
        "offsets": dict(zip(map(normalise_name, names), values.mean(axis=0), strict=True)),
        "units": dict(zip(map(normalise_name, record.channels), record.units, strict=True)),
        "notes": notes,
        "spectral_summary": sensor_faults.summarise_spectra(values),
        "fingerprint": compute_fingerprint(values[:, np.argmax(low < high)]),
        "boundary_model": fit_boundary_model(values),
    }


def _survey_records(table: pd.DataFrame, cache: RecordCache) -> Survey:
    length = _find_common_length(table)
    min_length = max(length // 2, _MIN_RECORD_LENGTH)
    reason = f"under {min_length} consecutive samples"
    exclusions = dict.fromkeys(table.file[table.length < min_length], reason)
    table = _drop_files(table, exclusions)
    fs = _find_common_rate(table)

    spellings: dict[str, str] = {}
    for name in table.channels.explode():
        spellings.setdefault(normalise_name(name), name)
    channels, channel_exclusions, dead_files = _select_channels(table, spellings)
    exclusions |= dead_files
    table = _drop_files(table, exclusions)
    units = [_find_common_unit(table, name) for name in channels]
    sorted_channels = sorted(channels, key=normalise_name)  # as the summaries pair them
    outliers = sensor_faults.find_outlier_files(
        _select_summaries(table, sorted_channels), table.label.to_numpy(str), sorted_channels
    )
    exclusions |= {table.file[index]: reason for index, reason in sorted(outliers.items())}
    table = _drop_files(table, exclusions)

    findings = [
        f"Channel {name} is left out, as it is {reason}."
        for name, reason in channel_exclusions.items()
    ]
    findings += format_notes(dict(zip(table.file, table.notes, strict=True)))
    offsets = _collect_offsets(table, spellings)
    confounders = {
        "length": table[["length"]],
        "sampling rate": table[["fs"]],
        "offset": offsets[channels],
        "channel presence": offsets.notna(),
    }
    excluded_channels = list(channel_exclusions)
    source = SignalLoader(fs, channels, length, cache.fs, excluded_channels, units, cache.channels)
    return Survey(source, table, confounders, findings, exclusions)


def _select_channels(
    table: pd.DataFrame, spellings: dict[str, str]
) -> tuple[list[str], dict[str, str], dict[str, str]]:
    """Return the usable channels, and the reasons to exclude other channels and single files.

    A channel that is rarely dead excludes those files, and any other dead one is itself excluded.
    """
    is_missing, labels = _collect_offsets(table, spellings).isna(), table.label.to_numpy()
    channel_exclusions = {
        name: f"missing or empty in {format_truncated_list(table.file[mask])}"
        for name, mask in is_missing.items()
        if mask.any()
    }
    channels = [name for name in is_missing if name not in channel_exclusions]
    file_exclusions: dict[str, str] = {}
    if channels:
        is_dead = sensor_faults.find_dead_channels(_select_summaries(table, channels), labels)
        for name, mask in zip(channels, is_dead.T, strict=True):
            if sensor_faults.is_rare_fault(mask, labels):
                file_exclusions |= dict.fromkeys(table.file[mask], f"channel {name} is dead")
            else:
                channel_exclusions[name] = f"dead in {format_truncated_list(table.file[mask])}"
        channels = [name for name in channels if name not in channel_exclusions]
    if not channels:
        causes = [f"{name} is {reason}" for name, reason in channel_exclusions.items()]
        listed_causes = "; ".join(causes[:_MAX_LISTED_ERRORS])
        raise ValueError(f"No channel is live in every file: {listed_causes}.")
    return channels, channel_exclusions, file_exclusions


def _collect_offsets(table: pd.DataFrame, spellings: dict[str, str]) -> pd.DataFrame:
    """Return the mean of each channel in each file, or NaN where the file lacks the channel."""
    return pd.DataFrame(list(table.offsets), columns=list(spellings)).rename(columns=spellings)


def _select_summaries(
    table: pd.DataFrame, channels: list[str]
) -> list[sensor_faults.SpectralSummary]:
    return [
        summary.select_channels([list(names).index(normalise_name(name)) for name in channels])
        for summary, names in zip(table.spectral_summary, table.offsets, strict=True)
    ]


def _find_common_length(table: pd.DataFrame) -> int:
    """Return the lower quartile of the lengths, in the label where it is smallest.

    A few truncated files must not set the frequency resolution for all, but a short label has to.
    """
    quartiles = table.groupby("label").length.quantile(0.25, interpolation="higher")
    if quartiles.min() < _MIN_RECORD_LENGTH:
        is_short = (table.label == quartiles.idxmin()) & (table.length < _MIN_RECORD_LENGTH)
        path, length = table.loc[is_short, ["path", "length"]].iloc[0]
        raise ValueError(
            f"{path} has {length} consecutive samples; a study needs {_MIN_RECORD_LENGTH}."
        )
    return int(quartiles.min())


def _find_common_rate(table: pd.DataFrame) -> float:
    fs = float(table.fs.sort_values().iloc[len(table) // 2])
    mismatches = table[(table.fs / fs - 1).abs() > RATE_TOLERANCE]
    if len(mismatches):
        names = format_truncated_list(
            f"{row.file} ({row.fs:g} Hz)" for row in mismatches.itertuples()
        )
        raise ValueError(
            f"The sampling rates differ: most files are at {fs:g} Hz, but not {names}."
        )
    return fs


def _find_common_unit(table: pd.DataFrame, channel: str) -> str:
    stated = pd.Series([units[normalise_name(channel)] for units in table.units], table.file)
    stated = stated[stated != ""]
    by_unit = [units for _, units in stated.groupby(stated.map(normalise_unit))]
    if len(by_unit) > 1:
        uses = "; ".join(
            f"{units.iloc[0]} in {format_truncated_list(units.index)}" for units in by_unit
        )
        raise ValueError(f"The units of channel {channel} differ: {uses}. Convert them to one.")
    return stated.iloc[0] if len(stated) else ""
