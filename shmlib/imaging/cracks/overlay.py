"""The outline of a crack mask, overlaid on its photograph."""

import numpy as np

from shmlib.arrays import Array
from shmlib.imaging.cracks.morphology import dilate_mask

_OUTLINE_RGB = (230, 40, 0)
_OUTLINE_GAP = 3  # pixels between the mask and its outline, which leave the crack visible


def overlay_outline(grey: Array, mask: Array) -> Array:
    """Draw a red outline around a mask, 1 to 4 pixels thick according to the image's size.

    Parameters
    ----------
    grey : ndarray of uint8, shape (height, width)
    mask : ndarray of bool, shape (height, width)

    Returns
    -------
    image : ndarray of uint8, shape (height, width, 3)
    """
    thickness = 1 + min(max(grey.shape) // 1200, 3)
    outline = dilate_mask(mask, _OUTLINE_GAP + thickness) & ~dilate_mask(mask, _OUTLINE_GAP)
    image = np.stack([grey] * 3, axis=-1)
    image[outline] = _OUTLINE_RGB
    return image
