"""Rendering of the report's page. Its summary is plain HTML and needs no JavaScript."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

import jinja2
import numpy as np

from kerassent.reports import alerts, regression
from kerassent.reports.aggregation import build_theme_matrix, summarize_theme
from kerassent.reports.dataset import ReportDataset
from kerassent.reports.payload import Payload
from kerassent.reports.periods import Periods, format_date
from kerassent.reports.themes import NO_THEME, OVERALL_VERDICT

_SUMMARY_THEME_COUNT = 5


@dataclass
class SkippedRows:
    """The rows that are not counted as reviews. `errors` has the first (row, message) pairs."""

    empty_count: int = 0
    error_count: int = 0
    errors: list[tuple[str, str]] = field(default_factory=list)


def render_page(
    dataset: ReportDataset,
    payload: Payload,
    skipped: SkippedRows,
    source_name: str,
    model_name: str,
) -> str:
    """Compute the summary of `dataset` and return the self-contained HTML page."""
    matrix = build_theme_matrix(dataset)
    rankings = {polarity: matrix.rank_themes(polarity) for polarity in matrix.indicators}

    def summarize_unranked(theme: str) -> dict | None:
        if theme not in matrix.themes:
            return None
        index = matrix.themes.index(theme)
        return {each: summarize_theme(dataset, matrix, index, each) for each in rankings}

    ratings, periods = dataset.ratings, dataset.periods
    context = {
        "dataset": dataset,
        "payload": payload,
        "skipped": skipped,
        "source_name": source_name,
        "model_name": model_name,
        "review_count": len(dataset),
        "mentioning_count": dataset.mentions["review"].nunique(),
        "polarity_counts": {
            polarity: np.count_nonzero(indicators.sum(axis=1))
            for polarity, indicators in matrix.indicators.items()
        },
        "theme_counts": {polarity: len(ranking) for polarity, ranking in rankings.items()},
        "summaries": {
            polarity: [
                summarize_theme(dataset, matrix, index, polarity)
                for index in ranking[:_SUMMARY_THEME_COUNT]
            ]
            for polarity, ranking in rankings.items()
        },
        "verdict": summarize_unranked(OVERALL_VERDICT),
        "unassigned": summarize_unranked(NO_THEME),
        "alerts": alerts.find_alerts(matrix, periods, dataset.groups),
    }
    if ratings and ratings.unrated_count < len(dataset):
        context["mean_rating"] = np.nanmean(ratings.values)
        context["effects"] = regression.estimate_rating_effects(matrix, ratings.values)
    if dataset.dates is not None:
        context["undated_count"] = int(np.isnat(dataset.dates).sum())
    if periods and dataset.dates is not None:
        dates = dataset.dates[periods.codes >= 0]
        context["date_range"] = (format_date(dates.min()), format_date(dates.max()))
        context["outlier_date_count"] = int((~np.isnat(dataset.dates[periods.codes < 0])).sum())
    if dataset.languages is not None:
        context["language_counts"] = dataset.languages.value_counts().to_dict()
    return _create_environment().get_template("report.html").render(context)


def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kerassent.reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": _format_percent,
        "signed": _format_signed,
        "count_of": _format_count,
    }
    environment.globals |= {
        "make_link": _make_link,
        "make_alert_link": _make_alert_link,
        "describe_window": _describe_window,
        "regression": regression,
        "max_tested_theme_count": alerts.MAX_THEME_COUNT,
        "significance_level": alerts.SIGNIFICANCE_LEVEL,
    }
    return environment


def _format_percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def _format_signed(value: float, digits: int) -> str:
    return f"{value:+z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _make_link(**filters: str) -> str:
    return f"#{urlencode(filters)}"


def _make_alert_link(alert: alerts.Alert, periods: Periods | None) -> str:
    filters = {"theme": alert.theme, "polarity": alert.polarity}
    if alert.group:
        filters[f"group:{alert.group[0]}"] = alert.group[1]
    if alert.window and periods:
        filters["from"], filters["to"] = (periods.keys[index] for index in alert.window)
    return _make_link(**filters)


def _describe_window(window: tuple[int, int], periods: Periods) -> tuple[str, str]:
    """Return the wording for a window of periods and for the periods outside it."""
    first, last = (periods.names[index] for index in window)
    prefix = "the week of " if periods.unit == "week" else ""
    if window[1] == len(periods.names) - 1 and first != last:
        return f"since {prefix}{first}", "before"
    baseline = "before" if window[1] == len(periods.names) - 1 else "at other times"
    if first == last:
        return f"{'on' if periods.unit == 'day' else 'in'} {prefix}{first}", baseline
    return f"from {prefix}{first} to {prefix}{last}", baseline
