"""Seeded simulations of the report's alerts and rating regression, with planted effects.

Run `python -m kerassent.experiments.report_simulation` to print the tables in docs/report.md.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from kerassent.reports.aggregation import ThemeMatrix
from kerassent.reports.alerts import Alert, find_alerts
from kerassent.reports.periods import Periods, assign_periods
from kerassent.reports.regression import estimate_rating_effects

type Shift = Literal["step", "spike", "group", "group step"]

SHIFTS: tuple[Shift, ...] = ("step", "spike", "group", "group step")
THEMES = [f"theme {index}" for index in range(20)]
PLANTED_THEME = THEMES[0]
PLANTED_GROUP = ("branch", "A")
BASE_SHARE = 0.1

_MONTH_COUNT = 24
_SHIFT_START = 18
_BRANCHES = list("ABCDE")


@dataclass(frozen=True)
class SimulatedFile:
    """The themes, periods and groups of simulated reviews."""

    matrix: ThemeMatrix
    periods: Periods | None
    groups: dict[str, pd.Categorical]

    def find_alerts(self) -> list[Alert]:
        return find_alerts(self.matrix, self.periods, self.groups) or []


def simulate_file(
    random: np.random.Generator, review_count: int, shift: Shift | None = None, ratio: float = 1.0
) -> SimulatedFile:
    """Simulate two years of reviews of five branches, with 20 correlated themes.

    Args:
        random: The source of randomness.
        review_count: The number of reviews.
        shift: Where complaints about `PLANTED_THEME` are more frequent: in the last six months
            ("step"), in one month ("spike"), in `PLANTED_GROUP` ("group"), or in its last six
            months ("group step").
        ratio: Their share there, as a multiple of `BASE_SHARE`.
    """
    months = random.integers(_MONTH_COUNT, size=review_count)
    branches = random.integers(len(_BRANCHES), size=review_count)
    is_shifted = {
        None: np.zeros(review_count, bool),
        "step": months >= _SHIFT_START,
        "spike": months == _SHIFT_START,
        "group": branches == 0,
        "group step": (branches == 0) & (months >= _SHIFT_START),
    }[shift]
    # Dissatisfied reviewers complain about several themes at once, and praise few.
    dissatisfaction = random.uniform(0, 2, (review_count, 1))
    shares = np.append(BASE_SHARE, np.geomspace(0.2, 0.01, len(THEMES) - 1))
    probabilities = {
        "negative": shares * dissatisfaction,
        "positive": shares * (2 - dissatisfaction),
    }
    probabilities["negative"][is_shifted, 0] *= ratio
    indicators = {
        polarity: sparse.csc_array((random.random(each.shape) < each).astype(np.int64))
        for polarity, each in probabilities.items()
    }
    return SimulatedFile(
        ThemeMatrix(THEMES, indicators),
        assign_periods((np.datetime64("2025-01") + months.astype("m8[M]")).astype("M8[D]")),
        {PLANTED_GROUP[0]: pd.Categorical.from_codes(branches, _BRANCHES)},
    )


def measure_false_alert_rate(review_count: int, file_count: int, seed: int = 0) -> float:
    """Return the share of simulated files without a shift that have any alert."""
    random = np.random.default_rng(seed)
    files = (simulate_file(random, review_count) for _ in range(file_count))
    return sum(bool(file.find_alerts()) for file in files) / file_count


def measure_detection_rate(
    review_count: int, shift: Shift, ratio: float, file_count: int, seed: int = 0
) -> float:
    """Return the share of simulated files with an alert that describes the planted shift."""
    random = np.random.default_rng(seed)
    files = (simulate_file(random, review_count, shift, ratio) for _ in range(file_count))
    return (
        sum(any(_describes_shift(alert, shift) for alert in file.find_alerts()) for file in files)
        / file_count
    )


def measure_effect_recovery(
    review_count: int, effect: float, file_count: int, seed: int = 0
) -> dict[str, float]:
    """Plant `effect` stars for a complaint about `PLANTED_THEME`, and estimate it.

    Every other complaint costs 0.1 stars and every praise adds 0.05. Ratings are whole stars from
    1 to 5, drawn from a binomial distribution with that mean.

    Returns:
        The mean `estimate`, the mean `margin` of the 95% interval, and its `coverage`: the share
        of files whose interval contains `effect`.
    """
    random = np.random.default_rng(seed)
    weights = np.append(effect, np.full(len(THEMES) - 1, -0.1))
    rows = []
    for _ in range(file_count):
        matrix = simulate_file(random, review_count).matrix
        complaints, praise = matrix.indicators["negative"], matrix.indicators["positive"]
        means = 4 + complaints @ weights + 0.05 * praise.sum(axis=1)
        stars = 1.0 + random.binomial(4, np.clip((means - 1) / 4, 0, 1))
        effects = {each.theme: each for each in estimate_rating_effects(matrix, stars)}
        fit = effects[PLANTED_THEME]
        margin = fit.upper - fit.coefficient
        rows.append((fit.coefficient, margin, fit.lower <= effect <= fit.upper))
    return dict(zip(("estimate", "margin", "coverage"), np.mean(rows, 0).tolist(), strict=True))


def run_simulations(file_count: int = 100) -> dict[str, pd.DataFrame]:
    """Return the tables of detection rates, false alert rates and recovered rating effects.

    Each detection rate uses `file_count` files, and the other figures ten times as many.
    """
    detection = {
        (review_count, shift): {
            f"{BASE_SHARE * ratio:.0%}": measure_detection_rate(
                review_count, shift, ratio, file_count
            )
            for ratio in (1.5, 2, 3, 4)
        }
        for review_count in (1000, 10_000)
        for shift in SHIFTS
    }
    false_alerts = {
        review_count: {"rate": measure_false_alert_rate(review_count, 10 * file_count)}
        for review_count in (200, 1000, 10_000)
    }
    effects = {
        effect: measure_effect_recovery(1000, effect, 10 * file_count) for effect in (0, -0.3, -1)
    }
    tables: dict[str, dict] = {
        "detection": detection,
        "false alerts": false_alerts,
        "rating effects": effects,
    }
    return {name: pd.DataFrame.from_dict(rows, orient="index") for name, rows in tables.items()}


def _describes_shift(alert: Alert, shift: Shift) -> bool:
    """Require the theme, direction and group, and a window that overlaps the planted one."""
    if (alert.theme, alert.polarity, alert.is_increase) != (PLANTED_THEME, "negative", True):
        return False
    if alert.group != (PLANTED_GROUP if shift.startswith("group") else None):
        return False
    if alert.window is None or shift == "group":
        return alert.window is None and shift == "group"
    last_month = _SHIFT_START if shift == "spike" else _MONTH_COUNT - 1
    return alert.window[0] <= last_month and alert.window[1] >= _SHIFT_START


if __name__ == "__main__":
    for name, table in run_simulations().items():
        print(f"{name}\n{table.round(3)}\n")
