"""Checksums, atomic replacement and the naming of result directories."""

import hashlib
import shutil
from pathlib import Path


def compute_sha256(path: Path) -> str:
    """Return the SHA-256 digest of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def replace_atomically(source: Path, target: Path) -> None:
    """Rename the file or directory `source` to `target`, which is unchanged on failure."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        source.replace(target)
        return
    backup = source.with_name(f"{source.name}.old")
    shutil.rmtree(backup, ignore_errors=True)
    try:
        if target.exists():
            target.rename(backup)
        source.rename(target)
    finally:
        if backup.exists() and not target.exists():
            backup.rename(target)
    shutil.rmtree(backup, ignore_errors=True)


def find_result_directory(data_directory: Path, root: Path, reserved: Path | None = None) -> Path:
    """Return an unused directory for the results of a study, without creating it.

    Parameters
    ----------
    data_directory : Path
        The directory that is studied.
    root : Path
        The project's root directory.
    reserved : Path, optional
        An absolute path to treat as used, although it may not exist yet.

    Returns
    -------
    result_directory : Path
        ``root/runs/your_data/NAME-HASH/NUMBER``. The hash of the path distinguishes data
        directories of the same name, and the number counts the studies of each from 1.
    """
    path = data_directory.expanduser().resolve()
    key = path.relative_to(root) if path.is_relative_to(root) else path  # the project may move
    digest = hashlib.sha256(bytes(key)).hexdigest()[:8]
    parent = root / "runs" / "your_data" / f"{path.name[:50]}-{digest}"
    used = [*parent.glob("*"), *([reserved] if reserved and reserved.parent == parent else [])]
    numbers = [int(entry.name) for entry in used if entry.name.isdecimal()]
    return parent / str(max(numbers, default=0) + 1)
