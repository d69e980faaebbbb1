"""An example data directory, for a reader who has no records yet."""

from pathlib import Path

import numpy as np
import pandas as pd

from shmlib.pipeline.config import find_project_root
from shmlib.simulate.beam import FS, simulate_beam

_EXAMPLE_DIRECTORY = Path("runs/example_records")


def write_example() -> str:
    """Write 20 simulated 8-channel records of an intact and a cracked beam as CSV files.

    Returns
    -------
    directory : str
        Relative to the project's root.
    """
    damage_levels = [0, 3] * 10
    for index, record in enumerate(simulate_beam(damage_levels, seed=0)):
        label = "cracked" if damage_levels[index] else "intact"
        directory = find_project_root() / _EXAMPLE_DIRECTORY / label
        directory.mkdir(parents=True, exist_ok=True)
        times = pd.Index(np.arange(len(record.acceleration)) / FS, name="time (s)")
        table = pd.DataFrame(record.acceleration[:, 2::6], times).add_prefix("sensor ")
        table.to_csv(directory / f"{index}.csv", float_format="%.6f")
    return _EXAMPLE_DIRECTORY.as_posix()
