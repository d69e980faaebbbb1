import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from shmlib.models.discriminant import PCADiscriminant, compute_principal_axes


def test_pca_discriminant_matches_sklearn_lda():
    X, y = make_blobs(300, 5, cluster_std=6, random_state=0)
    expected = LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)
    assert_allclose(PCADiscriminant().fit(X, y).predict_proba(X), expected, atol=0.01)


@pytest.mark.parametrize("shape", [(30, 200), (200, 12)])
def test_compute_principal_axes_matches_sklearn_pca(shape, rng):
    rows = rng.normal(size=shape) * rng.uniform(1, 5, shape[1]) + 100
    assert np.allclose(
        compute_principal_axes(rows, 5).T, PCA(5, svd_solver="full").fit(rows).components_
    )
