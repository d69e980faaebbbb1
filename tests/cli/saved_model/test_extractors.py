import numpy as np

from shmlib.cli.saved_model.extractors import SurfaceExtractor
from shmlib.imaging.surface import describe_surface


def test_surface_extractor_resolves_hairline_in_large_image(rng):
    intact = rng.normal(128, 8, (300, 3000)).astype(np.uint8)
    cracked = intact.copy()
    cracked[:, 2500] -= 25
    column = list(describe_surface(intact[:, :64])).index("fine clear path")
    assert SurfaceExtractor()(cracked)[column] > SurfaceExtractor()(intact)[column] + 1
