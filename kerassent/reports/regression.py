"""The association between complaints and the rating, from one regression over all themes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

from kerassent.reports.aggregation import ThemeMatrix
from kerassent.reports.themes import OVERALL_VERDICT

CONFIDENCE_LEVEL = 0.95
MIN_COMPLAINT_COUNT = 10
MIN_RATED_COUNT = 50

_MAX_THEME_COUNT = 40
_REVIEWS_PER_THEME = 25


@dataclass(frozen=True)
class RatingEffect:
    """The difference in rating that goes with a complaint about one theme.

    Attributes:
        theme: The theme's name.
        review_count: The number of rated reviews with the complaint.
        share: Their share of all rated reviews.
        coefficient: The difference in one review's rating, with other themes held equal.
        lower: The lower bound of the coefficient's confidence interval.
        upper: The upper bound.
    """

    theme: str
    review_count: int
    share: float
    coefficient: float
    lower: float
    upper: float

    @property
    def mean_change(self) -> float:
        """The coefficient's contribution to the mean rating of all reviews."""
        return self.coefficient * self.share


def estimate_rating_effects(matrix: ThemeMatrix, ratings: np.ndarray) -> list[RatingEffect]:
    """Regress the rating on indicators of complaint and praise for the commonest themes.

    Rarer themes are pooled into one complaint and one praise indicator. The overall verdict is
    excluded, since it restates the rating. Intervals use HC3 standard errors, because a bounded
    rating has no constant variance.

    Args:
        matrix: The themes of each review.
        ratings: Each review's rating; NaN where it has none.

    Returns:
        The effects of complaints, largest loss first. Empty if there are too few rated reviews
        or the rating is constant. A theme whose effect cannot be separated from another's is
        omitted.
    """
    rated = np.flatnonzero(np.isfinite(ratings))
    targets = ratings[rated]
    if len(rated) < MIN_RATED_COUNT or np.ptp(targets) == 0:
        return []
    matrix = ThemeMatrix(
        matrix.themes, {polarity: each[rated] for polarity, each in matrix.indicators.items()}
    )
    theme_limit = min(_MAX_THEME_COUNT, len(rated) // _REVIEWS_PER_THEME)
    themes = matrix.rank_themes("negative", MIN_COMPLAINT_COUNT)[:theme_limit]
    praised = matrix.rank_themes("positive", MIN_COMPLAINT_COUNT)[:theme_limit]
    design = sparse.hstack(
        [
            *_select_indicators(matrix, "negative", themes),
            *_select_indicators(matrix, "positive", praised),
            np.ones((len(rated), 1)),
        ],
        format="csr",
        dtype=float,
    )
    coefficients, margins = _fit_least_squares(design, targets)
    counts = matrix.count_reviews("negative")
    effects = [
        RatingEffect(
            matrix.themes[theme],
            int(counts[theme]),
            float(counts[theme] / len(rated)),
            float(coefficient),
            float(coefficient - margin),
            float(coefficient + margin),
        )
        for theme, coefficient, margin in zip(themes, coefficients, margins, strict=False)
        if np.isfinite(margin)
    ]
    return sorted(effects, key=lambda effect: effect.mean_change)


def _select_indicators(
    matrix: ThemeMatrix, polarity: str, themes: np.ndarray
) -> tuple[sparse.csc_array, np.ndarray]:
    """Return the columns of `themes`, and one column for any other theme."""
    indicators = matrix.indicators[polarity]
    is_other = np.array([theme != OVERALL_VERDICT for theme in matrix.themes], int)
    is_other[themes] = 0
    return indicators[:, themes], np.sign(indicators @ is_other)[:, None]


def _fit_least_squares(
    design: sparse.csr_array, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients and interval half-widths. A collinear column's half-width is NaN."""
    gram = (design.T @ design).toarray()
    inverse = np.linalg.pinv(gram, rtol=1e-10, hermitian=True)
    coefficients = inverse @ (design.T @ targets)
    leverages = design.multiply(design @ inverse).sum(axis=1)
    residuals = (targets - design @ coefficients) / np.maximum(1 - leverages, 1e-6)
    covariance = inverse @ (design.T @ design.multiply(residuals[:, None] ** 2)).toarray() @ inverse
    projection = np.diag(inverse @ gram)
    # A rare indicator's variance is estimated from its own few reviews.
    degrees_of_freedom = np.clip(np.diag(gram) - 1, 1, len(targets) - projection.sum())
    quantiles = stats.t.ppf((1 + CONFIDENCE_LEVEL) / 2, degrees_of_freedom)
    margins = quantiles * np.sqrt(np.maximum(np.diag(covariance), 0))
    return coefficients, np.where(np.isclose(projection, 1), margins, np.nan)
