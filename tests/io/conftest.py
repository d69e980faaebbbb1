import pytest

from shmlib import read_record


@pytest.fixture
def read_csv(tmp_path):
    """Return a function that writes text to a CSV file and reads it as a record."""

    def read_content(content, fs=None):
        (tmp_path / "record.CSV").write_bytes(content.encode())
        return read_record(tmp_path / "record.CSV", fs)

    return read_content
