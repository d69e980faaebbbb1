"""Tests of `shmlib.plots.structure`."""

import numpy as np
import pytest

from shmlib.plots.structure import select_azimuth


@pytest.mark.parametrize("angle", range(0, 90, 15))
def test_select_azimuth_shows_both_sway_directions(angle):
    angles = np.radians([angle, angle + 90])
    displacements = np.c_[np.cos(angles), np.sin(angles), [np.nan, np.nan]][:, None]
    assert np.abs(np.sin(angles - select_azimuth(displacements))).min() > 0.4
