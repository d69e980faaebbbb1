import pandas as pd
import pytest

from shmlib.io.dates import AmbiguousDateError
from shmlib.io.record_times import find_record_times


def find_times(names, clocks=None):
    """Date the records `names`, whose time columns begin with the texts `clocks`."""
    starts = [1.7e9 + index for index in range(len(names))] if clocks else None
    records = pd.DataFrame({"start": starts, "start_text": clocks}, names, dtype=object)
    return find_record_times(records).time.dt.strftime("%Y-%m-%d %H:%M").tolist()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["05-01-2024_0130.csv", "25-01-2024_0200.csv"], ["2024-01-05 01:30", "2024-01-25 02:00"]),
        (["01-05-2024.csv", "01-25-2024.csv"], ["2024-01-05 00:00", "2024-01-25 00:00"]),
        (["export_2025-03-01/acc_20240105T0130.csv"], ["2024-01-05 01:30"]),
        (["2024-01-05/deck.csv"], ["2024-01-05 00:00"]),
    ],
)
def test_find_record_times_parses_names(names, expected):
    assert find_times(names) == expected


def test_find_record_times_orders_day_and_month_once():
    names, clocks = ["a.csv", "b.csv"], ["01/02/2024 10:00:00", "01/13/2024 10:00:00"]
    assert find_times(names, clocks) == ["2024-01-02 10:00", "2024-01-13 10:00"]


def test_find_record_times_takes_names_as_evidence():
    clocks = ["01/02/2024 10:00:00", "01/03/2024 10:00:00"]
    assert find_times(["2024-01-02.csv", "2024-01-03.csv"], clocks)[1] == "2024-01-03 10:00"
    assert find_times(["2024-02-01.csv", "2024-03-01.csv"], clocks)[1] == "2024-03-01 10:00"
    with pytest.raises(AmbiguousDateError):
        find_times(["a.csv", "b.csv"], clocks)


def test_find_record_times_keeps_local_time():
    clocks = ["2024-01-05T00:30:00+09:00", "2024-07-05T00:30:00+10:00"]
    assert find_times(["a.csv", "b.csv"], clocks) == ["2024-01-05 00:30", "2024-07-05 00:30"]


def test_find_record_times_rejects_ambiguous_metadata():
    records = pd.DataFrame({"time": ["02/03/2024", "01/03/2024"]}, ["a.csv", "b.csv"])
    with pytest.raises(AmbiguousDateError, match="day first or month first"):
        find_record_times(records.assign(start=None, start_text=None))
