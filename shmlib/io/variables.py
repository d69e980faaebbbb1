"""Read the formats that hold named arrays: MAT, HDF5, NPZ and NPY."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from shmlib.arrays import Array
from shmlib.io.array_metadata import ArrayMetadata, Variables
from shmlib.io.limits import check_bytes, check_values, check_zip_size
from shmlib.io.sampling import MIN_UNIX_SECONDS
from shmlib.io.tables import Column, Table
from shmlib.io.time_axis import is_time_name

_MAT_COMPRESSED = 15  # the type code miCOMPRESSED of MAT version 5


def read_mat(path: Path) -> list[Table]:
    """Read a MAT file of version 4 to 7.3."""
    return _build_tables(load_mat_variables(path))


def load_mat_variables(path: Path) -> dict[str, Any]:
    """Return the variables of a MAT file by name, if the file is within the size limits."""
    import h5py
    import pymatreader
    from scipy.io import whosmat

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            _check_hdf5_size(file)
    else:
        check_values(sum(prod(shape) for _, shape, _ in whosmat(path)))
        check_bytes(_read_decompressed_size(path))
    return pymatreader.read_mat(path)


def read_hdf5(path: Path) -> list[Table]:
    """Read an HDF5 file. A group's attributes count as its variables."""
    import h5py

    content: dict[str, Any] = {}
    attributes: dict[str, Variables] = {}
    with h5py.File(path) as file:
        _check_hdf5_size(file)
        for name, item in _list_hdf5_items(file).items():
            attributes[name] = {key: np.squeeze(value) for key, value in item.attrs.items()}
            *groups, dataset = (name if isinstance(item, h5py.Dataset) else f"{name}/").split("/")
            scope = content
            for group in filter(None, groups):
                scope = scope.setdefault(group, {})
            if not dataset:
                scope |= {key: value for key, value in item.attrs.items() if key not in item}
                continue
            values, fields = item[()], item.dtype.names or ()
            scope[dataset] = {key: values[key] for key in fields} if fields else values
            for index, field in enumerate(fields):
                attributes[f"{name}/{field}"] = {
                    key: np.asarray(value[index]) if value.shape == (len(fields),) else value
                    for key, value in attributes[name].items()
                }
    return _build_tables(content, attributes)


def read_npy(path: Path) -> list[Table]:
    """Read an NPY file. The fields of a structured array become named columns."""
    array = np.load(path, mmap_mode="r")
    check_values(array.size)
    fields = array.dtype.names
    return _build_tables({name: array[name] for name in fields} if fields else {"": array})


def read_npz(path: Path) -> list[Table]:
    """Read an NPZ file."""
    check_zip_size(path)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                if np.lib.format.read_magic(member) == (1, 0):
                    check_values(prod(np.lib.format.read_array_header_1_0(member)[0]))
    with np.load(path) as content:
        return _build_tables(dict(content))


def _read_decompressed_size(path: Path) -> int:
    """Sum the declared bytes of a MAT file's compressed variables; `whosmat` omits structs'."""
    byte_count = 0
    with path.open("rb") as file:
        if file.read(128)[126:] != b"IM":  # the header of little-endian version 5
            return 0
        while len(tag := file.read(8)) == 8:
            type_code, size = np.frombuffer(tag, "<u4").tolist()
            end = file.tell() + size
            if type_code == _MAT_COMPRESSED:
                inner_tag = zlib.decompressobj().decompress(file.read(min(size, 1024)), 8)
                byte_count += int.from_bytes(inner_tag[4:], "little")
            file.seek(end)
    return byte_count


def _list_hdf5_items(file: Any) -> dict[str, Any]:
    """Return every group and data set of an HDF5 file, by its path."""
    items = {"": file}
    file.visititems(items.__setitem__)
    return items


def _check_hdf5_size(file: Any) -> None:
    check_values(sum(getattr(item, "size", 0) or 0 for item in _list_hdf5_items(file).values()))


def _flatten_variables(
    content: dict[str, Any], group: str = ""
) -> Iterator[tuple[str, str, Array]]:
    """Yield (group path, name, array) for each variable in nested structs and cell arrays."""
    for name, value in sorted(content.items()):
        if isinstance(value, list) and any(isinstance(cell, np.ndarray | dict) for cell in value):
            if all(np.ndim(cell) == 1 for cell in value):  # one channel per cell
                yield from ((group, f"{name} {k}", np.array(x)) for k, x in enumerate(value, 1))
                continue
            value = {f"{k:03}": {name: cell} for k, cell in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flatten_variables(value, f"{group}/{name}".lstrip("/"))
        elif not name.startswith("__"):
            array = np.array(value, object) if isinstance(value, list) else value
            yield group, name, np.squeeze(array)


def _build_tables(
    content: dict[str, Any], attributes: dict[str, Variables] | None = None
) -> list[Table]:
    """Build a table for each length and timing in each group. `attributes` is keyed by path."""
    groups: dict[str, Variables] = defaultdict(dict)
    for group, name, value in _flatten_variables(content):
        groups[group][name] = value
    signals: dict[tuple[str, int], Variables] = defaultdict(dict)
    notes = []
    for group, variables in groups.items():
        for name, value in variables.items():
            if value.dtype.kind in "fiuM" and value.ndim in (1, 2) and value.size:
                signals[group, max(value.shape)][name] = value
            elif value.dtype.kind in "fiuc" and value.ndim and value.size:
                notes.append(
                    f"Left out: {name or 'its array'}, which is complex or has three axes."
                )
    if not signals:
        raise ValueError(" ".join(["it holds no real vector or matrix of samples.", *notes]))
    metadata = ArrayMetadata(groups, attributes or {})
    paths = [(group, name) for group in groups for name in groups[group]]
    positions = {path: position for position, path in enumerate(paths)}
    return [
        _build_table(metadata, group, {name: arrays[name] for name in names}, positions, notes)
        for (group, _), arrays in signals.items()
        for names in metadata.partition_by_timing(group, list(arrays))
    ]


def _build_table(
    metadata: ArrayMetadata,
    group: str,
    arrays: Variables,
    positions: dict[tuple[str, str], int],
    notes: list[str],
) -> Table:
    """Build a table from the equally long `arrays` of `group`, whose long axis is time."""
    is_only_matrix = sum(value.ndim == 2 for value in arrays.values()) == 1
    columns, notes = [], list(notes)
    for name, value in arrays.items():
        build_column = partial(Column, position=positions[group, name])
        if value.ndim == 1:
            columns.append(build_column(name, value, metadata.find_units(group, name, 1)[0]))
            continue
        channel_count, length = sorted(value.shape)
        if len(value) != length:
            notes.append(f"The array is {len(value)} x {length}: its long axis is taken as time.")
            value = value.T
        names = metadata.find_channel_names(group, name, channel_count, is_only_matrix)
        units = metadata.find_units(group, name, channel_count, is_only_matrix)
        columns += map(build_column, names, value.T, units, strict=True)
    # A time axis is detected more reliably in the first column.
    columns.sort(key=lambda column: column.name.lower() not in ("t", "time"))
    rate_hints, rate_error, start = metadata.find_timing(group, list(arrays))
    table = Table(columns, group, rate_hints=rate_hints, rate_error=rate_error, notes=tuple(notes))
    if isinstance(start, str):
        return table.set_start(start)
    # An elapsed start is already part of a time axis.
    has_time_axis = is_time_name(columns[0].name) and len(columns) > 1
    return (
        table if has_time_axis and (start or 0) < MIN_UNIX_SECONDS else replace(table, start=start)
    )
