"""KW51 records, from the simulator or from the real archive, in one streamed layout."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import h5py
import pandas as pd

from shmlib import kw51
from shmlib.arrays import FloatArray
from shmlib.datasets.railway_import import TimedRecord, import_archive, require_both_periods
from shmlib.datasets.store import open_dataset
from shmlib.io.files import compute_sha256
from shmlib.parallel import map_parallel
from shmlib.pipeline.config import Settings, find_project_root
from shmlib.simulate.railway import generate_schedule, simulate_railway

_DEFAULT_ARCHIVE = "data/kw51"  # selects the simulator while it holds only its README


@dataclass(frozen=True)
class Records:
    """A table of records whose signals are read on demand.

    Iteration yields each signal as an array of shape (n_samples, n_channels) at `kw51.FS`. A
    channel that was switched off is NaN throughout.

    Attributes
    ----------
    index : DataFrame
        The `time`, `temperature` and `period` of each record.
    read : callable
        Maps rows of `index` to an iterator of their signals.
    """

    index: pd.DataFrame
    read: Callable[[pd.DataFrame], Iterator[FloatArray]]

    def __iter__(self) -> Iterator[FloatArray]:
        return self.read(self.index)

    def where(self, selection: pd.Series | slice) -> Records:
        """Select records by a boolean mask or a slice."""
        return Records(self.index[selection], self.read)


def get_data_origin(params: Settings) -> str:
    """Return whether `load_railway` gives "simulated" or "measured" data."""
    if params.railway.archive == _DEFAULT_ARCHIVE:
        paths = (find_project_root() / _DEFAULT_ARCHIVE).glob("[!.]*")
        return "measured" if any(path.name != "README.md" for path in paths) else "simulated"
    return "measured" if params.railway.archive else "simulated"


def simulate_records(kind: str, params: Settings, shift: float, field: bool = False) -> Records:
    """Schedule simulated records, whose signals are computed when they are read.

    Parameters
    ----------
    kind : {"ambient", "passage"}
        The excitation.
    params : Settings
        The settings, of which `railway` is used.
    shift : float
        The scale of the retrofit's effect. With 0 the structure does not change.
    field : bool
        Whether to add the thermal lag and nonlinear frost effect of `simulate_railway`.

    Returns
    -------
    records : Records
        In order of time.
    """
    index = generate_schedule(kind, params.railway.records_per_day[kind], params.railway.seed)
    read = partial(_simulate_signals, kind, params.railway.seed, shift, params.railway.drift, field)
    return Records(index.assign(period=kw51.get_period(index.time)), read)


def load_railway(kind: str, params: Settings) -> Records:
    """Load the records that the `railway` stage built.

    Parameters
    ----------
    kind : {"ambient", "passage"}
        The excitation.
    params : Settings
        The settings, of which `railway` is used.

    Returns
    -------
    records : Records
        Simulated or measured, as `get_data_origin` says.

    Raises
    ------
    FileNotFoundError
        If the data is measured and the stage's output is stale. Only the stage imports an archive,
        because only DVC detects new files in it.
    """
    write = None if get_data_origin(params) == "measured" else write_dataset
    directory = open_dataset("railway", params, write)
    index = pd.read_csv(directory / f"{kind}.csv", parse_dates=["time"])
    path = directory / f"{kind}.h5"
    read = partial(_read_signals, path, compute_sha256(path))
    return Records(index.assign(period=kw51.get_period(index.time)), read)


def write_dataset(params: Settings, directory: Path) -> None:
    """Simulate or import the records, and write an HDF5 file and an index for each kind."""

    def write_simulated(kind: str) -> None:
        records = simulate_records(kind, params, params.railway.shift)
        index = records.index
        _write_records(directory, kind, zip(index.time, index.temperature, records, strict=True))

    if get_data_origin(params) == "measured":
        archive = find_project_root() / Path(params.railway.archive).expanduser()
        import_archive(archive, directory, partial(_write_records, directory))
    else:
        map_parallel(write_simulated, kw51.KINDS)


def _simulate_signals(
    kind: str, seed: int, shift: float, drift: float, field: bool, rows: pd.DataFrame
) -> Iterator[FloatArray]:
    return simulate_railway(kind, rows.time, seed, shift, drift, field)


def _read_signals(path: Path, checksum: str, rows: pd.DataFrame) -> Iterator[FloatArray]:
    """Read the signals of `rows`. `checksum` only puts the file's content into cache keys."""
    with h5py.File(path) as file:
        yield from (file[str(number)][()] for number in rows.index)


def _write_records(directory: Path, kind: str, records: Iterable[TimedRecord]) -> None:
    rows = []
    with h5py.File(directory / f"{kind}.h5", "w") as file:
        for number, (time, temperature, values) in enumerate(records):
            file[str(number)] = values
            rows.append((time, temperature))
    index = pd.DataFrame(rows, columns=["time", "temperature"])
    require_both_periods(kind, index.time)
    index.to_csv(directory / f"{kind}.csv", index=False, lineterminator="\n")
