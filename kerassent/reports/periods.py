"""The time axis of a report: consecutive months, or weeks or days for a short date range."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_DAY = np.timedelta64(1, "D")
_MAX_DAILY_RANGE_DAYS = 31
_MAX_WEEKLY_RANGE_DAYS = 120
_MAX_OUTLIER_SHARE = 0.02
_MAX_GAP_DAYS = 3653
_MIN_DENSE_DATE_COUNT = 20


@dataclass(frozen=True)
class Periods:
    """Consecutive periods, and the period of each review.

    Attributes:
        unit: "day", "week" or "month".
        keys: Each period's ISO month or first day, as used in the page's URL.
        names: Each period's display name.
        codes: Each review's index into `keys`, or -1 if its date is missing or an outlier.
    """

    unit: str
    keys: list[str]
    names: list[str]
    codes: np.ndarray


def assign_periods(dates: np.ndarray) -> Periods | None:
    """Assign each review to a period.

    Args:
        dates: One `datetime64[D]` for each review; NaT where it is undated.

    Returns:
        The periods, or `None` if no review has a date.
    """
    dated = dates[~np.isnat(dates)]
    if not len(dated):
        return None
    first, last = _find_date_range(np.sort(dated))
    day_count = (last - first).astype(int) + 1
    if day_count <= _MAX_DAILY_RANGE_DAYS:
        unit, starts = "day", np.arange(first, last + _DAY)
    elif day_count <= _MAX_WEEKLY_RANGE_DAYS:
        monday = np.busday_offset(first, 0, roll="backward", weekmask="Mon")
        unit, starts = "week", np.arange(monday, last + _DAY, 7 * _DAY)
    else:
        unit, starts = "month", np.unique(np.arange(first, last + _DAY).astype("M8[M]"))
    codes = np.searchsorted(starts.astype("M8[D]"), dates, side="right") - 1
    codes[~((dates >= first) & (dates <= last))] = -1
    names = [format_date(start, with_day=unit != "month") for start in starts]
    return Periods(unit, starts.astype(str).tolist(), names, codes)


def format_date(date: np.datetime64, *, with_day: bool = True) -> str:
    """Format a date as "5 Mar 2026" or "Mar 2026", in every locale."""
    timestamp = pd.Timestamp(date)
    month = f"{timestamp.month_name()[:3]} {timestamp.year}"
    return f"{timestamp.day} {month}" if with_day else month


def _find_date_range(dates: np.ndarray) -> tuple[np.datetime64, np.datetime64]:
    """Return the first and last of the sorted `dates`, without outliers."""
    # A gap of a decade separates placeholders such as 1970-01-01, however many there are.
    gaps = np.diff(dates).astype(int)
    dates = max(reversed(np.split(dates, np.flatnonzero(gaps > _MAX_GAP_DAYS) + 1)), key=len)
    outlier_limit = max(1, int(_MAX_OUTLIER_SHARE * len(dates)))
    if len(dates) <= 2 * outlier_limit:
        return dates[0], dates[-1]
    central_range = (dates[-1 - outlier_limit] - dates[outlier_limit]).astype(int)
    gap_limit = max(central_range / 2, 31 if len(dates) >= _MIN_DENSE_DATE_COUNT else 730)
    splits = np.flatnonzero(np.diff(dates).astype(int) > gap_limit) + 1
    start = splits[splits <= outlier_limit].max(initial=0)
    stop = splits[splits >= len(dates) - outlier_limit].min(initial=len(dates))
    return dates[start], dates[stop - 1]
