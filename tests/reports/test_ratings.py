import numpy as np
import pytest

from kerassent import KerassentError
from kerassent.reports.ratings import parse_ratings

NAN = np.nan


@pytest.mark.parametrize(
    ("column", "cells", "kind", "expected"),
    [
        ("stars", ["5", "4.0", "3,5", "", "n/a"], "score", [5, 4, 3.5, NAN, NAN]),
        ("stars", ["4 stars", "2.0 out of 5 stars", "Rated 1 out of 5"], "score", [4, 2, 1]),
        ("stars", ["4/5", "2/5", "6/10"], "score", [4, 2, 3]),
        ("stars", ["★★★★☆", "⭐️⭐️", "FIVE"], "score", [4, 2, 5]),
        ("stars", ["4"] * 30 + ["99"], "score", [4] * 30 + [NAN]),
        ("mood", ["-2", "0", "2"], "score", [-2, 0, 2]),
        ("score", ["10", "8", "6"], "score", [10, 8, 6]),
        ("NPS", ["10", "9", "8", "7", "6", "0", ""], "nps", [100, 100, 0, 0, -100, -100, NAN]),
        ("type", ["Promoter", "passives", "Detractor"], "nps", [100, 0, -100]),
        ("recommend", ["Yes", "no", "NA", "True"], "binary", [100, 0, NAN, 100]),
        ("recommend", ["1", "0", "1.0"], "binary", [100, 0, 100]),
        ("recommend", ["1", "5", "3"], "score", [1, 5, 3]),
    ],
)
def test_rating_formats(column, cells, kind, expected):
    ratings = parse_ratings(cells, column)
    assert ratings.kind == kind
    np.testing.assert_array_equal(ratings.values, expected)
    np.testing.assert_array_equal(ratings.levels.isna(), np.isnan(expected))


@pytest.mark.parametrize(
    ("cell", "message"),
    [("London", "row 2: 'london' .* `rating_column`"), ("2024-01-05", "row 2"), ("", "no values")],
)
def test_column_without_ratings_is_rejected(create_builder, cell, message):
    with pytest.raises(KerassentError, match=message):
        create_builder([{"text": "Fine.", "stars": cell}], rating_column="stars")
