"""Conversion to 8-bit greyscale, and the underwater paper's preprocessing (section 3.1)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from shmlib.arrays import Array, fill_masked

# Resampling overshoots a little. Beyond these fractions of full scale, the scale is another one.
_MIN_RELATIVE_VALUE, _MAX_RELATIVE_VALUE = -0.25, 1.5


def as_grey(image: Any) -> Array:
    """Convert an image to 8-bit greyscale.

    Parameters
    ----------
    image : ndarray or PIL.Image.Image
        Greyscale, RGB or RGBA. Floats range from 0 to 1, or to 255 if any exceeds 1.5. Integers
        have 8, 10, 12 or 16 bits, whichever is the smallest depth that holds them.

    Returns
    -------
    grey : ndarray of uint8, shape (height, width)
        Transparent pixels are composited over the mean grey level of the opaque ones.

    Raises
    ------
    ValueError
        If `image` has another shape, or a pixel is not finite or is far out of range.
    """
    if isinstance(image, Image.Image) and not image.mode.startswith(("I", "F")):
        is_opaque = image.mode in ("L", "RGB") and not image.has_transparency_data
        image = image.convert("L" if is_opaque else "RGBA")
    pixels = np.asarray(fill_masked(image))
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    is_colour = pixels.ndim == 3 and pixels.shape[2] in (3, 4)
    if not (pixels.ndim == 2 or is_colour) or not pixels.size:
        raise ValueError(f"Expected a grey, RGB or RGBA image, got shape {pixels.shape}.")
    if not is_colour:
        return _convert_to_uint8(pixels)
    grey = np.asarray(Image.fromarray(_convert_to_uint8(pixels[..., :3])).convert("L"))
    if pixels.shape[2] == 3 or np.ptp(pixels[..., 3]) == 0:
        return grey
    opacity = pixels[..., 3] / np.float32(pixels[..., 3].max())
    background = np.average(grey, weights=opacity)
    return np.rint(opacity * grey + (1 - opacity) * background).astype(np.uint8)


def _convert_to_uint8(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if not np.isfinite(pixels).all():
        row, column = np.argwhere(~np.isfinite(pixels))[0][:2]
        raise ValueError(f"The pixel at row {row}, column {column} is not finite.")
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype.kind in "fb":
        full_scale = 1 if high <= _MAX_RELATIVE_VALUE else 255
    else:
        full_scale = next((limit for limit in (255, 1023, 4095) if high <= limit), 65535)
    if low < _MIN_RELATIVE_VALUE * full_scale or high > _MAX_RELATIVE_VALUE * full_scale:
        raise ValueError(f"Pixels run from {low:g} to {high:g}: scale them to 0..1 or 0..255.")
    return np.clip(np.rint(pixels * (255 / full_scale)), 0, 255).astype(np.uint8)


def iter_images(images: Any) -> Iterable[Any]:
    """Return `images` as an iterable, wrapping a single image in a list."""
    is_single_array = isinstance(images, np.ndarray) and (
        images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    )
    return [images] if is_single_array or isinstance(images, Image.Image) else images


def crop_centre(image: Array, size: int) -> Array:
    """Return the central `size` × `size` pixels of a 2-D `image`: the region of interest.

    Raises
    ------
    ValueError
        If `size` exceeds a side of the image.
    """
    if size > min(image.shape):
        raise ValueError(f"A region of size={size} does not fit an image of shape {image.shape}.")
    top, left = (image.shape[0] - size) // 2, (image.shape[1] - size) // 2
    return image[top : top + size, left : left + size]


def equalise_histogram(image: Array) -> Array:
    """Map each grey level of a uint8 `image` to 255 times its cumulative frequency."""
    from skimage.exposure import cumulative_distribution

    cdf, levels = cumulative_distribution(image)
    return np.rint(255 * np.interp(np.arange(256), levels, cdf)).astype(np.uint8)[image]


def apply_median_filter(image: Array, size: int = 3) -> Array:
    """Replace each pixel by the median of its neighbourhood, repeating the edge pixels.

    Parameters
    ----------
    image : ndarray of uint8, shape (height, width)
    size : int
        The odd side of the neighbourhood. With 1, `image` is returned unchanged.

    Returns
    -------
    filtered : ndarray of uint8, shape (height, width)
    """
    if size == 1:
        return image
    if size == 3:
        return _apply_3x3_median(image)
    return np.asarray(Image.fromarray(image).filter(ImageFilter.MedianFilter(size)))


def _apply_3x3_median(image: Array) -> Array:
    """Apply a sorting network to whole arrays.

    This is over 20 times faster than Pillow's or SciPy's filter, either of which would take more
    than half as long as all of an image's surface features.
    """

    def sort_three(a: Array, b: Array, c: Array) -> tuple[Array, Array, Array]:
        low, high = np.minimum(a, b), np.maximum(a, b)
        return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)

    # Sort each column of three. The median of three such columns is then the median of their
    # largest minimum, their median of medians and their smallest maximum.
    padded = np.pad(image, 1, "edge")
    columns = sort_three(padded[:-2], padded[1:-1], padded[2:])
    minima, medians, maxima = (sort_three(x[:, :-2], x[:, 1:-1], x[:, 2:]) for x in columns)
    return sort_three(minima[2], medians[1], maxima[0])[1]


def preprocess_image(image: Any, region: int | None = None, median: int = 3) -> Array:
    """Apply the paper's three steps: cropping, histogram equalisation and a median filter.

    Parameters
    ----------
    image : ndarray or PIL.Image.Image
        See `as_grey`.
    region : int, optional
        The side of the central region of interest in pixels. By default nothing is cropped.
    median : int
        The side of the median filter in pixels.

    Returns
    -------
    preprocessed : ndarray of uint8
    """
    grey = crop_centre(as_grey(image), region) if region else as_grey(image)
    return apply_median_filter(equalise_histogram(grey), median)
