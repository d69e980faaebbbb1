"""Procedural noise, random paths and their rasterisation, for rendering surfaces and cracks.

Lengths are in pixels. A `scale` may be a ``(low, high)`` range, which is sampled log-uniformly.
"""

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from shmlib.arrays import Array, FloatArray

type Range = tuple[float, float]
_POINT_SPACING = 0.25  # between consecutive points of a path
_LACUNARITY = 2.1  # ratio of the scales of octaves; not 2, so that their grids do not align
_MAX_OCTAVES = 5


def sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    """Sample a value between `low` and `high` whose logarithm is uniformly distributed."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sample_scale(rng: Generator, scale: float | Range) -> float:
    return sample_log_uniform(rng, *scale) if isinstance(scale, tuple) else scale


def shift_randomly(rng: Generator, field: FloatArray, max_shift: int) -> FloatArray:
    """Shift a 2-D `field` circularly by up to `max_shift` pixels along each axis."""
    return np.roll(field, rng.integers(-max_shift, max_shift + 1, 2), (0, 1))


def generate_value_noise(
    rng: Generator, size: int, scale: float | Range, vertical_scale: Range | None = None
) -> FloatArray:
    """Generate Gaussian noise on a coarse grid, and interpolate it bicubically.

    Parameters
    ----------
    rng : Generator
    size : int
    scale : float or (float, float)
        The spacing of the grid.
    vertical_scale : (float, float), optional
        The range of its vertical spacing, if that differs.

    Returns
    -------
    noise : ndarray of float32, shape (size, size)
        Of about unit variance.
    """
    scale = _sample_scale(rng, scale)
    rows, columns = size / max(_sample_scale(rng, vertical_scale or scale), 1), size / max(scale, 1)
    grid = Image.fromarray(rng.standard_normal((int(rows) + 3, int(columns) + 3), np.float32))
    noise = grid.resize((size, size), Image.Resampling.BICUBIC, (1, 1, 1 + columns, 1 + rows))
    return 1.2 * np.asarray(noise)  # restores the variance that interpolation removes


def generate_fractal_noise(
    rng: Generator, size: int, scale: float | Range, persistence: float | Range = 0.5
) -> FloatArray:
    """Sum up to five octaves of value noise.

    Parameters
    ----------
    rng : Generator
    size : int
    scale : float or (float, float)
        The scale of the coarsest octave.
    persistence : float or (float, float)
        The amplitude of each octave relative to the previous one. A range is sampled uniformly.

    Returns
    -------
    noise : ndarray of shape (size, size)
        Of about unit variance.
    """
    scale = _sample_scale(rng, scale)
    ratio = rng.uniform(*persistence) if isinstance(persistence, tuple) else persistence
    octave_count = int(np.clip(np.log2(scale), 0, _MAX_OCTAVES - 1)) + 1
    weights = ratio ** np.arange(octave_count, dtype=np.float32)
    octaves = [generate_value_noise(rng, size, scale / _LACUNARITY**k) for k in range(octave_count)]
    return np.sum(weights[:, None, None] * octaves, axis=0) / np.linalg.norm(weights)


def generate_anisotropic_noise(rng: Generator, size: int, scale: Range) -> FloatArray:
    """Generate fractal noise stretched in a random direction, as by a trowel, a broom or water."""
    sampled_scale, stretch = _sample_scale(rng, scale), sample_log_uniform(rng, 1.3, 5)
    angle = rng.uniform(0, np.pi) * (rng.random() < 0.7)
    side = int(1.42 * size) + 2  # covers the diagonal, at any rotation
    matrix = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    matrix[1] /= stretch
    affine = np.c_[matrix, side / 2 - matrix.sum(axis=1) * size / 2].ravel().tolist()
    field = Image.fromarray(generate_fractal_noise(rng, side, sampled_scale, (0.4, 0.8)))
    field = field.transform((size, size), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
    return np.asarray(field) + rng.uniform(0, 0.35) * generate_fractal_noise(rng, size, (2, 6))


def generate_path_noise(rng: Generator, count: int, scale: float | Range) -> FloatArray:
    """Generate piecewise linear noise for `count` points of a path, with knots `scale` apart."""
    scale = _sample_scale(rng, scale)
    knots = np.cumsum(rng.uniform(0.3, 1.7, int(2 * count * _POINT_SPACING / scale) + 4)) * scale
    positions = np.arange(count) * _POINT_SPACING + knots[0]
    return np.interp(positions, knots, rng.normal(size=len(knots)))


def generate_path(
    rng: Generator,
    midpoint: FloatArray,
    angle: float,
    length: float,
    waviness: float,
    jaggedness: float,
    zoom: float = 1,
) -> FloatArray:
    """Generate a curve whose heading fluctuates randomly.

    Parameters
    ----------
    rng : Generator
    midpoint : ndarray of shape (2,)
        The row and column of the middle point.
    angle : float
        The mean heading in radians, from the direction of increasing columns.
    length : float
        The arc length.
    waviness, jaggedness : float
        The amplitudes of the heading's long-wavelength and short-wavelength noise, in radians.
    zoom : float
        Multiplies the short wavelengths, as a closer photograph does.

    Returns
    -------
    points : ndarray of shape (n_points, 2)
        Rows and columns, a quarter of a pixel apart.
    """
    count = max(int(length / _POINT_SPACING), 2)
    heading = angle + waviness * generate_path_noise(rng, count, (15, 90))
    for scale in (sample_log_uniform(rng, 1.5, 4), sample_log_uniform(rng, 4, 14)):
        heading += jaggedness * generate_path_noise(rng, count, zoom * scale)
    points = np.cumsum(_POINT_SPACING * np.c_[np.sin(heading), np.cos(heading)], axis=0)
    return points - points[count // 2] + midpoint


def render_stroke(
    size: int,
    points: FloatArray,
    widths: FloatArray | float,
    values: FloatArray | float,
    edge_noise: FloatArray | float = 0,
) -> tuple[FloatArray, Array]:
    """Rasterise a curve with anti-aliasing.

    Parameters
    ----------
    size : int
    points : ndarray of shape (n_points, 2)
        From `generate_path`.
    widths, values : float or ndarray of shape (n_points,)
        The width and the intensity of the stroke.
    edge_noise : float or ndarray of shape (size, size)
        The relative change of the width at each pixel, which roughens the edges.

    Returns
    -------
    intensity : ndarray of float32, shape (size, size)
        The fraction of each pixel that the stroke covers, times its value there.
    mask : ndarray of bool, shape (size, size)
        At least one pixel wide, even for a thinner stroke.
    """
    widths, values = np.broadcast_to(widths, len(points)), np.broadcast_to(values, len(points))
    intensity, mask = np.zeros((size, size), np.float32), np.zeros((size, size), bool)
    pixels = np.rint(points).astype(int)
    mask[*pixels[((pixels >= 0) & (pixels < size)).all(axis=1)].T] = True
    if not mask.any():
        return intensity, mask
    # The edge noise widens the stroke by at most 1.5, so only this band can be covered.
    band = ndimage.maximum_filter(mask, 2 * int(0.75 * widths.max()) + 3)
    distance, nearest = KDTree(points).query(np.argwhere(band))
    width = widths[nearest] * (1 + np.broadcast_to(edge_noise, band.shape)[band]).clip(0.3, 1.5)
    coverage = np.minimum(distance + 0.5, width / 2) - np.maximum(distance - 0.5, -width / 2)
    intensity[band] = coverage.clip(0, 1) * values[nearest]
    mask[band] = distance < np.maximum(width / 2, 0.6)
    return intensity, mask
