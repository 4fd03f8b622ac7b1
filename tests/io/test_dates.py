from datetime import date

import pandas as pd
import pytest

from kerassent.errors import KerassentError
from kerassent.io.dates import DateParser
from kerassent.io.readers import open_table


def parse_dates(*values, day_first=None):
    frame = pd.DataFrame({"date": values})
    parser = DateParser(open_table(frame), "date", day_first)
    return parser.parse(frame), parser


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-25",
        "2024-03-25T23:10:00+09:00",
        "2024/03/25 08:00",
        "25/03/2024",
        "3/25/24 1:05 PM",
        "25.03.2024",
        "March 25, 2024",
        "March 25th, 2024 at 1:05 PM",
        "25-Mar-24",
        "03 25, 2024",
        "20240325",
        "202403251030",
        "45376",
        "1711368000",
        "1711368000000",
        1711368000.0,
        pd.Timestamp("2024-03-25 23:00", tz="America/New_York"),
        "Mon Mar 25 10:00:00 +0000 2024",
        "Mon, 25 Mar 2024 10:00:00 GMT",
        "Reviewed in Canada on March 25, 2024",
        "Reviewed in India on 25 March 2024",
        "Bewertet am 25. März 2024",
        "25 de marzo de 2024",
        "2024年3月25日",
    ],
)
def test_date_formats(value):
    assert parse_dates(value)[0] == [date(2024, 3, 25)]


def test_column_has_one_date_order():
    assert parse_dates("01/02/2024", "13/02/2024")[0][0] == date(2024, 2, 1)
    assert parse_dates("01/02/2024", day_first=False)[0] == [date(2024, 1, 2)]
    assert parse_dates("13/02/2024", "14/02/2024", "02/13/2024")[0][2] is None
    with pytest.raises(KerassentError, match=r"index 0: .*`day_first`"):
        parse_dates("01/02/2024")


def test_invalid_dates_are_undated_and_counted():
    invalid = ["2 weeks ago", "a month ago", "March 30", "2024-13-01", "0001-01-01", "7", None]
    dates, parser = parse_dates("2024-03-25", *invalid)
    assert dates == [date(2024, 3, 25)] + [None] * 7
    assert (
        parser.describe() == "7 rows are undated; '2 weeks ago' in index 1 is not a calendar date."
    )
