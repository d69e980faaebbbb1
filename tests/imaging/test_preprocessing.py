import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import exposure

from shmlib.imaging.preprocessing import apply_median_filter, equalise_histogram
from shmlib.io.images import read_image


def test_read_image_applies_exif_orientation(tmp_path):
    grey, exif = np.arange(6, dtype=np.uint8).reshape(2, 3), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(grey).save(tmp_path / "rotated.png", exif=exif)
    assert_array_equal(read_image(tmp_path / "rotated.png"), np.rot90(grey, -1))


def test_equalise_histogram_matches_scikit_image(rng):
    image = rng.binomial(255, 0.3, (60, 70)).astype(np.uint8)
    assert_allclose(equalise_histogram(image), 255 * exposure.equalize_hist(image), atol=0.51)


def test_apply_median_filter_matches_scipy(rng):
    image = rng.binomial(255, 0.3, (60, 70)).astype(np.uint8)
    assert_array_equal(apply_median_filter(image), ndimage.median_filter(image, 3, mode="nearest"))
