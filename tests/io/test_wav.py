"""Tests of `shmlib.io.wav`."""

import pytest
import soundfile
from numpy.testing import assert_allclose

from shmlib import read_record
from shmlib.io.records import GapWarning
from tests.io.samples import VALUES


@pytest.mark.parametrize(
    ("options", "frame_bytes"),
    [
        ({"subtype": "PCM_16"}, 4),
        ({"subtype": "PCM_24", "format": "WAVEX"}, 6),
        ({"subtype": "FLOAT", "format": "RF64"}, 8),
        ({"subtype": "PCM_16", "endian": "BIG"}, 4),
    ],
)
def test_read_wav_warns_of_truncation(options, frame_bytes, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", VALUES / 10, 50, **options)
    assert read_record(path).notes == ()
    path.write_bytes(path.read_bytes()[: -100 * frame_bytes + 1])
    with pytest.warns(GapWarning, match="300 of its 400"):
        assert_allclose(read_record(path).values, VALUES[:300] / 10, atol=1e-4)


def test_read_wav_reads_file_without_declared_length(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", VALUES / 10, 50)
    content = path.read_bytes()
    path.write_bytes(content[:40] + b"\xff" * 4 + content[44:])
    assert read_record(path).notes == ()
    path.write_bytes(
        content[:4] + (36).to_bytes(4, "little") + content[8:40] + bytes(4) + content[44:]
    )
    with pytest.warns(GapWarning, match="no length"):
        assert_allclose(read_record(path).values, VALUES / 10, atol=1e-4)
