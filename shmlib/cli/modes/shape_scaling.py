"""Put the channels of mode shapes on one scale for drawing, whatever their units."""

import numpy as np

from shmlib.arrays import Array
from shmlib.cli.modes.analysis import Analysis
from shmlib.io.units import normalise_unit
from shmlib.modal.geometry import DERIVATIVE_ORDERS, UNITS

# The value in SI units, and the order of the time derivative of displacement.
_MOTION_UNITS = {unit: (size, DERIVATIVE_ORDERS[name]) for unit, (name, size) in UNITS.items()}
_MIN_VISIBLE_AMPLITUDE = 0.1  # of the largest channel's; a smaller channel would look dead


def scale_shapes(analysis: Analysis) -> tuple[Array, str]:
    """Scale the shapes of a record so that channels in unlike units do not hide one another.

    Parameters
    ----------
    analysis : Analysis
        With at least one mode.

    Returns
    -------
    shapes : ndarray of shape (n_modes, n_channels)
        Each has a largest entry of 1.
    description : str
        How they were scaled, for a caption.
    """
    shapes, units = analysis.modes.shapes, [normalise_unit(unit) for unit in analysis.units]
    if all(units) and len(set(units)) == 1:
        return shapes, f"All channels are in {analysis.units[0]}."
    amplitudes = np.linalg.norm(shapes, axis=0)[analysis.rms > 0]
    if not any(units) and amplitudes.min() >= _MIN_VISIBLE_AMPLITUDE * amplitudes.max():
        return shapes, "The file states no units, so the channels are drawn as recorded."

    factors, orders = np.transpose([_MOTION_UNITS.get(unit, (1, -1)) for unit in units])
    shapes = shapes * factors
    if orders.min() >= 0:
        shapes /= (2j * np.pi * analysis.modes.frequencies[:, None]) ** orders
        description = "The channels' units differ, so all are converted to displacement."
    else:
        quantities = np.array([unit or f"channel {index}" for index, unit in enumerate(units)])
        quantities = np.where(orders >= 0, orders.astype(str), quantities)
        variances = (factors * analysis.rms) ** 2
        rms = np.sqrt([variances[quantities == quantity].mean() for quantity in quantities])
        shapes /= np.where(rms > 0, rms, 1)
        description = (
            "The channels of each quantity are divided by their common RMS amplitude, so compare "
            "amplitudes only within a quantity."
            if all(units)
            else "The channels may measure different quantities, so each is divided by its own RMS "
            "amplitude, or by that of its quantity if it has a unit. This is not the deflected "
            "shape, and a velocity is 90° out of phase with an acceleration."
        )
    peaks = np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1, keepdims=True), axis=1)
    return shapes / peaks, description
