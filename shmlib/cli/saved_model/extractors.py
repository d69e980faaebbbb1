"""Feature extractors: from one loaded file to an array of fixed shape, without its label.

Each imports its algorithms when called, so that `predict` loads only what its model uses.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shmlib.arrays import Array, FloatArray

_MAX_TILE_SIDE = 1024  # pixels; downscaling an image instead would erase a hairline crack
# Saved models depend on the following values, so a change needs a new format version.
_BAND_COUNT = 100
_POINTS_PER_BAND = 8
_MAX_SEGMENT_LENGTH = 16_384  # samples, for Welch's method
_BIN_OFFSET = 20  # the bands' spacing changes from linear to geometric near this FFT bin
_WINDOW_COUNT = 16
_WINDOW_SECONDS = 2  # as in the bridge damage paper
_MIN_WINDOW_LENGTH = 64  # samples


@dataclass(frozen=True)
class SpectrumExtractor:
    """The (n_channels, 100) log power spectral density, in bands that widen with frequency.

    Attributes
    ----------
    fs : float
        The sampling rate in Hz.
    min_length : int
        The common record length in samples, which sets the frequency resolution.
    """

    fs: float
    min_length: int

    @property
    def segment_length(self) -> int:
        """The Welch segment's length: a power of two, at most a quarter of `min_length`."""
        return min(2 ** int(np.log2(self.min_length / 4)), _MAX_SEGMENT_LENGTH)

    @property
    def frequencies(self) -> FloatArray:
        """The (n_bands, n_points) frequencies in Hz, from bin 2 to the last below Nyquist."""
        # Low bands are about a bin wide, and high ones a fixed fraction of their frequency.
        first, last = 2 + _BIN_OFFSET, self.segment_length / 2 - 1 + _BIN_OFFSET
        bins = np.geomspace(first, last, _BAND_COUNT * _POINTS_PER_BAND) - _BIN_OFFSET
        return (self.fs / self.segment_length * bins).reshape(_BAND_COUNT, _POINTS_PER_BAND)

    def __call__(self, x: FloatArray) -> FloatArray:
        from shmlib.signal.spectra import log_psd

        density = log_psd(x, self.fs, self.frequencies.ravel(), self.segment_length)
        return density.reshape(-1, _BAND_COUNT, _POINTS_PER_BAND).mean(axis=2)


@dataclass(frozen=True)
class SpectralShapeExtractor(SpectrumExtractor):
    """The spectra of all channels in one row, normalised so that RMS amplitude has no effect."""

    def __call__(self, x: FloatArray) -> FloatArray:
        return self.normalise_bands(super().__call__(x))

    def normalise_bands(self, bands: FloatArray) -> FloatArray:
        """Subtract the median from the log spectra `bands`, and flatten them."""
        return (bands - np.median(bands)).ravel()


@dataclass(frozen=True)
class PeakExtractor:
    """The (16, 2 * n_channels) two largest FFT bins of evenly spaced, denoised windows."""

    fs: float
    min_length: int

    def __call__(self, x: FloatArray) -> FloatArray:
        from shmlib.signal.denoising import wavelet_denoise
        from shmlib.signal.peaks import sliding_peaks

        window = int(np.clip(_WINDOW_SECONDS * self.fs, _MIN_WINDOW_LENGTH, self.min_length // 2))
        starts = np.linspace(0, len(x) - window, _WINDOW_COUNT).astype(int)
        if len(x) > _WINDOW_COUNT * window:  # denoise only the samples that are used
            x = np.vstack([x[start : start + window] for start in starts])
            starts = window * np.arange(_WINDOW_COUNT)
        denoised = wavelet_denoise(x)
        windows = np.vstack([denoised[start : start + window] for start in starts])
        return sliding_peaks(windows, self.fs, window, step=window).reshape(_WINDOW_COUNT, -1)


@dataclass(frozen=True, eq=False)
class ModalExtractor:
    """The (n_modes, 1 + n_channels) natural frequencies and mode shapes, in fitted `bands`."""

    bands: Any

    def __eq__(self, other: object) -> bool:
        """Compare by value, since each `FeatureModel` of a loaded model has a separate copy."""
        return isinstance(other, ModalExtractor) and all(
            map(np.array_equal, vars(self.bands).values(), vars(other.bands).values(), strict=True)
        )

    def __call__(self, x: FloatArray) -> FloatArray:
        from shmlib.modal.tracking import track_modes

        return np.column_stack(track_modes(x, self.bands))


@dataclass(frozen=True)
class SurfaceExtractor:
    """Dark paths, tone and roughness. For a large image, the maximum of each over its tiles."""

    def __call__(self, image: Array) -> FloatArray:
        from shmlib.imaging.surface import describe_surface

        row_count, column_count = (-(-side // _MAX_TILE_SIDE) for side in image.shape)
        strips = np.array_split(image, row_count)
        tiles = [tile for strip in strips for tile in np.array_split(strip, column_count, axis=1)]
        return np.array([list(describe_surface(tile).values()) for tile in tiles]).max(axis=0)


@dataclass(frozen=True)
class TextureExtractor:
    """The underwater paper's eight GLCM features, after its preprocessing."""

    def __call__(self, image: Array) -> FloatArray:
        from shmlib.imaging.glcm import FEATURES, PAPER_FEATURES, glcm_features
        from shmlib.imaging.preprocessing import preprocess_image

        row = glcm_features(preprocess_image(image)).to_numpy()[0]
        return row[[FEATURES.index(name) for name in PAPER_FEATURES]]


def append_temperature(modal: FloatArray, temperatures: Any) -> FloatArray:
    """Append each file's temperature as a column to (n_files, n_modes, n_columns) features."""
    column = np.broadcast_to(np.asarray(temperatures, float)[:, None], modal.shape[:2])
    return np.dstack([modal, column])
