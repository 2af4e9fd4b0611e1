from datetime import date, datetime

import pyarrow as pa
import pytest

from fgray.core.errors import FgrayError


def dated(*values):
    return pa.table({"text": ["News."] * len(values), "Publish Date": list(values)})


@pytest.mark.parametrize(
    "written",
    [
        *["2024-03-25", "2024/3/25", "2024-03-25T23:30:00-05:00", "20240325", "25.03.2024", "3/25/24 9:00"],
        *["March 25, 2024 ", "25-Mar-24", "Mon, 25 Mar 2024 09:00:00 EST", "45376"],
        *[1711360000, 1711360000.5, 1711360000000, date(2024, 3, 25), datetime(2024, 3, 25, 23)],
    ],
    ids=str,
)
def test_every_spelling_gives_the_same_day(read, written):
    assert read(dated(written))[0]["date"] == date(2024, 3, 25)


def test_missing_dates_are_null(read):
    assert [row["date"] for row in read(dated("", None, "N/A"))] == [None] * 3


def test_day_and_month_are_never_guessed(read):
    with pytest.raises(FgrayError, match=r"row 2: '01/02/2024'.*--date-order"):
        read(dated("05/05/2024", "01/02/2024"))
    assert read(dated("01/02/2024"), date_order="month-first")[0]["date"] == date(2024, 1, 2)
    assert read(dated("01/02/2024", "25/02/2024"))[0]["date"] == date(2024, 2, 1)


@pytest.mark.parametrize("written", ["soon", "2024", "March 2024", "2024-02-30"])
def test_unreadable_date_stops_only_work_that_uses_dates(read, written):
    with pytest.raises(FgrayError, match=f"row 1: '{written}' is not a date"):
        read(dated(written))
    assert read(dated(written), date_column="")[0]["date"] is None
    assert read(dated(written), "texts")[0]["date"] is None
