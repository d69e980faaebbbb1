"""Crack segmentation by a ridge filter: the classical baseline for the U-Net."""

from collections.abc import Sequence

import numpy as np
from skimage.filters import sato

from shmlib.arrays import Array, FloatArray
from shmlib.imaging.cracks.scoring import compute_pooled_scores, count_matches

_SIGMAS = (1, 2, 3)  # pixels
_CANDIDATE_QUANTILES = 1 - np.geomspace(5e-4, 0.1, 12)  # mark from 0.05% to 10% of the pixels


def compute_ridge_response(grey: Array) -> FloatArray:
    """Apply Sato's multiscale filter for dark lines to `grey`, and divide by its median response.

    References
    ----------
    Sato et al. (1998). Three-dimensional multi-scale line filter for segmentation and
    visualization of curvilinear structures in medical images. Medical Image Analysis 2(2), 143-168.
    """
    response = sato(grey.astype(np.float32), _SIGMAS)
    return response / (np.median(response) + 1e-9)


def compute_ridge_masks(images: Sequence[Array], threshold: float) -> list[Array]:
    """Return a mask of where each greyscale image's ridge response exceeds `threshold`."""
    return [compute_ridge_response(image) > threshold for image in images]


def select_ridge_threshold(images: Sequence[Array], truths: Sequence[Array]) -> float:
    """Select the threshold of `compute_ridge_masks` with the best pooled F1.

    Parameters
    ----------
    images : sequence of ndarray
        Greyscale training images of equal shape.
    truths : sequence of ndarray of bool
        Their ground-truth masks.

    Returns
    -------
    threshold : float
    """
    responses = [compute_ridge_response(image) for image in images]
    thresholds = np.quantile([response[::4, ::4] for response in responses], _CANDIDATE_QUANTILES)
    counts = [
        [count_matches(response > threshold, truth) for threshold in thresholds]
        for response, truth in zip(responses, truths, strict=True)
    ]
    return float(thresholds[compute_pooled_scores(np.swapaxes(counts, 0, 1))[0].argmax()])
