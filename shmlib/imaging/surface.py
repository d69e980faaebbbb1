"""Features of a concrete surface: its dark paths, its dark patches and its texture.

The stages are `compute_log_brightness`, `compute_whitened_darkness`, `compute_line_evidence`,
`compute_directional_scores` and `compute_path_scores`. Their constants are empirical. The small
terms that are added before a division or a logarithm keep a constant image's features finite.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft, ndimage

from shmlib.arrays import Array, FloatArray
from shmlib.imaging.cracks.paths import compute_path_scores, compute_segment_scores
from shmlib.imaging.preprocessing import as_grey, iter_images
from shmlib.parallel import map_parallel

# (segment penalty, turn penalty): low penalties find long faint paths, high ones short strong ones.
PATH_PENALTIES = {"faint": (0.8, 0.8), "clear": (1.3, 0.6), "strong": (2.0, 0.5)}
# (Gaussian sigma in pixels, subsampling step) for hairline, ordinary and wide cracks.
_SCALES = {"fine": (0.77, 1), "medium": (1.4, 1), "coarse": (1.75, 2)}
_PADDING = 16  # pixels reflected at each edge, so that the FFT filters do not wrap around
_MIN_SIDE = 2 * _PADDING
_BLACK_OFFSET = np.float32(10)  # grey levels; limits the logarithm's gain on noise in dark areas
_SPECTRUM_WINDOW = 15  # FFT bins over which the power spectrum is smoothed
_ROUGHNESS_WINDOW = 25  # pixels
_EVIDENCE_GAIN = 1.6  # gives Gaussian noise about unit variance: its mean |x| is 0.8, counted twice
_EVIDENCE_RANGE = (-1, 5)  # clipped to this, so that one deep pore does not make a path
_NARROW_WINDOW = (1, 9)  # pixels along and across a path
_PATCH_SIZES, _PATCH_WINDOW = (2, 4, 16), 7  # in pixels, and in patches


def compute_surface_features(images: Any) -> pd.DataFrame:
    """Compute the surface features of images, in parallel.

    Parameters
    ----------
    images : image or iterable of images
        See `as_grey`. Each side must have at least 32 pixels.

    Returns
    -------
    features : DataFrame
        One row per image, with the keys of `describe_surface` as columns.
    """
    return pd.DataFrame(map_parallel(describe_surface, iter_images(images)))


def describe_surface(image: Any) -> dict[str, float]:
    """Compute the surface features of one image.

    Returns
    -------
    features : dict of str to float
        The intensity statistics, and then the moments and best path scores at each scale.
    """
    brightness = compute_log_brightness(image)
    features = _compute_intensity_features(brightness)
    for scale, darkness in zip(_SCALES, compute_whitened_darkness(brightness), strict=True):
        evidence, roughness = compute_line_evidence(darkness)
        squared, mean_roughness = evidence * evidence, roughness.mean()
        features[f"{scale} roughness"] = np.log(mean_roughness + 1e-6)
        features[f"{scale} patchiness"] = np.log(roughness.std() / (mean_roughness + 1e-9) + 0.01)
        features[f"{scale} skew"] = np.cbrt(np.mean(squared * evidence))
        features[f"{scale} kurtosis"] = np.log(np.mean(squared * squared) + 0.01)
        features |= _compute_path_features(scale, evidence)
        if scale == "fine":
            features |= _compute_path_features("narrow", evidence, narrow=True)
    return {name: float(value) for name, value in features.items()}


def compute_log_brightness(image: Any) -> FloatArray:
    """Take the logarithm of the grey levels, in which a shadow is an offset at any exposure.

    Parameters
    ----------
    image : ndarray or PIL.Image.Image
        See `as_grey`.

    Returns
    -------
    brightness : ndarray of float32, shape (height, width)

    Raises
    ------
    ValueError
        If a side has fewer than 32 pixels.
    """
    grey = as_grey(image)
    if min(grey.shape) < _MIN_SIDE:
        raise ValueError(f"An image of {grey.shape} pixels is too small: sides need {_MIN_SIDE}.")
    return np.log(grey + _BLACK_OFFSET)


def compute_whitened_darkness(brightness: FloatArray) -> Iterator[FloatArray]:
    """Whiten the surface's texture, and yield the negated result at three scales.

    Dividing the spectrum by its smoothed amplitude turns any stationary texture into white noise.
    In white noise, the sum along a line is the matched filter for that line.

    Parameters
    ----------
    brightness : ndarray of shape (height, width)
        From `compute_log_brightness`.

    Yields
    ------
    darkness : ndarray
        The fine, medium and coarse scales. The coarse one has half the resolution.
    """
    padded = np.pad(brightness - brightness.mean(), _PADDING, "reflect")
    spectrum = fft.rfft2(padded)
    squared_wavenumber, responses = _build_gaussian_filters(*padded.shape)
    # The spectrum falls steeply, so remove its slope for the smoothing and restore it afterwards.
    tilt = squared_wavenumber + 0.01
    flattened = np.abs(spectrum) ** 2 * tilt
    power = ndimage.uniform_filter(flattened, _SPECTRUM_WINDOW, mode=("wrap", "mirror")) / tilt
    whitened = spectrum / np.sqrt(np.maximum(power + np.median(power[::2, ::2]) / 2, 1e-6))
    for response, (_, step) in zip(responses, _SCALES.values(), strict=True):
        # Invert one axis at a time, so that only the retained rows need the second transform.
        rows = fft.ifft(whitened * response, axis=0, overwrite_x=True)[_PADDING:-_PADDING:step]
        yield -fft.irfft(rows, padded.shape[1])[:, _PADDING:-_PADDING:step]


@lru_cache(maxsize=2)
def _build_gaussian_filters(height: int, width: int) -> tuple[FloatArray, list[FloatArray]]:
    """Return each FFT bin's squared wavenumber, and the frequency response of each scale."""
    rows, columns = fft.fftfreq(height)[:, None], fft.rfftfreq(width)
    squared_wavenumber = (4 * np.pi**2 * (rows**2 + columns**2)).astype(np.float32)
    responses = [np.exp(-squared_wavenumber * sigma**2 / 2) for sigma, _ in _SCALES.values()]
    return squared_wavenumber, responses


