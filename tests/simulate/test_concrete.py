import numpy as np
import pytest

from shmlib import Conditions, simulate_surface
from shmlib.simulate.concrete import DAMAGE_CLASSES


@pytest.mark.parametrize("label", [*DAMAGE_CLASSES, "sound"])
def test_simulate_surface_renders_defect_darker_than_background(label, rng):
    image, mask = simulate_surface(label, Conditions.from_rng(rng), rng)
    assert image.dtype == np.uint8
    if label == "sound":
        assert not mask.any()
    else:
        assert image[mask].mean() < image[~mask].mean()
