"""Tests of the temperature units, through both readers that use them."""

import pandas as pd
import pytest

from shmlib.io.metadata import read_metadata
from shmlib.io.series import read_series


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        *((name, 50) for name in ["temp_f", "TempF", "Temp (°F)", "temp degF", "temp [F]"]),
        ("temperature_fahrenheit", 50),
        ("temp_k", 283.15),
        ("temp_c", 10),
        ("temperature", 10),
        ("temp_f (°C)", 10),
    ],
)
def test_convert_to_celsius_applies_to_metadata_and_series(heading, value, tmp_path):
    path = tmp_path / "table.csv"
    rows = "".join(f"2024-01-0{day},2.5,{value}\n" for day in range(1, 6))
    path.write_text(f"date,f1,{heading}\n{rows}", "utf-8")
    assert read_series(path, pd.Timestamp("2024-12-31")).temperatures.to_numpy() == pytest.approx(
        10
    )

    path.write_text(f"file_name,{heading}\na.csv,{value}\n", "utf-8")
    metadata, _ = read_metadata(path, [tmp_path / "a.csv"])
    assert metadata.temperature[0] == pytest.approx(10)
