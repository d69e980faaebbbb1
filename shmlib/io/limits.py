"""Size limits, which are checked before a file is parsed."""

import zipfile
from pathlib import Path

MAX_VALUES = 250_000_000  # samples times channels: 2 GB as float64
MAX_BYTES = 2 * 2**30  # of a file, or of its decompressed content
MAX_PIXELS = 80_000_000


def check_values(count: int) -> None:
    """Raise ValueError if `count` exceeds `MAX_VALUES`."""
    if count > MAX_VALUES:
        raise ValueError(
            f"it holds {count:,} values or more, and the limit is {MAX_VALUES:,}. Split it."
        )


def check_bytes(count: int) -> None:
    """Raise ValueError if `count` exceeds `MAX_BYTES`."""
    if count > MAX_BYTES:
        raise ValueError(f"it holds {count / 2**30:.1f} GB, and the limit is 2 GB. Split it.")


def check_zip_size(path: Path) -> None:
    """Raise ValueError if `path` is a zip whose decompressed size exceeds `MAX_BYTES`."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
