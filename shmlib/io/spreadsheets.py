"""Read Excel and OpenDocument workbooks."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from shmlib.io.cleaning import build_table, format_cell
from shmlib.io.headers import SAMPLE_ROW_COUNT, find_layout
from shmlib.io.limits import check_zip_size
from shmlib.io.tables import MIN_LENGTH_RATIO, Table

SPREADSHEET_SUFFIXES = [".xlsx", ".xlsm", ".xls", ".ods"]


def read_spreadsheet(path: Path) -> list[Table]:
    """Read a table from each sheet, skipping short sheets that hold none, such as notes."""
    check_zip_size(path)
    sheets = pd.read_excel(path, None, header=None, engine="calamine", dtype=object)
    tables = []
    for name, sheet in sheets.items():
        try:
            layout = find_layout(sheet[:SAMPLE_ROW_COUNT].map(format_cell).to_numpy().tolist())
            body = sheet[layout.first_row :].infer_objects()
            table = build_table(body.set_axis(body.index + 1), layout)
            tables.append(replace(table, group=name if len(sheets) > 1 else "", standalone=True))
        except ValueError:
            if len(sheet) >= MIN_LENGTH_RATIO * max(map(len, sheets.values())):
                raise
    return tables
