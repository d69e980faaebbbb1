from numpy.testing import assert_array_equal
from scipy import ndimage

from shmlib.imaging.cracks.morphology import dilate_mask


def test_dilate_mask_matches_distance_transform(rng):
    mask = rng.random((60, 80)) < 0.02
    assert_array_equal(dilate_mask(mask, 3.2), ndimage.distance_transform_edt(~mask) <= 3.2)