def compute_line_evidence(darkness: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Normalise the darkness by the local roughness.

    Parameters
    ----------
    darkness : ndarray of shape (height, width)
        One scale from `compute_whitened_darkness`.

    Returns
    -------
    evidence : ndarray of shape (height, width)
        About a z-score, relative to the mean of the local and the global roughness.
    roughness : ndarray of shape (height, width)
        The local mean absolute darkness.
    """
    roughness = _compute_local_mean(np.abs(darkness), _ROUGHNESS_WINDOW)
    return _EVIDENCE_GAIN * darkness / (roughness + roughness.mean() + 1e-9), roughness


def compute_directional_scores(evidence: FloatArray, narrow: bool = False) -> list[FloatArray]:
    """Score the segments of vertical and of horizontal paths.

    Parameters
    ----------
    evidence : ndarray of shape (height, width)
        From `compute_line_evidence`.
    narrow : bool
        Whether to subtract the mean across the path first, which suppresses wide bands.

    Returns
    -------
    scores : list of two ndarrays
        `compute_segment_scores` of the clipped evidence and of its transpose.
    """
    clipped = np.clip(evidence, *_EVIDENCE_RANGE)
    views = [clipped, np.ascontiguousarray(clipped.T)]
    if narrow:
        views = [view - _compute_local_mean(view, _NARROW_WINDOW) for view in views]
    return [compute_segment_scores(view) for view in views]


def _compute_path_features(prefix: str, evidence: FloatArray, narrow: bool = False) -> dict:
    """Score the best path, and the best perpendicular one, which estimates the chance level."""
    orientations = compute_directional_scores(evidence, narrow)
    features: dict[str, float] = {}
    for name, penalties in PATH_PENALTIES.items():
        totals = [compute_path_scores(segments, *penalties).max() for segments in orientations]
        cross, best = np.log1p(sorted(totals))
        features |= {f"{prefix} {name} path": best, f"{prefix} {name} cross path": cross}
    return features


def _compute_intensity_features(brightness: FloatArray) -> dict[str, Any]:
    """Measure the exposure, the mean gradient, and the contrast of patches of three sizes."""
    features = {"brightness": brightness.mean(), "spread": np.log(brightness.std() + 1e-3)}
    gradients = [np.abs(np.diff(brightness, axis=axis)).mean() + 1e-4 for axis in (0, 1)]
    features["grain"] = np.log(sum(gradients))
    features["grain direction"] = abs(np.log(gradients[0] / gradients[1]))
    for size in _PATCH_SIZES:
        patches = _average_blocks(brightness, size)
        detail = patches - _compute_local_mean(patches, _PATCH_WINDOW)
        features[f"contrast {size}"] = np.log(np.abs(detail).mean() + 1e-4)
        features[f"darkest {size}"] = np.log(1e-3 + max(-float(detail.min()), 0))
    return features


def _compute_local_mean(image: Array, window: int | tuple[int, int]) -> Array:
    """Apply a box filter in double precision, so that the result is rounded only once."""
    return ndimage.uniform_filter(image, window, output=np.float64).astype(image.dtype)


def _average_blocks(image: Array, size: int) -> Array:
    """Downsample to the means of `size` × `size` blocks, dropping incomplete ones."""
    height, width = np.array(image.shape) // size
    bands = image[: height * size, : width * size].reshape(height, size, -1).mean(axis=1)
    return np.mean([bands[:, column::size] for column in range(size)], axis=0)
