"""Tests of the policy for the order of day and month."""

import pandas as pd
import pytest

from shmlib.io.dates import AmbiguousDateError, parse_dates

CONSECUTIVE_DAYS = ["01/03/2024", "02/03/2024", "03/03/2024"]
TWO_MONTHS = ["01/03/2024", "02/03/2024", "01/04/2024"]
ONE_DAY = ["01/03/2024 10:00", "01/03/2024 11:00"]


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (["2024-03-01"], {}, "2024-03-01"),
        (["01/03/2024", "13/03/2024"], {}, "2024-03-01"),
        (["01/03/2024", "01/13/2024"], {}, "2024-01-03"),
        (CONSECUTIVE_DAYS, {"day_first": True}, "2024-03-01"),
        (CONSECUTIVE_DAYS, {"day_first": False}, "2024-01-03"),
        (TWO_MONTHS, {"is_sorted": True}, "2024-03-01"),
        (TWO_MONTHS[::-1], {"is_sorted": True}, "2024-04-01"),
        (["01/03/2024 23:59", "02/03/2024 00:00"], {}, "2024-03-01 23:59"),
        (["01/03/2024 23:59", "01/04/2024 00:00"], {}, "2024-01-03 23:59"),
        (CONSECUTIVE_DAYS, {"required": "order"}, "2024-03-01"),
        (ONE_DAY, {"required": "intervals"}, "2024-03-01 10:00"),
    ],
)
def test_parse_dates_resolves_day_and_month(texts, options, expected):
    assert parse_dates(pd.Series(texts), **options).iloc[0] == pd.Timestamp(expected)


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["01/03/2024"], {}),
        (ONE_DAY, {}),
        (CONSECUTIVE_DAYS, {"is_sorted": True}),
        (CONSECUTIVE_DAYS, {"required": "intervals"}),
        (TWO_MONTHS, {"required": "order"}),
    ],
)
def test_parse_dates_rejects_ambiguous_dates(texts, options):
    with pytest.raises(AmbiguousDateError, match=r"'01/03/2024.*day first or month first"):
        parse_dates(pd.Series(texts), **options)
