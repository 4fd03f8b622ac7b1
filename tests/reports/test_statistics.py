import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from kerassent.experiments import report_simulation as simulation
from kerassent.reports.aggregation import ThemeMatrix
from kerassent.reports.alerts import find_alerts
from kerassent.reports.periods import assign_periods
from kerassent.reports.regression import estimate_rating_effects
from kerassent.reports.themes import OVERALL_VERDICT


def create_matrix(**complaints):
    negative = sparse.csc_array(np.column_stack(list(complaints.values())).astype(int))
    return ThemeMatrix(list(complaints), {"negative": negative, "positive": 0 * negative})


def test_files_without_a_shift_rarely_have_alerts():
    assert simulation.measure_false_alert_rate(1000, file_count=60) <= 0.05


@pytest.mark.parametrize("shift", simulation.SHIFTS)
def test_large_shift_is_detected(shift):
    assert simulation.measure_detection_rate(5000, shift, ratio=4, file_count=4) == 1


def test_planted_rating_effect_is_within_its_interval():
    result = simulation.measure_effect_recovery(1000, effect=-1, file_count=60)
    assert result["estimate"] == pytest.approx(-1, abs=0.05)
    assert result["coverage"] >= 0.9 and result["margin"] < 0.3


def test_group_alert_has_the_counts_and_fisher_p_value():
    complaints = np.repeat([1, 0, 1, 0], [30, 70, 10, 190])
    groups = {"shop": pd.Categorical(["Soho"] * 100 + ["Leeds"] * 200)}
    (alert,) = find_alerts(create_matrix(queue=complaints), None, groups)
    assert (alert.group, alert.share, alert.baseline_share) == (("shop", "Soho"), 0.3, 0.05)
    expected = stats.fisher_exact([[30, 70], [10, 190]], "greater").pvalue
    assert np.exp(alert.log_p_value) == pytest.approx(2 * expected)


def test_decrease_is_reported_from_its_first_month():
    months = np.repeat(np.arange(12), 100)
    complaints = np.tile(np.arange(100), 12) < np.where(months < 4, 30, 10)
    periods = assign_periods((np.datetime64("2025-01") + months.astype("m8[M]")).astype("M8[D]"))
    (alert,) = find_alerts(create_matrix(queue=complaints), periods, {})
    assert (alert.window, alert.is_increase) == ((4, 11), False)


def test_more_reviews_at_the_same_share_is_no_change():
    months = np.repeat(np.arange(12), [100] * 9 + [1000] * 3)
    periods = assign_periods((np.datetime64("2025-01") + months.astype("m8[M]")).astype("M8[D]"))
    assert find_alerts(create_matrix(queue=np.arange(len(months)) % 5 == 0), periods, {}) == []


def test_small_file_is_not_tested():
    groups = {"shop": pd.Categorical(list("ab") * 10)}
    assert find_alerts(create_matrix(queue=np.ones(20)), None, groups) is None


def test_regression_separates_correlated_themes():
    random = np.random.default_rng(0)
    delay = random.random(2000) < 0.3
    food = random.random(2000) < np.where(delay, 0.8, 0.1)
    ratings = 4.5 - 2 * delay + random.normal(0, 0.3, 2000)
    matrix = create_matrix(food=food, delay=delay, **{OVERALL_VERDICT: ratings < 3})
    ratings[:100] = np.nan
    first, second = estimate_rating_effects(matrix, ratings)
    assert (first.theme, first.review_count) == ("delay", delay[100:].sum())
    assert first.lower < -2 < first.upper and second.lower < 0 < second.upper
    assert first.mean_change == pytest.approx(-0.6, abs=0.05)


def test_regression_omits_what_it_cannot_estimate():
    first, second = np.arange(200) % 2 == 0, np.arange(200) % 5 == 0
    matrix = create_matrix(seat=first, legroom=first, food=second)
    assert [each.theme for each in estimate_rating_effects(matrix, 5.0 - first - second)] == [
        "food"
    ]
    assert estimate_rating_effects(matrix, np.full(200, 5.0)) == []
