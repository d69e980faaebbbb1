"""Read bundles of delimited text: zips, and directories exported by the phone app phyphox."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from shmlib.io.delimited import TEXT_SUFFIXES, read_delimited
from shmlib.io.limits import check_values, check_zip_size
from shmlib.io.tables import Table
from shmlib.io.uff import UFF_SUFFIXES

_OTHER_FORMATS = [".mat", ".h5", ".npy", ".npz", ".xlsx", ".tdms", ".lvm", ".wav", *UFF_SUFFIXES]


def is_phyphox_export(directory: Path) -> bool:
    """Return whether `directory` is one measurement, as phyphox exports it."""
    return (directory / "meta" / "device.csv").is_file()


def read_bundle(path: Path) -> list[Table]:
    """Read a table from each text file in a zip or in an unpacked export."""
    if path.is_dir():
        return _read_members(sorted(path.iterdir()))
    check_zip_size(path)
    with zipfile.ZipFile(path) as archive:
        return _read_members([zipfile.Path(archive, name) for name in sorted(archive.namelist())])


def _read_members(members: list[Any]) -> list[Table]:
    """Read the text `members` (`Path` or `zipfile.Path`), and list the others in the notes."""
    members = [
        member
        for member in members
        if member.is_file()
        and member.parent.name != "meta"
        and not re.match(r"\.|readme|licen", member.name, re.IGNORECASE)
    ]
    text_files = [member for member in members if member.suffix.lower() in TEXT_SUFFIXES]
    if len(members) == 1 and members[0].suffix.lower() not in _OTHER_FORMATS:
        text_files = members  # a single member may have any suffix
    if not text_files:
        raise ValueError(f"it holds no text table ({', '.join(TEXT_SUFFIXES)}). Unpack it.")
    notes = [f"Left out: {m.name}, which is no text table." for m in members if m not in text_files]
    tables: list[Table] = []
    for member in text_files:
        (table,) = read_delimited(member)
        group = member.stem if len(text_files) > 1 else ""
        tables.append(replace(table.add_notes(notes), group=group, standalone=True))
        check_values(sum(table.size for table in tables))
    return tables
