"""Read WAV files."""

from io import BytesIO
from pathlib import Path
from typing import Literal

from shmlib.io.instruments import report_truncation
from shmlib.io.limits import check_values
from shmlib.io.notes import TruncationNote
from shmlib.io.tables import Column, Table

_UNKNOWN_SIZE = 0xFFFFFFFF
_MIN_STREAMING_SIZE = 0x7FFF0000  # a program that writes to a pipe declares 2 GB or 4 GB


def read_wav(path: Path) -> list[Table]:
    """Read a WAV file, with a note if it holds fewer samples than it declares."""
    import soundfile

    source: Path | BytesIO = path
    offset, declared_bytes = _find_data_chunk(path)
    stored_bytes, notes = path.stat().st_size - offset, []
    if offset and stored_bytes and not declared_bytes:  # the recorder did not close the file
        source = BytesIO(path.read_bytes())
        source.getbuffer()[offset - 4 : offset] = _UNKNOWN_SIZE.to_bytes(4)
        notes = [TruncationNote("Truncated file: its header declares no length.")]
    with soundfile.SoundFile(source) as file:
        check_values(file.frames * file.channels)
        values = file.read(file.frames, always_2d=True)
    if not len(values):
        raise ValueError("it is truncated after its header, and holds no samples.")
    if stored_bytes < declared_bytes < _MIN_STREAMING_SIZE:
        frame_bytes = stored_bytes // len(values) or stored_bytes / len(values)  # < 1 if compressed
        notes = report_truncation("each channel", len(values), int(declared_bytes / frame_bytes))
    return [Table([Column("", x) for x in values.T], rate=file.samplerate).add_notes(notes)]


def _find_data_chunk(path: Path) -> tuple[int, int]:
    """Return the offset and the declared size of the samples in bytes, or zeros if not found.

    libsndfile replaces the declared size with the stored size, and does not report it.
    """
    with path.open("rb") as file:
        byte_order: Literal["big", "little"] = "big" if file.read(12)[:4] == b"RIFX" else "little"
        rf64_size = None
        while len(header := file.read(8)) == 8 and header[:4].isascii() and any(header):
            offset, size = file.tell(), int.from_bytes(header[4:], byte_order)
            if header[:4] == b"data":
                return offset, rf64_size or size
            if header[:4] == b"ds64":
                rf64_size = int.from_bytes(file.read(16)[8:], byte_order)
            file.seek(offset + size + size % 2)
    return 0, 0
