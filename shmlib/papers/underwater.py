"""The underwater paper's images, texture features and self-organising map (SOM).

The paper preprocesses each image, computes grey-level co-occurrence (GLCM) features, and trains a
SOM on the mean of each class. The images of one *dive* share their `Conditions`, so the dive is
the group for cross-validation. A typical notebook runs::

    images, index = load_damage_images(params)
    features = compute_texture(images, params)[PAPER_FEATURES]
    result = audit(build_paper_som(params), features, index.label, index.dive)
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.arrays import Array
from shmlib.cache import call_cached
from shmlib.datasets.concrete import load_concrete
from shmlib.imaging.glcm import PAPER_FEATURES as PAPER_FEATURES
from shmlib.imaging.glcm import glcm_features
from shmlib.imaging.preprocessing import preprocess_image
from shmlib.models.som import SOMClassifier
from shmlib.parallel import map_parallel
from shmlib.pipeline.config import Settings
from shmlib.simulate.concrete import DAMAGE_CLASSES, Conditions, simulate_surface
from shmlib.simulate.concrete import NOVEL_CLASSES as NOVEL_CLASSES

_TEST_SIZE = 10  # images per class in the paper's test set
_MAX_TRAIN_SIZE = 200  # images per class in a standard sample


def load_damage_images(params: Settings) -> tuple[Array, pd.DataFrame]:
    """Load the simulated images of the paper's four damage classes.

    Returns
    -------
    images : ndarray of uint8, shape (n_images, height, width)
    index : DataFrame
        Each image's `label`, `dive` and imaging conditions.
    """
    images, index = load_concrete(params)
    is_damage = index.label.isin(DAMAGE_CLASSES).to_numpy()
    return images[is_damage], index[is_damage].reset_index(drop=True)


def preprocess_images(images: Iterable[Array], params: Settings) -> Array:
    """Crop, equalise and median-filter each image, as `preprocess_image` does.

    Parameters
    ----------
    images : iterable of ndarray
    params : Settings
        `glcm.region` is the side of the region of interest, and `glcm.median` that of the filter.

    Returns
    -------
    preprocessed : ndarray of uint8, shape (n_images, region, region)
    """
    return call_cached(_preprocess_images, list(images), params.glcm.region, params.glcm.median)


def _preprocess_images(images: list[Array], region: int | None, median: int) -> Array:
    return np.array(map_parallel(lambda image: preprocess_image(image, region, median), images))


def compute_texture(images: Iterable[Array], params: Settings) -> pd.DataFrame:
    """Preprocess raw images and compute their GLCM features.

    Parameters
    ----------
    images : iterable of ndarray
    params : Settings
        Its `glcm` section is read.

    Returns
    -------
    features : DataFrame of shape (n_images, 12)
        The paper keeps the columns `PAPER_FEATURES`.
    """
    preprocessed = preprocess_images(images, params)
    return glcm_features(preprocessed, params.glcm.distance, params.glcm.levels)


class StandardSampleSOM(SOMClassifier):
    """A SOM trained only on the mean of each class, which the paper calls its standard sample.

    The parameters are those of `SOMClassifier`. The features are scaled over all training images,
    before they are averaged.
    """

    def _fit_input(self, X: ArrayLike, y: ArrayLike, scale: bool = True) -> tuple[Array, Array]:
        rows, class_indices = super()._fit_input(X, y, scale)
        means = pd.DataFrame(rows).groupby(class_indices).mean()
        return means.to_numpy(), means.index.to_numpy()


def build_paper_som(params: Settings, **overrides: Any) -> StandardSampleSOM:
    """Build the paper's SOM from the `som` settings, replaced by any `overrides`.

    The settings are those of the paper's Table 3, except `som.radius`: the paper's is 3.
    """
    return StandardSampleSOM(**params.som).set_params(**overrides)


def build_per_image_som(params: Settings) -> SOMClassifier:
    """Build our variant: the same grid, trained on every image with `SOMClassifier`'s defaults."""
    return SOMClassifier(params.som.rows, params.som.columns, random_state=params.som.random_state)


def make_forty_image_split(labels: ArrayLike, seed: int) -> tuple[Array, Array, Array]:
    """Split the images at random as the paper does, without regard to their dives.

    Parameters
    ----------
    labels : array-like of shape (n_images,)
        With equally many images of each of `DAMAGE_CLASSES`.
    seed : int

    Returns
    -------
    train : ndarray of int
        The indices for the standard samples: 7/8 of each class outside `test`, up to 200.
    validation : ndarray of int
        The remaining indices, for the paper's Table 5.
    test : ndarray of int, shape (40,)
        Ten indices per class, in the paper's order of classes.
    """
    rng, labels = np.random.default_rng(seed), np.asarray(labels)
    shuffled = [rng.permutation(np.flatnonzero(labels == name)) for name in DAMAGE_CLASSES]
    train_size = min(_MAX_TRAIN_SIZE, (len(shuffled[0]) - _TEST_SIZE) * 7 // 8)
    class_splits = [np.split(rows, [_TEST_SIZE, _TEST_SIZE + train_size]) for rows in shuffled]
    test, train, validation = map(np.concatenate, zip(*class_splits, strict=True))
    return train, validation, test


def simulate_field_images(seed: int, dives: int, per_class: int) -> tuple[Array, pd.DataFrame]:
    """Simulate the damage classes and sound concrete with off-centre defects and fouling.

    Parameters
    ----------
    seed : int
    dives : int
        The number of dives.
    per_class : int
        The number of images of each of the five classes in each dive.

    Returns
    -------
    images : ndarray of uint8, shape (5 * dives * per_class, 160, 160)
    index : DataFrame
        Each image's `label` and `dive`.
    """
    labels = [*DAMAGE_CLASSES, "sound"] * per_class

    def simulate_dive(dive_index: int) -> list[Array]:
        rng = np.random.default_rng([seed, dive_index])
        conditions = Conditions.from_rng(rng)
        return [simulate_surface(label, conditions, rng, field=True)[0] for label in labels]

    index = pd.DataFrame({"label": labels * dives, "dive": np.arange(dives).repeat(len(labels))})
    return np.concatenate(map_parallel(simulate_dive, range(dives))), index
