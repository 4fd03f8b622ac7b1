"""Themes whose share of reviews changed over time or is high in one group.

Each comparison is Fisher's exact test. The significance level is divided equally among the
families of comparisons (over time, between groups, over time within a group), and within a family
by Bonferroni's correction, so it bounds the probability of any false alert in a report.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

from kerassent.reports.aggregation import ThemeMatrix
from kerassent.reports.dataset import BLANK_GROUP
from kerassent.reports.periods import Periods

SIGNIFICANCE_LEVEL = 0.05
MAX_THEME_COUNT = 30

_MIN_THEME_REVIEW_COUNT = 10
_MIN_SAMPLE_SIZE = 20
_MIN_TREND_GROUP_SIZE = 100
_MAX_TREND_GROUP_COUNT = 50
_WINDOW_LENGTHS = (1, 2, 3, 6, 12)
_MIN_SHARE_RATIO = 1.25
_MIN_SHARE_DIFFERENCE = 0.01


@dataclass(frozen=True)
class Alert:
    """A theme's share of reviews in a period or group, and in the reviews it is compared with.

    Attributes:
        theme: The theme's name.
        polarity: "negative" or "positive".
        group: The group's column and name, or `None` for all reviews.
        window: The indices of the first and last period, or `None` for a comparison of groups.
        count: The number of reviews in the sample with this theme and polarity.
        size: The number of reviews in the sample.
        baseline_count: As `count`, in the other periods, or without `window` the other groups.
        baseline_size: As `size`, in those reviews.
        log_p_value: The natural logarithm of the two-sided p-value, before correction.
    """

    theme: str
    polarity: str
    group: tuple[str, str] | None
    window: tuple[int, int] | None
    count: int
    size: int
    baseline_count: int
    baseline_size: int
    log_p_value: float

    @property
    def share(self) -> float:
        return self.count / self.size

    @property
    def baseline_share(self) -> float:
        return self.baseline_count / self.baseline_size

    @property
    def is_increase(self) -> bool:
        return self.share > self.baseline_share


@dataclass(frozen=True)
class _Comparisons:
    """Samples of one population of reviews, each compared with the rest of the population."""

    counts: np.ndarray  # (samples, series)
    sizes: np.ndarray  # (samples,)
    total_counts: np.ndarray  # (series,)
    total_size: int
    groups: list[tuple[str, str] | None]
    windows: list[tuple[int, int]] | None


def find_alerts(
    matrix: ThemeMatrix, periods: Periods | None, groups: Mapping[str, pd.Categorical]
) -> list[Alert] | None:
    """Test the commonest complaints and praise for differences between periods and groups.

    Args:
        matrix: The themes of each review.
        periods: The period of each review, if there are dates.
        groups: The group of each review, for each group column.

    Returns:
        The significant differences: more complaints first, then by p-value. `None` if there are
        too few reviews for any comparison.
    """
    selected = {
        polarity: matrix.rank_themes(polarity, _MIN_THEME_REVIEW_COUNT)[:MAX_THEME_COUNT]
        for polarity in matrix.indicators
    }
    series = [(matrix.themes[i], polarity) for polarity in selected for i in selected[polarity]]
    indicators = sparse.hstack(
        [matrix.indicators[polarity][:, themes] for polarity, themes in selected.items()], "csr"
    )
    families = [[_compare_groups(indicators, column, groups[column]) for column in groups]]
    if periods:
        families.append([_compare_periods(indicators, periods.codes, None)])
        families.append(list(_compare_periods_by_group(indicators, periods.codes, groups)))
    families = [family for family in families if any(each.counts.size for each in family)]
    if not families:
        return None
    alerts: list[Alert] = []
    for family in families:
        test_count = sum(comparisons.counts.size for comparisons in family)
        threshold = np.log(SIGNIFICANCE_LEVEL / len(families) / test_count)
        for comparisons in family:
            alerts += _test_comparisons(comparisons, series, threshold)
    return sorted(
        _remove_redundant_alerts(alerts),
        key=lambda alert: (alert.polarity != "negative", not alert.is_increase, alert.log_p_value),
    )


def _sum_by_code(indicators: sparse.csr_array, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the column sums and the number of rows for each non-negative code."""
    rows = np.flatnonzero(codes >= 0)
    membership = sparse.csr_array(
        (np.ones(len(rows), np.int64), (codes[rows], rows)),
        shape=(int(codes.max(initial=-1)) + 1, len(codes)),
    )
    return (membership @ indicators).toarray(), membership.sum(axis=1)


def _has_enough_reviews(sizes: np.ndarray, total_size: int) -> np.ndarray:
    return np.minimum(sizes, total_size - sizes) >= _MIN_SAMPLE_SIZE


def _compare_groups(
    indicators: sparse.csr_array, column: str, groups: pd.Categorical
) -> _Comparisons:
    counts, sizes = _sum_by_code(indicators, groups.codes)
    names = groups.categories[: len(sizes)]
    tested = _has_enough_reviews(sizes, sizes.sum()) & (names != BLANK_GROUP)
    keys: list[tuple[str, str] | None] = [(column, name) for name in names[tested]]
    return _Comparisons(counts[tested], sizes[tested], counts.sum(axis=0), sizes.sum(), keys, None)


