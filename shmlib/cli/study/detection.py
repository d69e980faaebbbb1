"""The novelty check of a study: fitting it, and estimating its false alarm and detection rates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import fft, signal

from shmlib.arrays import Array, FloatArray
from shmlib.cli.saved_model.extractors import append_temperature
from shmlib.cli.saved_model.loaders import ImageLoader
from shmlib.cli.saved_model.model import MIN_LENGTH_FRACTION, FeatureModel, NoveltyEnsemble, Sample
from shmlib.cli.study.dataset import Dataset
from shmlib.cli.study.extraction import Features, apply_extractors
from shmlib.evaluation.scores import Score, balanced_score
from shmlib.monitoring.compensation import TemperatureCompensatedEstimator
from shmlib.monitoring.detector import ModalDetector
from shmlib.monitoring.novelty import FrequencyNovelty, NeighbourNovelty
from shmlib.parallel import map_parallel

_MAX_TRAINING_FILES = 1000  # the saved model holds their features
_TEMPERATURE_MARGIN = 1  # kelvin, by which a temperature may lie outside the training range
# Changes are injected into as many files as hold this many values, within the two bounds.
_MAX_INJECTED_VALUES = 2**24
_INJECTED_FILE_BOUNDS = 10, 40
_FREQUENCY_DROPS = [0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16]  # relative
_GAIN_INCREASES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]  # relative
_SHIFTED_BANDWIDTH = 0.8  # of the spectrum; the largest drop empties all above 0.84


def lower_frequencies(x: FloatArray, drop: float) -> FloatArray:
    """Return the (n_samples, n_channels) record `x` with its frequencies scaled by 1 - `drop`."""
    stretched = signal.resample(x, round(len(x) / (1 - drop)))[: len(x)]
    spectrum = fft.rfft(stretched, axis=0)
    # Stretching empties the top of the spectrum, and the detector would flag that artefact.
    cutoff = int(_SHIFTED_BANDWIDTH * len(spectrum))
    spectrum[cutoff:] = fft.rfft(x, axis=0)[cutoff:]
    return fft.irfft(spectrum, len(x), axis=0)


@dataclass(frozen=True)
class Detection:
    """Novelty detection on every kind of `features`, under one joint `false_alarm_rate`."""

    dataset: Dataset
    features: dict[str, Features]
    false_alarm_rate: float

    def fit_detectors(self) -> list[NoveltyEnsemble]:
        """Fit a detector to all the files and, for records, a second one to their first halves."""
        files, source = self.dataset.files, self.dataset.source
        detector = self._fit_fold(-1, np.arange(len(files)))
        if isinstance(source, ImageLoader):
            return [detector]
        length = source.min_length // 2
        rows = _subsample_evenly(np.arange(len(files)), _MAX_TRAINING_FILES)
        # The job must not refer to `self`, or each process would get a copy of all the features.
        load_file = self.dataset.make_loader()
        extractors = [features.extractors[-1] for features in self.features.values()]
        arrays = apply_extractors(extractors, lambda p: load_file(p)[:length], files.path[rows])
        halves = dict(zip(self.features, arrays, strict=True))
        if "modes" in halves and self.dataset.has_temperature:
            halves["modes"] = append_temperature(halves["modes"], files.temperature[rows])
        return [detector, self._fit_ensemble(-1, rows, halves, length)]

    def cross_validate(self) -> tuple[Score, pd.Series | None]:
        """Evaluate the detector on the held-out files of each fold.

        Returns
        -------
        false_alarms : Score
            The fraction of those files that are flagged.
        detection_rates : Series or None
            The fraction flagged after an injected change, by its kind and size. None for images.
        """
        dataset, folds = self.dataset, self.dataset.folds
        fold_by_row = {
            row: fold
            for fold, (_, test) in enumerate(folds)
            for row in self._drop_short_files(test)
        }
        rows = np.array(sorted(fold_by_row))
        kinds = [kind for kind, _ in self._build_views(self.false_alarm_rate)]

        def is_flagged(row: int) -> bool:
            fold = fold_by_row[row]
            scores = [
                view.model.novelty(self.features[kind].by_fold[fold][[row]])[0]
                for kind, view in zip(kinds, detectors[fold].views, strict=True)
            ]
            return detectors[fold].exceeds_limit(np.array(scores), self._get_temperature(row))

        with parallel_config(n_jobs=dataset.settings.n_jobs):
            detectors = map_parallel(lambda k: self._fit_fold(k, folds[k][0]), range(len(folds)))
            flags = map_parallel(is_flagged, rows)
            false_alarms = balanced_score(np.ones(len(rows)), flags, dataset.groups[rows])
            if isinstance(dataset.source, ImageLoader):
                return false_alarms, None
            file_size = dataset.files.length.median() * len(dataset.source.channels)
            file_count = int(np.clip(_MAX_INJECTED_VALUES // file_size, *_INJECTED_FILE_BOUNDS))
            detections = map_parallel(
                lambda row: self._inject_changes(row, detectors[fold_by_row[row]]),
                _subsample_evenly(rows, file_count),
            )
        return false_alarms, pd.DataFrame(detections).mean()

    def _inject_changes(self, row: int, detector: NoveltyEnsemble) -> pd.Series:
        """Return whether `detector` flags the file `row`, by kind and size of change."""
        x = self.dataset.make_loader()(self.dataset.files.path[row])

        def is_novel(changed: FloatArray) -> bool:
            return detector.is_novel(Sample(changed, self._get_temperature(row)))

        flags = {}
        for drop in _FREQUENCY_DROPS:
            flags["every frequency falls", drop] = is_novel(lower_frequencies(x, drop))
        channel_mask = np.arange(x.shape[1]) == row % x.shape[1]
        for gain in _GAIN_INCREASES:
            flags["one channel grows", gain] = is_novel(x * (1 + gain * channel_mask))
        return pd.Series(flags)

    def _get_temperature(self, row: int) -> float:
        return self.dataset.files.temperature[row] if self.dataset.has_temperature else np.nan

    def _drop_short_files(self, rows: Array) -> Array:
        """Drop the short records, whose noisier features would raise the limit for all."""
        files, source = self.dataset.files, self.dataset.source
        if isinstance(source, ImageLoader):
            return rows
        return rows[files.length.to_numpy()[rows] >= MIN_LENGTH_FRACTION * source.min_length]

    def _fit_fold(self, fold: int, train: Array) -> NoveltyEnsemble:
        """Fit to the full-length files of `train`, or to all if they are under half of it."""
        full_length = self._drop_short_files(train)
        rows = full_length if 2 * len(full_length) >= len(train) else train
        rows = _subsample_evenly(rows, _MAX_TRAINING_FILES)
        arrays = {kind: features.by_fold[fold][rows] for kind, features in self.features.items()}
        return self._fit_ensemble(fold, rows, arrays, getattr(self.dataset.source, "min_length", 0))

    def _fit_ensemble(
        self, fold: int, rows: Array, arrays: dict[str, FloatArray], length: int
    ) -> NoveltyEnsemble:
        """Fit every view to `arrays`, the features of the files `rows` at `length` samples."""
        # With n calibration scores, the lowest attainable false alarm rate is 1 / (n + 1).
        rate = max(self.false_alarm_rate, 1 / (len(rows) + 1))
        groups = self.dataset.groups[rows] if len(set(self.dataset.groups[rows])) > 1 else rows
        views = []
        for kind, model in self._build_views(rate):
            model.fit(arrays[kind], groups=groups)
            views.append(FeatureModel(self.features[kind].extractors[fold], model))
        temperature_range = None
        if any(view.needs_temperature for view in views):
            low, high = self.dataset.files.temperature[rows].agg(["min", "max"])
            temperature_range = [low - _TEMPERATURE_MARGIN, high + _TEMPERATURE_MARGIN]
        calibration_scores = np.transpose([view.model.held_out_scores_ for view in views])
        return NoveltyEnsemble(length, views, calibration_scores, rate, temperature_range)

    def _build_views(self, rate: float) -> list[tuple[str, Any]]:
        """Return each kind of features with an unfitted model of it. The modes get two."""
        views = [(kind, NeighbourNovelty()) for kind in self.features if kind != "modes"]
        if "modes" not in self.features:
            return views
        models: list[Any] = [NeighbourNovelty(), FrequencyNovelty()]
        if self.dataset.is_single_label:
            models[0] = ModalDetector(None, rate, self.dataset.settings.in_line)
        if self.dataset.has_temperature:
            models = [TemperatureCompensatedEstimator(model) for model in models]
        return views + [("modes", model) for model in models]


def _subsample_evenly(rows: Array, max_count: int) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), max_count)).round().astype(int)]
