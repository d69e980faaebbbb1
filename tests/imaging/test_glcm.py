import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops

from shmlib import glcm_features
from shmlib.io.images import read_image


def compute_reference_features(matrix):
    p, (i, j) = matrix[:, :, 0, 0], np.indices(matrix.shape[:2]) + 1
    centred, sums = i + j - np.sum((i + j) * p), np.bincount((i + j).ravel(), p.ravel())
    names = {"asm": "ASM", "idm": "homogeneity"}
    names |= {name: name for name in ("contrast", "correlation", "variance")}
    features = {name: graycoprops(matrix, prop).item() for name, prop in names.items()}
    return features | {
        "entropy": graycoprops(matrix, "entropy").item() / np.log(2),
        "sum_average": np.sum((i + j) * p),
        "sum_entropy": -np.sum(sums[sums > 0] * np.log2(sums[sums > 0])),
        "max_probability": p.max(),
        "sum_variance": np.sum(centred**2 * p),
        "cluster_shade": np.sum(centred**3 * p),
        "cluster_prominence": np.sum(centred**4 * p),
    }


@pytest.mark.parametrize("levels", [2, 8, 100, 128, 256])
def test_glcm_features_matches_scikit_image(levels):
    rng = np.random.default_rng(levels)
    image = rng.integers(256, size=rng.integers(20, 200, 2), dtype=np.uint8)
    distance = rng.integers(1, 7)
    image = ndimage.median_filter(image, 2)
    quantised = (image.astype(int) * levels // 256).astype(np.uint8)
    per_angle = [
        compute_reference_features(
            graycomatrix(quantised, [distance], [k * np.pi / 4], levels, True, True)
        )
        for k in range(4)
    ]
    for name, value in glcm_features(image, distance, levels).iloc[0].items():
        assert value == pytest.approx(np.mean([row[name] for row in per_angle]), 1e-7, 1e-9), name


def test_glcm_features_preserves_order_of_mixed_sizes(rng):
    images = [rng.integers(256, size=(n, 130), dtype=np.uint8) for n in [140] * 9 + [30, 140]]
    assert_array_equal(glcm_features(iter(images)), [glcm_features(x).iloc[0] for x in images])


def test_glcm_features_is_independent_of_pixel_format(rng, tmp_path):
    grey = rng.integers(256, size=(40, 50), dtype=np.uint8)
    images = [Image.fromarray(grey).convert(mode) for mode in ("RGB", "RGBA", "P", "CMYK", "LA")]
    images += [Image.fromarray(grey * np.uint16(257)), Image.fromarray(grey / np.float32(255))]
    expected = glcm_features(grey)
    for image in images:
        image.save(tmp_path / "scene.tif")
        assert_allclose(
            glcm_features([image, read_image(tmp_path / "scene.tif")]), [expected.iloc[0]] * 2
        )
    for array in (
        grey / 255,
        grey * np.uint16(257),
        np.dstack([grey] * 3 + [0 * grey + 255]),
        grey.astype(int),
    ):
        assert_allclose(glcm_features(array), expected)


def test_glcm_features_handles_constant_image():
    constant = np.full((40, 40), 90, np.uint8)
    row = glcm_features(constant).iloc[0]
    assert (row.correlation, row.asm, row.contrast) == (1, 1, 0)
    assert np.isfinite(row).all()


def test_glcm_features_rejects_image_smaller_than_distance():
    with pytest.raises(ValueError, match="5 x 40 pixels is too small"):
        glcm_features(np.zeros((5, 40), np.uint8))
