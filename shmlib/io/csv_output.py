"""Prevent formula injection in CSV files that are opened in a spreadsheet."""

import re
from typing import Any

_FORMULA = re.compile(r"(?![-+][\d.]*\Z)[=+\-@\t\r]")  # a signed number is not a formula


def escape_formula(cell: Any) -> Any:
    """Prefix an apostrophe to a string that a spreadsheet would evaluate as a formula.

    Examples
    --------
    >>> escape_formula("=SUM(A1)"), escape_formula("-1"), escape_formula("crack")
    ("'=SUM(A1)", '-1', 'crack')
    """
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
