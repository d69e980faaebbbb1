"""The model that a study saves, and its prediction for a new file."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shmlib.arrays import Array, FloatArray
from shmlib.cli.saved_model.extractors import (
    ModalExtractor,
    SpectralShapeExtractor,
    SpectrumExtractor,
    append_temperature,
)
from shmlib.cli.saved_model.loaders import ImageLoader, SignalLoader
from shmlib.monitoring.novelty import exceeds_conformal_limit

UNKNOWN = "unknown"  # the label of a file that matches none of the training labels
MIN_LENGTH_FRACTION = 0.9  # of a detector's length, from which a record counts as full-length


@dataclass(frozen=True)
class FeatureModel:
    """An extractor, and the model that was fitted to its features."""

    extractor: Any
    model: Any

    @property
    def needs_temperature(self) -> bool:
        """Whether the model compensates for temperature."""
        return isinstance(self.extractor, ModalExtractor) and hasattr(self.model, "correction_")


class Sample:
    """One loaded file, which caches its features so that a shared extractor runs once.

    Parameters
    ----------
    content : ndarray
        A record of shape (n_samples, n_channels), or an image.
    temperature : float
        In °C, or NaN if it is unknown.
    """

    def __init__(self, content: Array, temperature: float = np.nan) -> None:
        self.content, self.temperature = content, temperature
        self._cache: list[tuple[Any, FloatArray]] = []

    def get_model_input(self, model: FeatureModel) -> FloatArray:
        """Return the input of `model`, as a batch of one."""
        batch = self.apply_extractor(model.extractor).astype(np.float32)[None]
        return append_temperature(batch, [self.temperature]) if model.needs_temperature else batch

    def apply_extractor(self, extractor: Any) -> FloatArray:
        """Return the features of `extractor`, from the cache if an equal extractor has run."""
        for cached_extractor, values in self._cache:
            if cached_extractor == extractor:
                return values
        if isinstance(extractor, SpectralShapeExtractor):
            bands = self.apply_extractor(SpectrumExtractor(extractor.fs, extractor.min_length))
            values = extractor.normalise_bands(bands)
        else:
            values = extractor(self.content)
        self._cache.append((extractor, values))
        return values


@dataclass(frozen=True)
class NoveltyEnsemble:
    """Novelty models of several kinds of features (views), under one conformal limit.

    Attributes
    ----------
    length : int
        The length of the training records in samples, or 0 for images.
    views : list of FeatureModel
        Each model has a method `novelty`.
    calibration_scores : ndarray of shape (n_files, n_views)
        The novelty of each training file, computed without its group.
    false_alarm_rate : float
        The probability that a file like the training files exceeds the limit.
    temperature_range : list of float or None
        The range in training, in °C, if any view compensates for temperature.
    """

    length: int
    views: list[FeatureModel]
    calibration_scores: FloatArray
    false_alarm_rate: float
    temperature_range: list[float] | None

    def is_novel(self, sample: Sample) -> bool:
        """Return whether `sample` is unlike the training files."""
        scores = [view.model.novelty(sample.get_model_input(view))[0] for view in self.views]
        return self.exceeds_limit(np.array(scores), sample.temperature)

    def exceeds_limit(self, scores: FloatArray, temperature: float) -> bool:
        """Return whether a file's `scores`, one per view, jointly exceed the limit."""
        is_used, bounds = np.ones(len(self.views), bool), self.temperature_range
        if bounds and not bounds[0] <= temperature <= bounds[1]:
            # An uncompensated view would mistake the new environmental conditions for damage.
            is_used = np.array([view.needs_temperature for view in self.views])
        return exceeds_conformal_limit(
            scores[is_used], self.calibration_scores[:, is_used], self.false_alarm_rate
        )


@dataclass(frozen=True)
class StudyModel:
    """A classifier and novelty detectors, for one kind of file.

    Attributes
    ----------
    source : SignalLoader or ImageLoader
    method : str
        The classifier's method, or "novelty" for a single label.
    labels : list of str
    classifier : FeatureModel or None
        None for a single label.
    detectors : list of NoveltyEnsemble
        One for full-length files and, for records, one for half-length ones, which are noisier.
    supported : bool
        Whether the study showed that the model is better than chance.
    """

    source: SignalLoader | ImageLoader
    method: str
    labels: list[str]
    classifier: FeatureModel | None
    detectors: list[NoveltyEnsemble]
    supported: bool

    @property
    def needs_temperature(self) -> bool:
        """Whether any part of the model compensates for temperature."""
        parts = [self.classifier, *self.detectors[0].views]
        return any(part.needs_temperature for part in parts if part)

    def predict_sample(self, sample: Sample) -> dict[str, Any]:
        """Return the `label` of `sample`, its probability (`confidence`), and `novel`."""
        full, half = self.detectors[0], self.detectors[-1]
        if len(sample.content) >= MIN_LENGTH_FRACTION * full.length or half is full:
            novel = full.is_novel(sample)
        else:
            novel = half.is_novel(Sample(sample.content[: half.length], sample.temperature))
        if self.classifier is None:
            label = UNKNOWN if novel else self.labels[0]
            return {"label": label, "confidence": np.nan, "novel": novel}
        probabilities = self.classifier.model.predict_proba(
            sample.get_model_input(self.classifier)
        )[0]
        label = self.labels[probabilities.argmax()]
        return {"label": label, "confidence": probabilities.max(), "novel": novel}
