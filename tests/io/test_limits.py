"""Tests of `shmlib.io.limits`."""

import tracemalloc
import zipfile

import numpy as np
import pytest
from PIL import Image

from shmlib import read_record
from shmlib.io.images import read_image


@pytest.mark.slow
def test_readers_reject_oversized_input(tmp_path):
    np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.int8, (250_000_001,))
    with pytest.raises(ValueError, match="limit is 250,000,000"):
        read_record(tmp_path / "long.npy", 100)
    with (
        zipfile.ZipFile(
            tmp_path / "wide.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("wide.csv", "w") as file,
    ):
        for _ in range(260):
            file.write((b"1," * 99 + b"1\n") * 10_000)
    tracemalloc.start()
    with pytest.raises(ValueError, match="limit is 250,000,000"):
        read_record(tmp_path / "wide.zip", 100)
    assert tracemalloc.get_traced_memory()[1] < 1e8
    tracemalloc.stop()
    Image.new("1", (9000, 9000)).save(tmp_path / "large.png")
    with pytest.raises(ValueError, match="80,000,000 pixels"):
        read_image(tmp_path / "large.png")
