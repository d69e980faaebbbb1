import numpy as np
import pytest

from shmlib import measure_cracks
from shmlib.imaging.cracks.measurement import summarise_cracks


@pytest.mark.parametrize("width", [2.2, 5, 11])
@pytest.mark.parametrize("angle", [3, 22.5, 40, 77])
def test_measure_cracks_recovers_size_of_straight_band(width, angle):
    rows, columns = np.mgrid[-250:250, -250:250]
    rotated = (columns + 1j * rows) * np.exp(-1j * np.radians(angle))
    mask = np.abs(rotated - rotated.real.clip(-200, 200)) < width / 2
    (crack,) = measure_cracks(mask, scale=0.1).itertuples()
    assert crack.length == pytest.approx(40, rel=0.02)
    assert crack.width == pytest.approx(width / 10, rel=0.04)
    assert crack.max_width == pytest.approx(width / 10, abs=0.1)
    assert mask[crack.row, crack.column]


def test_measure_cracks_recovers_ring_length_and_local_max_width():
    radius = np.hypot(*np.mgrid[-150:150, -150:150])
    mask = np.abs(radius - 100) < 2
    mask[3:6, 50:250] = mask[1:8, 130:170] = True
    ring, line = measure_cracks(mask).itertuples()
    assert ring.length == pytest.approx(200 * np.pi, rel=0.02)
    assert line.max_width == pytest.approx(7, abs=0.3)


def test_summarise_cracks_returns_zeros_without_cracks():
    cracks = measure_cracks(np.zeros((30, 30), bool))
    assert summarise_cracks(cracks) == {"length": 0, "width": 0, "max_width": 0}
