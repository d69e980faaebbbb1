import numpy as np
import pytest
from numpy.testing import assert_allclose

from shmlib.modal.reference import ModeSet, ReferenceModes


def build_modes(frequencies, shapes):
    return ModeSet(np.array(frequencies), np.zeros(len(shapes), bool), np.array(shapes, complex))


@pytest.mark.parametrize("factor", [1, 0.9375, 0.8, 0.5])
@pytest.mark.parametrize("shapes", [np.ones((3, 1)), np.eye(3) + 0.2])
def test_assign_modes_follows_common_shift_of_close_modes(factor, shapes):
    frequencies = np.array([3, 3.2, 9])
    reference = ReferenceModes([build_modes(frequencies, shapes)] * 5)
    assigned, _ = reference.assign_modes(build_modes(factor * frequencies, shapes))
    if shapes.shape[1] == 1 and factor == 0.5:  # without shapes, a halved mode may be lost instead
        assert not np.any(np.abs(assigned / frequencies - 1) < 0.1)
    else:
        assert_allclose(assigned, factor * frequencies)


def test_assign_modes_follows_crossing_by_shape():
    shapes = [[1, 1, 1, 1], [1, -1, 1, -1]]
    reference = ReferenceModes([build_modes([3, 3.1], shapes)] * 5)
    assert_allclose(reference.assign_modes(build_modes([2.9, 3], shapes[::-1]))[0], [3, 2.9])
