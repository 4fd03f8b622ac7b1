"""Counts of the reviews that criticize or praise each theme, with their phrases and quotes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from kerassent.reports.dataset import ReportDataset
from kerassent.reports.themes import UNRANKED_THEMES

_PHRASE_COUNT = 4
_TERM_COUNT = 5
_QUOTE_LENGTH_RANGE = (45, 130)
_QUOTE_CANDIDATE_COUNT = 20


@dataclass(frozen=True)
class ThemeMatrix:
    """Which reviews criticize and praise which themes.

    Attributes:
        themes: The name of each column.
        indicators: For "negative" and "positive", a 0/1 matrix of shape (reviews, themes).
    """

    themes: list[str]
    indicators: dict[str, sparse.csc_array]

    def count_reviews(self, polarity: str) -> np.ndarray:
        """Return the number of reviews with `polarity` for each theme."""
        return self.indicators[polarity].sum(axis=0)

    def rank_themes(self, polarity: str, min_review_count: int = 1) -> np.ndarray:
        """Return theme indices by descending review count, without `UNRANKED_THEMES`."""
        counts = self.count_reviews(polarity)
        order = np.argsort(-counts, kind="stable")
        is_ranked = ~pd.Index(self.themes).isin(UNRANKED_THEMES) & (counts >= min_review_count)
        return order[is_ranked[order]]


@dataclass(frozen=True)
class ThemeSummary:
    """The mentions of one theme with one polarity. Every count is a number of reviews."""

    theme: str
    polarity: str
    review_count: int
    opposite_count: int
    terms: dict[str, int]
    phrases: dict[str, int]
    quote: str | None


def build_theme_matrix(dataset: ReportDataset) -> ThemeMatrix:
    """Count each review at most once for each theme and polarity."""
    themes = dataset.mentions["theme"].cat.categories.tolist()
    indicators = {}
    for polarity in ("negative", "positive"):
        mentions = dataset.mentions.loc[_has_polarity(dataset, polarity), ["review", "theme"]]
        coordinates = (mentions["review"], mentions["theme"].cat.codes)
        counts = sparse.csc_array(
            (np.ones(len(mentions), np.int64), coordinates), shape=(len(dataset), len(themes))
        )
        indicators[polarity] = counts.sign()
    return ThemeMatrix(themes, indicators)


def summarize_theme(
    dataset: ReportDataset, matrix: ThemeMatrix, theme_index: int, polarity: str
) -> ThemeSummary:
    """Return the counts, commonest terms and phrases, and a quote for one theme and polarity."""
    is_selected = _has_polarity(dataset, polarity) & (
        dataset.mentions["theme"].cat.codes.to_numpy() == theme_index
    )
    mentions = dataset.mentions[is_selected]
    opinions = dataset.opinions[is_selected[dataset.opinions["mention"]]]
    opinions = opinions.assign(review=dataset.mentions["review"].to_numpy()[opinions["mention"]])
    terms = _count_reviews(mentions, "term", _TERM_COUNT)
    phrases = _count_reviews(opinions, "phrase", _PHRASE_COUNT)
    opposite = "positive" if polarity == "negative" else "negative"
    return ThemeSummary(
        matrix.themes[theme_index],
        polarity,
        int(matrix.count_reviews(polarity)[theme_index]),
        int(matrix.count_reviews(opposite)[theme_index]),
        terms,
        phrases,
        _select_quote(mentions, opinions, phrases),
    )


def _has_polarity(dataset: ReportDataset, polarity: str) -> np.ndarray:
    return (np.array(dataset.labels) == polarity)[dataset.mentions["label"]]


def _count_reviews(frame: pd.DataFrame, column: str, limit: int) -> dict[str, int]:
    counts = frame[["review", column]].drop_duplicates()[column].value_counts(sort=False)
    return counts[counts > 0].nlargest(limit).to_dict()


def _select_quote(
    mentions: pd.DataFrame, opinions: pd.DataFrame, phrases: dict[str, int]
) -> str | None:
    """Prefer a clause of readable length that contains the term and a common phrase."""
    if mentions.empty:
        return None
    clauses = mentions["evidence"].fillna("")
    common = opinions[opinions["phrase"].isin(list(phrases)[:2])]
    scores = (
        8 * mentions.index.isin(common["mention"])
        + 4 * clauses.str.len().between(*_QUOTE_LENGTH_RANGE)
        + 2 * clauses.str.match("[A-Z][a-z ]")
        + mentions["confidence"].fillna(0)
    )
    candidates = scores.nlargest(_QUOTE_CANDIDATE_COUNT).index
    first_phrases = common.groupby("mention")["phrase"].first()

    def count_quoted_parts(index: int) -> int:
        parts = (mentions.at[index, "term"], first_phrases.get(index))
        return sum(isinstance(part, str) and part in clauses[index].lower() for part in parts)

    return clauses[max(candidates, key=count_quoted_parts)].strip(" ,;:-–—\n") or None
