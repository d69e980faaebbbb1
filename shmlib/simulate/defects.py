"""The geometry of concrete defects.

Each generator in `DEFECTS` returns two (size, size) arrays: the depth of material lost, and a tint
that multiplies the albedo. Lengths are in pixels, and the ranges are empirical.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from shmlib.arrays import FloatArray

Defect = tuple[FloatArray, FloatArray]


def generate_noise(rng: Generator, shape: tuple[int, ...], scale: float) -> FloatArray:
    """Generate a Gaussian random field of unit variance: white noise blurred with sigma `scale`."""
    field = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), scale, mode="wrap")
    return (field - field.mean()) / field.std()


def _sample_coordinates(rng: Generator, size: int) -> tuple[FloatArray, FloatArray]:
    """Return each pixel's coordinates along and across a random axis through the central area."""
    y, x = np.indices((size, size)) - size * rng.uniform(0.38, 0.62, (2, 1, 1))
    angle = rng.uniform(0, np.pi)
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _generate_dome(rng: Generator, size: int, radius: float) -> FloatArray:
    """Generate an irregular paraboloid: 1 at its centre, and 0 from about `radius` outwards."""
    along, across = _sample_coordinates(rng, size)
    relative_radius = np.hypot(along, across * rng.uniform(1, 1.4)) / radius
    return np.clip(1 - (relative_radius + 0.08 * generate_noise(rng, (size, size), 5)) ** 2, 0, 1)


def _generate_sound(rng: Generator, size: int) -> Defect:
    """Generate an undamaged surface."""
    return np.zeros((size, size)), np.ones((size, size))


def _generate_honeycomb(rng: Generator, size: int) -> Defect:
    """Generate a patch in which mortar is missing between the coarse aggregate."""
    extent = np.minimum(3 * _generate_dome(rng, size, rng.uniform(55, 85)), 1)
    is_off_centre = rng.uniform(size=(size, size)) > 1 / rng.uniform(130, 240)
    gaps = np.clip(ndimage.distance_transform_edt(is_off_centre) / 8, 0, 1.2) ** 2
    return rng.uniform(5, 9) * gaps * extent, np.ones((size, size))


def _generate_void(rng: Generator, size: int) -> Defect:
    """Generate two to six hemispherical air voids."""
    y, x = np.indices((size, size)) + 0.7 * generate_noise(rng, (size, size), 3)
    depth = np.zeros((size, size))
    for _ in range(rng.integers(2, 7)):
        row, column = size * rng.uniform(0.2, 0.8, 2)
        squared_depth = rng.uniform(5, 13) ** 2 - (y - row) ** 2 - (x - column) ** 2
        depth = np.maximum(depth, np.sqrt(np.maximum(squared_depth, 0)))
    return depth, np.ones((size, size))


def _generate_depression(rng: Generator, size: int) -> Defect:
    """Generate one wide, shallow depression."""
    depth = rng.uniform(7, 14) * _generate_dome(rng, size, rng.uniform(35, 55))
    return depth, np.ones((size, size))


def _generate_crack(rng: Generator, size: int) -> Defect:
    """Generate a narrow, curved groove across the image, sometimes crossed by a finer one."""
    depth = np.zeros((size, size))
    for half_width in rng.uniform(1.0, 2.4) * np.array([1, 0.6])[: rng.integers(1, 3)]:
        along, across = _sample_coordinates(rng, size)
        positions = np.arange(-size, size)
        path = 5 * generate_noise(rng, positions.shape, 12) + generate_noise(
            rng, positions.shape, 2
        )
        width = half_width * np.exp(0.25 * generate_noise(rng, positions.shape, 6))
        offset = (across - np.interp(along, positions, path)) / np.interp(along, positions, width)
        depth = np.maximum(depth, 3.5 * half_width * np.exp(-(offset**2)))
    return depth, np.ones((size, size))


def _generate_rebar(rng: Generator, size: int) -> Defect:
    """Generate a ribbed, corroded reinforcing bar whose cover has spalled."""
    along, across = _sample_coordinates(rng, size)
    radius = rng.uniform(9, 14)
    edge = np.abs(across) + 4 * generate_noise(rng, (size, size), 5)
    trench = (radius + 4) * np.clip((2.6 * radius - edge) / radius, 0, 1)
    bar = np.sqrt(np.maximum(radius**2 - across**2, 0))
    ribs = 1.2 * np.sin((along + 0.5 * across) * 2 * np.pi / radius) * (bar > 0)
    rust = 1 - 0.25 * np.exp(-((across / (2 * radius)) ** 2)) - 0.25 * (bar > 0)
    return np.maximum(trench - bar - ribs, 0), rust


def generate_fouling(rng: Generator, size: int) -> FloatArray:
    """Generate a (size, size) tint without damage: stains, and biofouling as dark as a void."""
    tint = np.ones((size, size))
    if rng.uniform() < 0.7:
        stains = generate_noise(rng, (size, size), rng.uniform(6, 20)) - rng.uniform(0.5, 1.5)
        tint *= 1 - rng.uniform(0.2, 0.6) * np.clip(2 * stains, 0, 1)
    if rng.uniform() < 0.7:
        clumps = generate_noise(rng, (size, size), rng.uniform(2, 7)) - rng.uniform(1.5, 2.5)
        growth = clumps + 0.3 * generate_noise(rng, (size, size), 1)
        tint *= 1 - rng.uniform(0.4, 0.8) * np.clip(4 * growth, 0, 1)
    return tint


DEFECTS: dict[str, Callable[[Generator, int], Defect]] = {
    "honeycomb": _generate_honeycomb,
    "void": _generate_void,
    "depression": _generate_depression,
    "crack": _generate_crack,
    "sound": _generate_sound,
    "rebar": _generate_rebar,
}
