"""Precision, recall and F1 of crack masks, with a tolerance for imprecise ground truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shmlib.arrays import Array, FloatArray
from shmlib.imaging.cracks.morphology import dilate_mask

TOLERANCE = 2  # pixels between a predicted and a true pixel that still match
_BOOTSTRAP_RESAMPLES = 2000
_MIN_BOOTSTRAP_GROUPS = 5


def count_matches(predicted: Array, truth: Array) -> Array:
    """Count the pixels of two boolean masks that lie within `TOLERANCE` of the other mask.

    Returns
    -------
    counts : ndarray of int, shape (4,)
        The numbers of matched predicted, all predicted, matched true and all true pixels.
    """
    correct = predicted & dilate_mask(truth, TOLERANCE)
    recalled = truth & dilate_mask(predicted, TOLERANCE)
    return np.array([np.count_nonzero(mask) for mask in (correct, predicted, recalled, truth)])


def compute_pooled_scores(counts: ArrayLike) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute scores over the pooled pixels of several images.

    Parameters
    ----------
    counts : array-like of shape (..., n_images, 4)
        From `count_matches`.

    Returns
    -------
    f1, precision, recall : ndarray of shape (...)
        0 where a denominator is 0.
    """
    correct, predicted, recalled, true = np.moveaxis(np.asarray(counts).sum(axis=-2), -1, 0)
    precision, recall = correct / np.maximum(predicted, 1), recalled / np.maximum(true, 1)
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12), precision, recall


def score_masks(
    predicted: Sequence[Array], truth: Sequence[Array], groups: ArrayLike | None = None
) -> dict[str, float]:
    """Score predicted masks against the ground truth, pooled over all pixels.

    Parameters
    ----------
    predicted, truth : sequence of ndarray of bool
        One mask per photograph.
    groups : array-like of shape (n_images,), optional
        The unit of resampling. By default it is the photograph.

    Returns
    -------
    scores : dict
        "F1", "precision" and "recall". "F1 low" and "F1 high" bound a 95% bootstrap confidence
        interval, and are NaN with fewer than five groups.
    """
    table = pd.DataFrame([count_matches(*pair) for pair in zip(predicted, truth, strict=True)])
    counts = table.groupby(table.index if groups is None else np.asarray(groups)).sum().to_numpy()
    low = high = np.nan
    if len(counts) >= _MIN_BOOTSTRAP_GROUPS:
        rng = np.random.default_rng(0)
        resamples = counts[rng.integers(len(counts), size=(_BOOTSTRAP_RESAMPLES, len(counts)))]
        low, high = np.quantile(compute_pooled_scores(resamples)[0], [0.025, 0.975])
    f1, precision, recall = map(float, compute_pooled_scores(counts))
    return {"F1": f1, "F1 low": low, "F1 high": high, "precision": precision, "recall": recall}
