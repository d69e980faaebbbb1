"""The 100 simulated beam records."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shmlib.arrays import Array, FloatArray
from shmlib.datasets.store import open_dataset
from shmlib.pipeline.config import Settings
from shmlib.simulate.beam import STATES, simulate_beam

_FIELDS = ("acceleration", "clean", "frequencies", "shapes", "temperature")


@dataclass(frozen=True)
class BeamData:
    """The fields of `BeamRecord`, stacked along a first axis of records.

    Attributes
    ----------
    acceleration, clean : ndarray of shape (n_records, n_samples, n_sensors)
        The accelerations with and without measurement noise.
    frequencies, shapes : ndarray
        The true natural frequencies in Hz, and the mode shapes, of each record.
    temperature : ndarray of shape (n_records,)
        In °C.
    level : ndarray of shape (n_records,)
        The damage level, from 0 (undamaged) to 5.
    """

    acceleration: FloatArray
    clean: FloatArray
    frequencies: FloatArray
    shapes: FloatArray
    temperature: FloatArray
    level: Array

    @property
    def state(self) -> Array:
        """The class name of each record."""
        return np.array(STATES)[self.level]


def write_dataset(params: Settings, directory: Path) -> None:
    """Simulate the records of `params.beam`, and write an NPY file per field to `directory`."""
    counts = [params.beam.undamaged] + (len(STATES) - 1) * [params.beam.per_damage_level]
    levels = np.repeat(np.arange(len(STATES)), counts)
    records = list(simulate_beam(levels.tolist(), params.beam.seed, params.beam.noise))
    for field in _FIELDS:
        np.save(directory / f"{field}.npy", [getattr(record, field) for record in records])
    np.save(directory / "level.npy", levels)


def load_beam(params: Settings) -> BeamData:
    """Load the beam records, simulating them if the stage's output is stale.

    Parameters
    ----------
    params : Settings
        The settings, of which `beam` is used.

    Returns
    -------
    data : BeamData
        The records, in order of damage level.
    """
    directory = open_dataset("beam", params, write_dataset)
    return BeamData(*(np.load(directory / f"{field}.npy") for field in (*_FIELDS, "level")))
