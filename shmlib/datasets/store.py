"""The directory of each data set, and the stamp that records which settings and code built it."""

import json
from collections.abc import Callable
from pathlib import Path

import joblib
from filelock import FileLock

from shmlib.dependencies import hash_sources
from shmlib.io.files import compute_sha256
from shmlib.pipeline.config import Settings, find_project_root, read_pins

type Writer = Callable[[Settings, Path], None]


def build_dataset(
    name: str, params: Settings, write: Writer, directory: Path | None = None
) -> None:
    """Build a data set and stamp it. It counts as missing until the build has finished.

    Parameters
    ----------
    name : str
        The name of its module in `shmlib.datasets`, and of its section in `params.yaml`.
    params : Settings
        The settings.
    write : callable
        Takes `params` and the directory, and writes the files.
    directory : Path, optional
        The output directory. The default is the stage's, ``data/raw/PROFILE/NAME``.
    """
    directory = directory or _get_stage_directory(name, params)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "stamp").unlink(missing_ok=True)
    write(params, directory)
    (directory / "stamp").write_text(_compute_stamp(name, params), encoding="utf-8")


def open_dataset(name: str, params: Settings, write: Writer | None) -> Path:
    """Return the directory of a data set that matches the current settings, code and pins.

    If the stage's output is stale, build a copy once in `runs/data`. A notebook thus follows an
    override or an edited simulator without changing the stage's output.

    Parameters
    ----------
    name, params, write
        As for `build_dataset`. `write` is None if only the stage may build the data set.

    Returns
    -------
    directory : Path
        The stage's directory, or the copy.

    Raises
    ------
    FileNotFoundError
        If the stage's output is stale and `write` is None.
    """
    stamp, directory = _compute_stamp(name, params), _get_stage_directory(name, params)
    if _has_stamp(directory, stamp):
        return directory
    if write is None:
        raise FileNotFoundError(
            f"{directory} was not built with the current settings and code. Run: dvc repro {name}"
        )
    directory = find_project_root() / "runs" / "data" / f"{name}-{stamp[:12]}"
    with FileLock(directory.with_suffix(".lock")):
        if not _has_stamp(directory, stamp):
            build_dataset(name, params, write, directory)
    return directory


def format_checksums(name: str, params: Settings) -> str:
    """Format the SHA-256 checksum of each file in the stage's output as a JSON object."""
    paths = sorted(_get_stage_directory(name, params).iterdir())
    return json.dumps({path.name: compute_sha256(path) for path in paths}, indent=2)


def _get_stage_directory(name: str, params: Settings) -> Path:
    return find_project_root() / "data" / "raw" / params.profile / name


def _compute_stamp(name: str, params: Settings) -> str:
    settings = json.dumps(params[name], sort_keys=True)
    return joblib.hash([settings, hash_sources([f"shmlib.datasets.{name}"]), read_pins()])


def _has_stamp(directory: Path, stamp: str) -> bool:
    path = directory / "stamp"
    return path.exists() and path.read_text(encoding="utf-8") == stamp
