import numpy as np

from shmlib.modal.stabilisation import POLE_CLASSES, classify_poles
from shmlib.modal.subspace import Poles


def classify_rows(*rows):
    """Return the class names of poles given as (order, frequency, damping, shape)."""
    poles = Poles(*map(np.array, zip(*rows, strict=True)), np.ones(len(rows)))
    return [POLE_CLASSES[index] for index in classify_poles(poles)]


def test_classify_poles_applies_each_criterion():
    classes = classify_rows(
        (2, 10.0, 0.02, [1, 0]),
        (4, 10.11, 0.02, [1, 0]),
        (4, 10.09, 0.0212, [1, 0.15]),
        (4, 10.0, 0.0209, [1, 0.15]),
        (4, 10.0, 0.0212, [1, 0.13]),
        (4, 9.91, 0.0191, [2j, 0]),
    )
    assert classes == ["new", *POLE_CLASSES]


def test_classify_poles_compares_only_previous_order_of_same_band():
    classes = classify_rows(
        *[(2, 10.0, 0.02, [1]), (4, 20.0, 0.02, [1]), (6, 10.0, 0.02, [1])],
        *[(4, 10.0, 0.02, [1]), (6, 10.0, 0.02, [1])],  # an overlapping band
    )
    assert classes == ["new"] * 4 + [POLE_CLASSES[-1]]


def test_classify_poles_accepts_no_poles():
    assert classify_poles(Poles.from_parts([])).tolist() == []
