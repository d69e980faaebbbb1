"""Tests of `shmlib.io.spreadsheets`."""

import pandas as pd
from numpy.testing import assert_allclose

from shmlib import read_record
from tests.io.samples import SECONDS, VALUES


def test_read_spreadsheet_skips_title_and_notes_sheet(tmp_path):
    table = pd.DataFrame({"Time (s)": SECONDS, "deck": VALUES[:, 0], "pier": VALUES[:, 1]})
    with pd.ExcelWriter(tmp_path / "record.xlsx") as workbook:
        pd.DataFrame(["Windy"]).to_excel(workbook, sheet_name="notes", header=False, index=False)
        table.to_excel(workbook, sheet_name="data", startrow=2, index=False)
        workbook.sheets["data"]["A1"] = "North span"
    record = read_record(tmp_path / "record.xlsx")
    assert (record.channels, record.fs) == (["deck", "pier"], 200)
    assert_allclose(record.values, VALUES)
