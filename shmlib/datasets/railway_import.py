"""Convert the measured KW51 archive to the layout of the `railway` data set."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from shmlib import kw51
from shmlib.arrays import FloatArray
from shmlib.io.kw51_archive import ArchiveFile, list_archive, read_cached
from shmlib.pipeline.config import find_project_root

type TimedRecord = tuple[pd.Timestamp, float, FloatArray]  # time, temperature and signal
_MAX_READERS = 4  # each thread holds an entire file in memory
_logger = logging.getLogger(__name__)


def import_archive(
    archive: Path, directory: Path, write_records: Callable[[str, Iterable[TimedRecord]], None]
) -> None:
    """Decimate every readable file of the archive, and report the files that were skipped.

    Parameters
    ----------
    archive : Path
        The directory of MAT files or monthly ZIP files.
    directory : Path
        Receives `thermometers.csv` and `skipped.csv`.
    write_records : callable
        Stores the records of one kind, "ambient" or "passage".

    Raises
    ------
    ValueError
        If a kind has no records from before, or from after, the retrofit.
    """
    files, skipped = list_archive(archive)
    cache_directory = find_project_root() / "data" / "features" / "kw51"
    cache_directory.mkdir(parents=True, exist_ok=True)
    thermometers: dict[str, str] = {}
    files_by_kind = {kind: [file for file in files if file.kind == kind] for kind in kw51.KINDS}

    def read_file(file: ArchiveFile) -> TimedRecord | None:
        try:
            values, temperature, thermometers[file.name] = read_cached(file, cache_directory)
            return file.time, temperature, values
        except Exception as error:  # a damaged file can fail in zipfile, zlib or SciPy in any way
            skipped[file.name] = f"{type(error).__name__}: {error}"
            return None

    try:
        # Check the times in the file names first, because reading the files takes much longer.
        for kind, kind_files in files_by_kind.items():
            times = pd.Series([file.name[-19:-4] for file in kind_files], dtype=str)
            require_both_periods(
                kind, pd.to_datetime(times, format="%Y%m%d_%H%M%S", errors="coerce")
            )
        for kind, kind_files in files_by_kind.items():
            pool = Parallel(min(cpu_count(), _MAX_READERS), prefer="threads", return_as="generator")
            records = pool(delayed(read_file)(file) for file in kind_files)
            write_records(kind, filter(None, tqdm(records, kind, len(kind_files), unit="file")))
    finally:
        for name, reason in sorted(skipped.items()):
            _logger.warning("Skipped %s: %s", name, reason)
    _logger.info("Found %d records; skipped %d files.", len(files), len(skipped))
    sources = pd.Series(thermometers, name="thermometer", dtype=str).sort_index()
    sources.to_csv(directory / "thermometers.csv", index_label="file")
    counts = ", ".join(f"{name} for {count}" for name, count in sources.value_counts().items())
    _logger.info("Thermometers: %s.", counts)
    reasons = pd.Series(skipped, name="reason", dtype=str).sort_index()
    reasons.to_csv(directory / "skipped.csv", index_label="file")


def require_both_periods(kind: str, times: pd.Series) -> None:
    """Raise a ValueError unless `times` has entries from before and after the retrofit."""
    periods = set(kw51.get_period(pd.to_datetime(times)))
    if missing := [period for period in ("before", "after") if period not in periods]:
        raise ValueError(
            f"There are no readable {kind} records from {' or '.join(missing)} the retrofit. The "
            "study compares the two periods, so it needs ambient_* and traindata_* files from "
            "before 15 May 2019 and from after 27 September 2019."
        )
