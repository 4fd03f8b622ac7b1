import numpy as np
import pytest

from kerassent.reports.periods import assign_periods


def create_dates(first, last, *others):
    return np.append(np.arange(first, last, dtype="M8[D]"), np.array(others, "M8[D]"))


@pytest.mark.parametrize(
    ("last", "unit", "period_count", "first_name"),
    [
        ("2024-01-11", "day", 8, "3 Jan 2024"),
        ("2024-03-01", "week", 9, "1 Jan 2024"),
        ("2025-01-01", "month", 12, "Jan 2024"),
        ("2039-01-01", "month", 180, "Jan 2024"),
    ],
)
def test_unit_depends_on_the_range(last, unit, period_count, first_name):
    periods = assign_periods(create_dates("2024-01-03", last))
    assert (periods.unit, len(periods.keys), periods.names[0]) == (unit, period_count, first_name)
    assert (periods.codes.min(), periods.codes.max()) == (0, period_count - 1)


@pytest.mark.parametrize(
    "outliers",
    [["1900-01-01"], ["2021-06-01"], ["2204-01-01", "0202-01-01"], ["1970-01-01"] * 100, ["NaT"]],
)
@pytest.mark.parametrize("last", ["2024-01-25", "2025-01-01"])
def test_outliers_do_not_change_the_axis(outliers, last):
    dates = np.repeat(create_dates("2024-01-01", last), 10)
    periods = assign_periods(np.append(dates, np.array(outliers, "M8[D]")))
    assert periods.keys == assign_periods(dates).keys
    assert (periods.codes == -1).sum() == len(outliers)


def test_sparse_dates_are_not_outliers():
    periods = assign_periods(np.array(["2023-01-31", "NaT", "2023-06-05", "2023-12-01"], "M8[D]"))
    assert periods.codes.tolist() == [0, -1, 5, 11]
    assert assign_periods(np.array(["NaT"], "M8[D]")) is None
