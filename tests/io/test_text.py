"""Tests of `shmlib.io.text`."""

import pytest

from shmlib.io.text import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_read_text_decodes_late_non_ascii_characters(encoding, tmp_path):
    content = "file_name,label\n" + "a.csv,sound\n" * 5000 + "b.csv,geprüft\n"
    (tmp_path / "a.csv").write_bytes(content.encode(encoding))
    assert read_text(tmp_path / "a.csv") == content


@pytest.mark.parametrize("content", ["ref,m/s²\n", "a,µm\nb,°\n", "x;ä\n"])
def test_read_text_decodes_short_utf8(content, tmp_path):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert read_text(tmp_path / "a.csv") == content
