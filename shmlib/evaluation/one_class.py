"""One-class detectors in an audit: fitted to healthy samples alone, and scored as classifiers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import _safe_indexing

from shmlib.arrays import Array

_HEALTHY_NAMES = {
    *["healthy", "undamaged", "intact", "uncracked", "sound", "pristine"],
    *["normal", "baseline", "reference", "before"],
}


class OneClassClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of 0 (healthy) and 1 (damaged), whose `detector` sees only the healthy rows."""

    def __init__(self, detector: Any) -> None:
        self.detector = detector

    def fit(self, X: Any, y: Array) -> Self:
        """Fit a clone of `detector` to the rows of `X` where `y` is 0."""
        self.detector_ = clone(self.detector)
        self.detector_.fit(_safe_indexing(X, np.flatnonzero(y == 0)))
        return self

    def predict(self, X: Any) -> Array:
        """Return 1 where the detector gives -1 or True, and 0 where it gives 1 or False."""
        predicted = np.ravel(self.detector_.predict(X))
        if predicted.dtype == bool:
            return predicted.astype(int)
        if not (is_valid := np.isin(predicted, [-1, 1])).all():
            raise ValueError(
                "A detector must predict 1 for healthy and -1 for novel, or else False and True; "
                f"got {predicted[~is_valid][0].item()!r}."
            )
        return (predicted == -1).astype(int)


def encode_damage(labels: Array, healthy: Any) -> Array:
    """Return 0 where `labels` is `healthy`, and 1 elsewhere. If it is None, infer it or raise."""
    names = np.unique(labels).tolist()
    if healthy is None:
        if set(names) == {-1, 1}:
            matches = [1]
        else:
            matches = [name for name in names if name == 0 or str(name).lower() in _HEALTHY_NAMES]
    else:
        matches = [name for name in names if name == healthy]
    if len(matches) != 1:
        raise ValueError(
            f"A detector learns one label, so healthy must be one of {names}; got {healthy!r}."
        )
    return (labels != matches[0]).astype(int)
