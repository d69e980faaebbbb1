import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from shmlib.imaging.classifier import SurfaceClassifier


@pytest.mark.parametrize("sample_count", [200, 1100])  # with and without a precomputed kernel
def test_surface_classifier_matches_svc_margins(sample_count):
    X, y = make_blobs(sample_count, 5, centers=2, cluster_std=9, random_state=0)
    svm = SVC(C=30, gamma=0.1 / 5, class_weight="balanced").fit(scale(X), y)
    probabilities = SurfaceClassifier().fit(X, y).predict_proba(X)
    assert_allclose(
        np.log(probabilities[:, 1] / probabilities[:, 0]) / 2,
        svm.decision_function(scale(X)),
        atol=1e-6,
    )
