"""Parsing of a rating column: stars or other numbers, Net Promoter Score, or yes/no."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from kerassent.errors import KerassentError
from kerassent.io.table import Table

_YES = r"yes|y|true|t|recommended|recommend|thumbs up|up|👍|oui|ja|s[ií]|sim"
_NO = r"no|n|false|f|not recommended|thumbs down|down|👎|non|nein|nee|não"
_MISSING = r"|n/?a|nan|null|none|-+"
_NUMBER = r"[-+]?\d+(?:[.,]\d+)?"
_NUMERIC_RATING = (
    rf"^(?:rated )?(?P<value>{_NUMBER})(?: ?(?:/|out of|of|von|sur|de) ?(?P<maximum>{_NUMBER}))?"
    r"(?:\D*)$"
)
_NUMBER_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_NPS_CLASSES = {"detractor": -100.0, "passive": 0.0, "promoter": 100.0}
_NPS_COLUMN_NAME = re.compile(r"(?<![a-z])nps|promoter|recommend|likel", re.IGNORECASE)
_SCALE_MAXIMA = (5, 10, 100)
_MAX_OUTLIER_SHARE = 0.02


@dataclass(frozen=True)
class Ratings:
    """Each review's rating.

    Attributes:
        column: The name of the rating column.
        kind: "score" for stars and other numbers, "nps" or "binary".
        values: The regression target, NaN where unrated: the number itself for "score", -100, 0
            or 100 for "nps", and 0 or 100 for "binary".
        levels: Each rating as it is displayed, with categories in ascending order.
    """

    column: str
    kind: Literal["score", "nps", "binary"]
    values: np.ndarray
    levels: pd.Categorical

    @property
    def unrated_count(self) -> int:
        return int(np.isnan(self.values).sum())


def check_rating_column(table: Table, column: Hashable) -> None:
    """Raise `KerassentError` unless most of the first non-blank values of `column` are ratings."""
    for chunk in table.iter_chunks():
        strings = _normalize_strings(chunk.get_strings(column))
        strings = strings[~strings.str.fullmatch(_MISSING)]
        if strings.empty:
            continue
        invalid = strings[np.isnan(parse_ratings(strings.tolist(), str(column)).values)]
        if 2 * len(invalid) <= len(strings):
            return
        location = f"{chunk.frame.index.name or 'index'} {chunk.frame.index[invalid.index[0]]}"
        raise KerassentError(
            f"{table.name}, {location}: {invalid.iloc[0]!r:.40} in column {column!r} is not a "
            "rating. Set `rating_column` to a column of numbers or of yes/no values."
        )
    raise KerassentError(f"{table.name}: `rating_column` {column!r} has no values.")


def parse_ratings(strings: Sequence[str], column: str) -> Ratings:
    """Parse ratings in the format that most of `strings` have. Other values become NaN.

    Args:
        strings: Each review's cell, such as "4", "4,5", "4/5", "★★★★☆", "Promoter" or "yes".
        column: The column's name. It distinguishes an NPS answer from another score out of 10.
    """
    codes, distinct = pd.factorize(pd.Series(strings, dtype="str"))
    cells = _normalize_strings(distinct)
    numbers = _parse_numbers(cells, codes)
    is_yes, is_no = (cells.str.fullmatch(pattern).to_numpy() for pattern in (_YES, _NO))
    answers = np.select([is_yes, is_no], [100.0, 0.0], np.nan)[codes]
    classes = cells.str.removesuffix("s").map(_NPS_CLASSES).to_numpy(float)[codes]
    parsed = max(numbers, answers, classes, key=lambda values: np.isfinite(values).sum())
    if parsed is classes:
        levels = pd.Categorical.from_codes(_to_codes(classes / 100 + 1), list(_NPS_CLASSES))
        return Ratings(column, "nps", classes, levels)
    rated = parsed[np.isfinite(parsed)]
    if parsed is numbers and set(rated) == {0, 1}:
        parsed = answers = numbers * 100
    if parsed is answers:
        levels = pd.Categorical.from_codes(_to_codes(answers / 100), ["no", "yes"])
        return Ratings(column, "binary", answers, levels)
    level_codes, scores = pd.factorize(numbers, sort=True)
    levels = pd.Categorical.from_codes(level_codes, [f"{score:.15g}" for score in scores])
    is_nps_scale = set(rated) <= set(range(11)) and rated.max(initial=0) > 7
    if is_nps_scale and _NPS_COLUMN_NAME.search(column):
        points = np.select([numbers >= 9, numbers >= 7, numbers >= 0], [100.0, 0.0, -100.0], np.nan)
        return Ratings(column, "nps", points, levels)
    return Ratings(column, "score", numbers, levels)


def _normalize_strings(strings: Sequence[str]) -> pd.Series:
    return pd.Series(strings, dtype="str").str.strip().str.lower()


def _to_codes(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, nan=-1).astype(int)


def _parse_numbers(cells: pd.Series, codes: np.ndarray) -> np.ndarray:
    """Return the number in `cells[code]` for each of `codes`, on one scale."""
    parts = cells.str.replace(",", ".").str.extract(_NUMERIC_RATING).astype(float)
    stars = cells.str.count("[★⭐]").where(cells.str.fullmatch("[★⭐☆\ufe0f ]+"))
    words = cells.str.replace(r"[ _]stars?$", "", regex=True).map(_NUMBER_WORDS)
    values = parts["value"].fillna(stars).fillna(words).to_numpy(float)[codes]
    maxima = parts["maximum"].where(parts["maximum"] > 0).iloc[codes]
    if maxima.notna().any():
        values = values * (maxima.mode().iloc[0] / maxima).fillna(1).to_numpy()
    # Codes for a missing answer, such as -1 and 99, would dominate the regression.
    rated_count = np.isfinite(values).sum()
    outlier_limit = max(rated_count >= 20, _MAX_OUTLIER_SHARE * rated_count)
    for maximum in _SCALE_MAXIMA:
        is_outlier = (values < 0) | (values > maximum)
        if is_outlier.sum() <= outlier_limit:
            values = np.where(is_outlier, np.nan, values)
            break
    return values.round(2) + 0.0  # Adding 0.0 converts -0.0 to 0.0.
