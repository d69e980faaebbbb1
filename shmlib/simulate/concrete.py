"""Images of underwater concrete, rendered from a height map and an aggregate texture.

Lengths are in pixels. A defect only changes the surface; the concrete mix, the lamp and the
water are sampled independently of the class. The rendering constants are empirical.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from shmlib.arrays import Array, FloatArray, require_choice
from shmlib.simulate.defects import DEFECTS, generate_fouling, generate_noise

DAMAGE_CLASSES = ["honeycomb", "void", "depression", "crack"]
NOVEL_CLASSES = ["sound", "rebar"]
_MIN_DEFECT_DEPTH = 1  # a mask includes the pixels that have lost more than this
_BLEND_WIDTH = 12  # over which a defect fades into a wall


@dataclass(frozen=True)
class Conditions:
    """The concrete and the imaging conditions that all images of one dive share.

    ``Conditions.from_rng(rng)`` samples typical values.

    Attributes
    ----------
    stone_size : float
        The scale of the coarse aggregate, in pixels.
    stone_contrast : float
        The standard deviation of the stones' albedo.
    roughness : float
        The amplitude of the surface relief, in pixels.
    lamp_elevation : float
        The angle of the lamp above the surface, in degrees.
    exposure : float
        Multiplies the brightness.
    turbidity : float
        The fraction of the light that the water scatters, from 0 to 1.
    blur : float
        The standard deviation of the lens's point spread function, in pixels.
    noise : float
        The standard deviation of the sensor noise, as a fraction of full scale.
    """

    stone_size: float
    stone_contrast: float
    roughness: float
    lamp_elevation: float
    exposure: float
    turbidity: float
    blur: float
    noise: float

    @classmethod
    def from_rng(cls, rng: Generator) -> Conditions:
        """Sample each attribute uniformly from its typical range."""
        return cls(
            stone_size=rng.uniform(2.5, 4.5),
            stone_contrast=rng.uniform(0.08, 0.18),
            roughness=rng.uniform(0.12, 0.25),
            lamp_elevation=rng.uniform(35, 65),
            exposure=rng.uniform(0.8, 1.2),
            turbidity=rng.uniform(0.1, 0.5),
            blur=rng.uniform(0.4, 1.0),
            noise=rng.uniform(0.004, 0.015),
        )


def simulate_surface(
    label: str,
    conditions: Conditions,
    rng: Generator,
    size: int = 160,
    field: bool = False,
) -> tuple[Array, Array]:
    """Render an underwater image of one class of concrete surface.

    Parameters
    ----------
    label : {"honeycomb", "void", "depression", "crack", "sound", "rebar"}
    conditions : Conditions
    rng : numpy.random.Generator
    size : int
        The side of the image in pixels.
    field : bool
        Whether to simulate field conditions: the defect is off centre, and any surface may have
        dark stains and biofouling.

    Returns
    -------
    image : ndarray of uint8, shape (size, size)
    mask : ndarray of bool, shape (size, size)
        True on the defect.

    Raises
    ------
    ValueError
        If `label` is not one of the classes.
    """
    require_choice("label", label, DEFECTS)
    depth, tint = DEFECTS[label](rng, size)
    if field:
        margin = size // 4
        top, left = rng.integers(0, 2 * margin, 2)
        crop = np.s_[top : top + size, left : left + size]
        depth, tint = (np.pad(layer, margin, "reflect")[crop] for layer in (depth, tint))
        tint = tint * generate_fouling(rng, size)
    return _render_image(depth, tint, conditions, rng), depth > _MIN_DEFECT_DEPTH


def simulate_wall(
    shape: tuple[int, int],
    labels: list[str],
    conditions: Conditions,
    rng: Generator,
    size: int = 160,
) -> tuple[Array, Array]:
    """Render a large sound surface with defects at random positions.

    Parameters
    ----------
    shape : (int, int)
        The height and width in pixels. Both must exceed `size`.
    labels : list of str
        The class of each defect; see `simulate_surface`. Defects may overlap.
    conditions : Conditions
    rng : numpy.random.Generator
    size : int
        The side of the square that holds one defect, in pixels.

    Returns
    -------
    image : ndarray of uint8, shape `shape`
    mask : ndarray of bool, shape `shape`
        True on the defects.
    """
    if np.shape(shape) != (2,) or (len(labels) and min(shape) <= size):
        raise ValueError(f"shape must be (height, width), both above size={size}; got {shape}.")
    depth, tint = np.zeros(shape, np.float32), np.ones(shape, np.float32)
    edge = np.minimum(np.arange(size), np.arange(size)[::-1]).clip(0, _BLEND_WIDTH) / _BLEND_WIDTH
    blend = np.outer(edge, edge)
    for label in labels:
        require_choice("each of labels", label, DEFECTS)
        top, left = rng.integers(0, np.subtract(shape, size))
        patch = np.s_[top : top + size, left : left + size]
        patch_depth, patch_tint = DEFECTS[label](rng, size)
        depth[patch] = np.maximum(depth[patch], blend * patch_depth)
        tint[patch] *= 1 + blend * (patch_tint - 1)
    return _render_image(depth, tint, conditions, rng), depth > _MIN_DEFECT_DEPTH


def _render_image(
    depth: FloatArray, tint: FloatArray, conditions: Conditions, rng: Generator
) -> Array:
    """Render concrete that has lost `depth`, with Lambertian shading and underwater scattering."""
    albedo, relief = _generate_concrete(depth.shape, conditions, rng)
    # A broken face is rougher than a cast one.
    height = relief * (1 + np.minimum(depth, 3) / 2) - depth
    slope_y, slope_x = np.gradient(height)
    azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(conditions.lamp_elevation)
    slope_to_lamp = slope_x * np.cos(azimuth) + slope_y * np.sin(azimuth)
    lambert = (1 - slope_to_lamp / np.tan(elevation)) / np.sqrt(1 + slope_x**2 + slope_y**2)
    # Ambient occlusion: little light reaches the bottom of a hole that is deep for its width.
    local_depth = np.maximum(depth - ndimage.gaussian_filter(depth, 7), 0)
    occlusion = np.exp(-0.35 * local_depth - depth / 40)
    scene = albedo * tint * occlusion * (0.35 + 0.65 * np.maximum(lambert, 0))

    # Add the lamp's beam profile, the water's veiling light, the lens and the sensor.
    y, x = np.ogrid[-1 : 1 : depth.shape[0] * 1j, -1 : 1 : depth.shape[1] * 1j]
    centre = rng.uniform(-0.4, 0.4, 2)
    beam = conditions.exposure * np.exp(-0.08 * ((y - centre[0]) ** 2 + (x - centre[1]) ** 2))
    veil = 0.5 * ndimage.gaussian_filter(scene, 6) + 0.25
    image = (1 - conditions.turbidity) * scene + conditions.turbidity * veil
    image = ndimage.gaussian_filter(image * beam, conditions.blur)
    image += rng.normal(0, conditions.noise, depth.shape)
    return np.rint(255 * np.clip(image, 0, 1)).astype(np.uint8)


def _generate_concrete(
    shape: tuple[int, ...], conditions: Conditions, rng: Generator
) -> tuple[FloatArray, FloatArray]:
    """Generate the albedo and relief of cement paste with sand, stains, stones and pinholes."""
    sand = generate_noise(rng, shape, 0.7)
    albedo = 0.62 + 0.04 * sand + 0.02 * generate_noise(rng, shape, 10)
    relief = generate_noise(rng, shape, 1) + 2 * generate_noise(rng, shape, 4)
    relief *= conditions.roughness
    for size in (conditions.stone_size / 2.2, conditions.stone_size):
        stones, stone_count = ndimage.label(generate_noise(rng, shape, size) > 1.1)
        shade = 0.6 + rng.normal(0, conditions.stone_contrast, stone_count + 1)
        albedo = np.where(stones > 0, shade[stones] + 0.015 * sand, albedo)
        relief += 0.5 * ndimage.gaussian_filter((stones > 0) * 1.0, 1)
    pinholes = generate_noise(rng, shape, 1.1) > 2.9
    return np.where(pinholes, 0.3, albedo), relief
