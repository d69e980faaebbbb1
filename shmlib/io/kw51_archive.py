"""Read the KW51 archive (Zenodo 3745914): monthly zips or unpacked MAT files.

The layout follows third-party descriptions, and has not been tested on the real archive.
"""

import io
import math
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from scipy import signal
from scipy.io import loadmat

from shmlib import kw51
from shmlib.arrays import FloatArray
from shmlib.io.files import replace_atomically

_RECORD_NAME = re.compile(r"(ambient|traindata)_(\d{8}_\d{6})\.mat", re.IGNORECASE)
_MAX_FILE_BYTES = 300 * 2**20  # a five-minute record has about 24 MB
_MIN_RECORD_SECONDS = 30
_CACHE_VERSION = 2  # increment when the result of `read_decimated` changes
_THERMOMETERS = (
    "tBD31A",
    "tVL",
)  # by priority: the deck, then the air at the meteorological station


@dataclass(frozen=True)
class ArchiveFile:
    """One record: a MAT file at `path`, or the `member` of the zip at `path`."""

    name: str
    path: Path
    member: str | None
    size: int
    version: int  # the CRC or the modification time, for cache invalidation

    @property
    def kind(self) -> str:
        """The kind of excitation: "ambient" or "passage"."""
        return "ambient" if self.name.startswith("ambient") else "passage"

    @property
    def time(self) -> pd.Timestamp:
        """The start time in the file name."""
        return pd.to_datetime(self.name[-19:-4], format="%Y%m%d_%H%M%S")


def list_archive(directory: Path) -> tuple[list[ArchiveFile], dict[str, str]]:
    """List the records below a directory.

    Returns
    -------
    files : list of ArchiveFile
        Sorted by name. An unpacked file takes precedence over its copy in a zip.
    errors : dict of str to str
        The error message of each zip that cannot be opened, by its name.
    """
    if not directory.is_dir():
        raise FileNotFoundError(f"railway.archive is {directory}, which is not a directory.")
    files, errors = {}, {}
    for path in sorted(directory.rglob("[!.]*")):
        if _RECORD_NAME.fullmatch(path.name):
            name, status = path.name.lower(), path.stat()
            files[name] = ArchiveFile(name, path, None, status.st_size, status.st_mtime_ns)
        elif path.suffix.lower() == ".zip":
            try:
                with zipfile.ZipFile(path) as archive:
                    members = archive.infolist()
            except (zipfile.BadZipFile, OSError) as error:
                errors[path.name] = str(error)
                continue
            for member in members:
                if _RECORD_NAME.fullmatch(name := PurePosixPath(member.filename).name.lower()):
                    file = ArchiveFile(name, path, member.filename, member.file_size, member.CRC)
                    files.setdefault(name, file)
    return [files[name] for name in sorted(files)], errors


def read_decimated(file: ArchiveFile) -> tuple[FloatArray, float, str]:
    """Read a record, and decimate it to `kw51.FS`.

    Returns
    -------
    accelerations : ndarray of shape (n_samples, n_channels)
        In the order of `kw51.CHANNELS`. A missing, constant or incomplete channel is all NaN.
    temperature : float
        The mean in °C, or NaN if no thermometer has a reading.
    thermometer : str
        The name of the temperature sensor, or "none".

    Raises
    ------
    ValueError
        If the record is too large or too short, or has the wrong rate or no complete channel.
    """
    if file.size > _MAX_FILE_BYTES:
        raise ValueError(f"larger than the limit of {_MAX_FILE_BYTES // 2**20} MB")
    source: Path | io.BytesIO = file.path
    if file.member:
        with zipfile.ZipFile(file.path) as archive:
            source = io.BytesIO(archive.read(file.member))
    content = loadmat(source, simplify_cells=True, variable_names=["predat_a", "predat_env"])
    record = content["predat_a"]
    if not np.isclose(record["fs"], kw51.ARCHIVE_FS, rtol=1e-4):
        raise ValueError(f"sampled at {record['fs']} Hz, not {kw51.ARCHIVE_FS:.1f}")
    if len(record["tdata"]) < _MIN_RECORD_SECONDS * kw51.ARCHIVE_FS:
        raise ValueError(f"shorter than {_MIN_RECORD_SECONDS} s")

    columns = dict(zip(np.char.strip(record["labels"].astype(str)), record["tdata"].T, strict=True))
    sample_count = math.ceil(len(record["tdata"]) / kw51.DECIMATION)
    values = np.full((sample_count, len(kw51.CHANNELS)), np.nan, np.float32)
    for index, channel in enumerate(kw51.CHANNELS):
        x = columns.get(channel)
        if x is not None and np.isfinite(x).all() and np.ptp(x) > 0:
            # The filter is flat to 7.7 Hz and 80 dB down where aliases would fall below that.
            values[:, index] = signal.resample_poly(
                x - x.mean(), 1, kw51.DECIMATION, window=("kaiser", 8)
            )
    if np.isnan(values[0]).all():
        raise ValueError("no channel is complete")

    environment = content.get("predat_env", {"labels": [], "data": []})
    names = np.char.strip(np.asarray(environment["labels"], str))
    readings = dict(zip(names, np.transpose(environment["data"]), strict=False))
    for thermometer in _THERMOMETERS:
        temperatures = np.atleast_1d(readings.get(thermometer, np.nan))
        if np.isfinite(temperatures).any():
            return values, float(np.nanmean(temperatures)), thermometer
    return values, np.nan, "none"


def read_cached(file: ArchiveFile, cache_directory: Path) -> tuple[FloatArray, float, str]:
    """Return the result of `read_decimated`, computed once per version of `file`."""
    path = cache_directory / f"{file.name}-{file.size}-{file.version}-{_CACHE_VERSION}.npz"
    if not path.exists():
        values, temperature, thermometer = read_decimated(file)
        partial_path = path.with_suffix(".part.npz")
        np.savez(partial_path, values=values, temperature=temperature, thermometer=thermometer)
        replace_atomically(partial_path, path)
    with np.load(path) as saved:
        return saved["values"], float(saved["temperature"]), str(saved["thermometer"])
