"""The classes of poles in a stabilisation diagram."""

from itertools import pairwise

import numpy as np

from shmlib.arrays import Array
from shmlib.modal.matching import compute_mac
from shmlib.modal.subspace import Poles

# The customary criteria, between a pole and one of the previous model order.
MAX_FREQUENCY_CHANGE, MAX_DAMPING_CHANGE = 0.01, 0.05  # relative
MIN_MAC = 0.98

POLE_CLASSES = (
    "new",
    "stable frequency",
    "stable frequency and damping",
    "stable frequency and shape",
    "stable frequency, damping and shape",
)


def classify_poles(poles: Poles) -> Array:
    """Class each pole by what it shares with a pole of the previous model order.

    The frequency is stable within 1%, the damping ratio within 5%, and the shape at a MAC of 0.98.
    If several poles of the previous order are that close in frequency, the highest class counts.

    Parameters
    ----------
    poles : Poles
        By ascending order within each frequency band. A decrease of the order starts a new band,
        whose poles come from other models and are not compared with those of the last.

    Returns
    -------
    classes : ndarray of int of shape (n_poles,)
        Indices into `POLE_CLASSES`.

    References
    ----------
    Peeters and De Roeck (2001), "Stochastic system identification for operational modal analysis:
    a review", Journal of Dynamic Systems, Measurement, and Control 123(4).
    """
    classes, all_orders = np.zeros(len(poles.orders), int), np.unique(poles.orders)
    band_starts = np.flatnonzero(np.diff(poles.orders) < 0) + 1
    for band in np.split(np.arange(len(classes)), band_starts):
        for previous_order, order in pairwise(all_orders):
            indices = band[poles.orders[band] == order]
            current, previous = poles[indices], poles[band[poles.orders[band] == previous_order]]
            frequency_change = np.abs(current.frequencies[:, None] / previous.frequencies - 1)
            damping_change = np.abs(current.damping[:, None] - previous.damping)
            has_damping = damping_change <= MAX_DAMPING_CHANGE * np.abs(previous.damping)
            has_shape = compute_mac(current.shapes[:, None], previous.shapes) >= MIN_MAC
            ranks = (frequency_change <= MAX_FREQUENCY_CHANGE) * (1 + has_damping + 2 * has_shape)
            classes[indices] = ranks.max(axis=1, initial=0)
    return classes
