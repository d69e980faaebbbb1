"""Formatting of user-supplied names and text for messages and reports."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

_MAX_EXCLUDED_NAMES = 50  # listed per reason; generous, since the user has to find each file
_MAX_DECIMALS = 5


def format_truncated_list(names: Iterable[Any], max_count: int = 4) -> str:
    """Join the first `max_count` names with commas, and append the count of the rest.

    Examples
    --------
    >>> format_truncated_list("abcde", max_count=2)
    'a, b and 3 more'
    """
    texts = [str(name) for name in names]
    suffix = f" and {len(texts) - max_count} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix


def format_exclusions(reasons: Mapping[Any, str]) -> list[str]:
    """Format a message for each distinct reason in a mapping of excluded files to reasons.

    Examples
    --------
    >>> format_exclusions({"a.csv": "too short", "b.csv": "too short"})
    ['Left out (too short): a.csv, b.csv.']
    """
    return [
        f"Left out ({reason}): {format_truncated_list(names, _MAX_EXCLUDED_NAMES)}."
        for reason, names in _group_names(reasons.items()).items()
    ]


def format_notes(notes: Mapping[str, list[str]]) -> list[str]:
    """Format a message for each distinct note in a mapping of files to their notes.

    Examples
    --------
    >>> format_notes({"a.csv": ["Resampled.", "Clipped."], "b.csv": ["Resampled."]})
    ['In every file: Resampled.', 'In a.csv: Clipped.']
    """
    names_by_note = _group_names((name, note) for name in notes for note in notes[name])
    return [
        f"In {'every file' if len(names) == len(notes) > 1 else format_truncated_list(names)}: "
        f"{note}"
        for note, names in names_by_note.items()
    ]


def format_interval(value: float, half_width: float) -> str:
    """Format ``value ± half_width``, both rounded to two significant digits of `half_width`.

    Examples
    --------
    >>> format_interval(2.69409, 0.01168), format_interval(1234.5, 99.7), format_interval(2.5, 0)
    ('2.694 ± 0.012', '1230 ± 100', '2.5')
    """
    if not 0 < half_width < math.inf:
        return f"{value:.4g}"
    decimals = min(1 - int(f"{half_width:.1e}".partition("e")[2]), _MAX_DECIMALS)
    half_width = max(half_width, 10**-_MAX_DECIMALS)
    return " ± ".join(f"{round(x, decimals):z.{max(decimals, 0)}f}" for x in (value, half_width))


def escape_markdown(text: str) -> str:
    """Escape the characters that Markdown, HTML or MathJax would interpret."""
    reserved = "\\`*_[]<>&$~|#\n"
    return "".join(f"&#{ord(char)};" if char in reserved else char for char in str(text))


def _group_names(pairs: Iterable[tuple[Any, str]]) -> dict[str, list[Any]]:
    """Group the names of (name, message) pairs by message, in order of first occurrence."""
    names: dict[str, list[Any]] = {}
    for name, message in pairs:
        names.setdefault(message, []).append(name)
    return names
