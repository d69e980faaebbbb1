"""Extracting the features of every file, for every fold."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shmlib.arrays import Array, FloatArray
from shmlib.cli.saved_model import extractors
from shmlib.cli.saved_model.loaders import ImageLoader
from shmlib.cli.saved_model.model import Sample
from shmlib.cli.study.dataset import Dataset
from shmlib.modal.tracking import NoResonanceError, find_modal_bands
from shmlib.parallel import map_parallel

_MAX_BAND_RECORDS = 48  # to find the modal bands; more would barely sharpen the mean spectrum
_MAX_BAND_SAMPLES = 2**18  # of each of those records
_FIXED_EXTRACTORS: dict[str, Any] = {
    "surface": extractors.SurfaceExtractor,
    "texture": extractors.TextureExtractor,
    "spectrum": extractors.SpectrumExtractor,
    "shape": extractors.SpectralShapeExtractor,
    "peaks": extractors.PeakExtractor,
}


@dataclass(frozen=True)
class Features:
    """One kind of features, with an entry for each fold and a last one for the final model.

    Only the modal bands are fitted, so for the other kinds all entries are the same object.

    Attributes
    ----------
    extractors : list of callable
    by_fold : list of ndarray of shape (n_files, ...)
    """

    extractors: list[Any]
    by_fold: list[FloatArray]


def extract_features(dataset: Dataset, kinds: Iterable[str]) -> dict[str, Features]:
    """Extract each of `kinds` in one pass. Omit "modes" if the records show no resonance."""
    files = dataset.files
    training_sets = [train for train, _ in dataset.folds] + [np.arange(len(files))]
    extractors_by_kind = {
        kind: fitted
        for kind in dict.fromkeys(kinds)
        if (fitted := _fit_extractors(kind, dataset, training_sets))
    }
    all_extractors = [extractor for fitted in extractors_by_kind.values() for extractor in fitted]
    arrays = apply_extractors(all_extractors, dataset.make_loader(), files.path, "Files")
    features = {}
    for kind, fitted in extractors_by_kind.items():
        by_fold = [next(arrays) for _ in fitted]
        if kind == "modes" and dataset.has_temperature:
            by_fold = [extractors.append_temperature(modal, files.temperature) for modal in by_fold]
        repeats = len(training_sets) // len(fitted)
        features[kind] = Features(fitted * repeats, by_fold * repeats)
    return features


def apply_extractors(
    extractors: list[Any], load_file: Callable, paths: Iterable[Path], progress: str | None = None
) -> Iterator[FloatArray]:
    """Load each file once, and return an array of shape (n_files, ...) for each extractor."""

    def extract_file(path: Path) -> list[FloatArray]:
        sample = Sample(load_file(path))
        return [sample.apply_extractor(each).astype(np.float32) for each in extractors]

    return map(np.array, zip(*map_parallel(extract_file, paths, progress), strict=True))


def _fit_extractors(kind: str, dataset: Dataset, training_sets: list[Array]) -> list[Any]:
    """Return a modal extractor per training set, or the one extractor of any other `kind`."""
    source, load_file = dataset.source, dataset.make_loader()
    if isinstance(source, ImageLoader):
        return [_FIXED_EXTRACTORS[kind]()]
    if kind != "modes":
        return [_FIXED_EXTRACTORS[kind](source.fs, source.min_length)]
    paths, lengths = dataset.files.path, dataset.files.length.to_numpy()

    def fit_bands(train: Array) -> extractors.ModalExtractor:
        min_length = min(source.min_length, lengths[train].max())
        train = train[lengths[train] >= min_length]
        subset = train[np.unique(np.linspace(0, len(train) - 1, _MAX_BAND_RECORDS).astype(int))]
        records = (load_file(path)[:_MAX_BAND_SAMPLES] for path in paths.iloc[subset])
        return extractors.ModalExtractor(
            find_modal_bands(records, source.fs, min_length=min_length)
        )

    try:
        return map_parallel(fit_bands, training_sets)
    except NoResonanceError:
        return []