def _compare_periods(
    indicators: sparse.csr_array, codes: np.ndarray, group: tuple[str, str] | None
) -> _Comparisons:
    """Compare each window of `_WINDOW_LENGTHS` periods, and each that extends to the last."""
    counts, sizes = _sum_by_code(indicators, codes)
    starts = np.flatnonzero(sizes)[1:]  # A window at the start is the complement of a later one.
    candidates = {
        (start, min(start + length, len(sizes)))
        for start in starts.tolist()
        for length in (*_WINDOW_LENGTHS, len(sizes))
    }
    starts, stops = np.array(sorted(candidates), int).reshape(-1, 2).T
    cumulative_counts = np.cumulative_sum(counts, axis=0, include_initial=True)
    cumulative_sizes = np.cumulative_sum(sizes, include_initial=True)
    tested = _has_enough_reviews(cumulative_sizes[stops] - cumulative_sizes[starts], sizes.sum())
    starts, stops = starts[tested], stops[tested]
    return _Comparisons(
        cumulative_counts[stops] - cumulative_counts[starts],
        cumulative_sizes[stops] - cumulative_sizes[starts],
        cumulative_counts[-1],
        cumulative_sizes[-1],
        [group] * len(starts),
        list(zip(starts.tolist(), (stops - 1).tolist(), strict=True)),
    )


def _compare_periods_by_group(
    indicators: sparse.csr_array, codes: np.ndarray, groups: Mapping[str, pd.Categorical]
) -> Iterator[_Comparisons]:
    for column, values in groups.items():
        sizes = pd.Series(values[codes >= 0]).value_counts()
        is_tested = sizes.between(_MIN_TREND_GROUP_SIZE, sizes.sum() - 1)
        for name in sizes.index[is_tested & (sizes.index != BLANK_GROUP)][:_MAX_TREND_GROUP_COUNT]:
            rows = np.flatnonzero(values == name)
            yield _compare_periods(indicators[rows], codes[rows], (column, name))


def _test_comparisons(
    comparisons: _Comparisons, series: list[tuple[str, str]], threshold: float
) -> Iterator[Alert]:
    """Yield each series' most significant window, or every group where its share is high."""
    if not comparisons.counts.size:
        return
    counts, sizes = comparisons.counts, comparisons.sizes[:, None]
    totals, total_size = comparisons.total_counts, comparisons.total_size
    shares, baselines = counts / sizes, (totals - counts) / (total_size - sizes)
    low, high = np.minimum(shares, baselines), np.maximum(shares, baselines)
    is_large = (high >= _MIN_SHARE_RATIO * low) & (high - low >= _MIN_SHARE_DIFFERENCE)
    # The log-likelihood ratio selects the few candidates that get the slower exact test.
    ratios = is_large * (
        _compute_log_likelihood(counts, sizes)
        + _compute_log_likelihood(totals - counts, total_size - sizes)
        - _compute_log_likelihood(totals, total_size)
    )
    if comparisons.windows is None:
        is_candidate = shares > baselines
    else:
        is_candidate = np.arange(len(ratios))[:, None] == ratios.argmax(axis=0)
    for sample, index in np.argwhere(is_candidate & (ratios > -threshold / 2)):
        count, size, total = int(counts[sample, index]), int(sizes[sample, 0]), int(totals[index])
        theme, polarity = series[index]
        alert = Alert(
            theme,
            polarity,
            comparisons.groups[sample],
            comparisons.windows[sample] if comparisons.windows else None,
            count,
            size,
            total - count,
            int(total_size) - size,
            0.0,
        )
        if (log_p_value := _compute_log_p_value(alert)) < threshold:
            yield replace(alert, log_p_value=log_p_value)


def _compute_log_likelihood(counts: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
    shares = counts / sizes
    return special.xlogy(counts, shares) + special.xlog1py(sizes - counts, -shares)


def _compute_log_p_value(alert: Alert) -> float:
    """Double the hypergeometric tail. Logarithms keep very small p-values ordered."""
    total, total_size = alert.count + alert.baseline_count, alert.size + alert.baseline_size
    first, last = (alert.count, min(total, alert.size)) if alert.is_increase else (0, alert.count)
    tail = stats.hypergeom.logpmf(np.arange(first, last + 1), total_size, total, alert.size)
    return float(np.log(2) + special.logsumexp(tail))


def _remove_redundant_alerts(alerts: list[Alert]) -> Iterator[Alert]:
    """Report each change once: for all reviews, or for the groups where it is more significant."""
    alerts = sorted(alerts, key=lambda alert: (alert.theme, alert.polarity))
    for _, iterator in groupby(alerts, key=lambda alert: (alert.theme, alert.polarity)):
        related = list(iterator)
        changes = [alert for alert in related if alert.window]
        if overall := next((alert for alert in changes if alert.group is None), None):
            local = [alert for alert in changes if alert.log_p_value < overall.log_p_value]
            opposite = [alert for alert in changes if alert.is_increase != overall.is_increase]
            changes = list(dict.fromkeys((local or [overall]) + opposite))
        increased = {alert.group for alert in changes if alert.is_increase}
        yield from changes
        yield from (alert for alert in related if not alert.window and alert.group not in increased)
