"""Decode text in the encodings that loggers and spreadsheets write."""

import zipfile
from pathlib import Path

from charset_normalizer import from_bytes

type FilePath = Path | zipfile.Path
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


def read_text(path: FilePath) -> str:
    """Return the content of a file or zip member, without any byte order mark."""
    # threshold=1 disables the library's noise limit, which is tuned for prose and not for numbers.
    matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1)
    # Its ranking can prefer Windows-1252 for a short text that is valid UTF-8.
    utf8_matches = (m for m in matches if "utf_8" in m.could_be_from_charset and "\0" not in str(m))
    match = next(utf8_matches, matches.best())
    if match is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)
