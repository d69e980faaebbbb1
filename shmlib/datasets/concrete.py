"""The simulated underwater images."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from shmlib.arrays import Array
from shmlib.datasets.store import open_dataset
from shmlib.parallel import map_parallel
from shmlib.pipeline.config import Settings
from shmlib.simulate.concrete import DAMAGE_CLASSES, NOVEL_CLASSES, Conditions, simulate_surface


def write_dataset(params: Settings, directory: Path) -> None:
    """Simulate the images of `params.concrete`, and write them with their index to `directory`.

    Every dive has the same class counts, so the imaging conditions are not confounded with class.
    """
    labels = DAMAGE_CLASSES * params.concrete.per_class + NOVEL_CLASSES * params.concrete.per_novel

    def simulate_dive(dive: int) -> tuple[list[Array], pd.DataFrame]:
        rng = np.random.default_rng([params.concrete.seed, dive])
        conditions = Conditions.from_rng(rng)
        images = [simulate_surface(label, conditions, rng)[0] for label in labels]
        return images, pd.DataFrame({"label": labels, "dive": dive, **asdict(conditions)})

    images, tables = zip(*map_parallel(simulate_dive, range(params.concrete.dives)), strict=True)
    np.save(directory / "images.npy", np.concatenate(images))
    pd.concat(tables).to_csv(directory / "index.csv", index=False, lineterminator="\n")


def load_concrete(params: Settings) -> tuple[Array, pd.DataFrame]:
    """Load the images, simulating them if the stage's output is stale.

    Parameters
    ----------
    params : Settings
        The settings, of which `concrete` is used.

    Returns
    -------
    images : ndarray of shape (n_images, height, width)
        Grey values.
    index : DataFrame
        The label, dive and imaging conditions of each image.
    """
    directory = open_dataset("concrete", params, write_dataset)
    return np.load(directory / "images.npy"), pd.read_csv(directory / "index.csv")
