import numpy as np
from scipy import ndimage

from shmlib.imaging.cracks.scoring import score_masks


def test_score_masks_matches_distance_transform(rng):
    predicted, truth = rng.random((2, 60, 80)) < 0.02
    scores = score_masks([predicted], [truth])
    assert scores["precision"] == np.mean(ndimage.distance_transform_edt(~truth)[predicted] <= 2)
    assert scores["recall"] == np.mean(ndimage.distance_transform_edt(~predicted)[truth] <= 2)
