import numpy as np
import pytest

from kerassent.evaluation.comparison import compare_predictions
from kerassent.evaluation.metrics import compute_classification_scores


def make_pairs(is_correct):
    return [("x", "x" if value else None) for value in is_correct]


def test_scores_match_classification_metrics():
    generator = np.random.default_rng(0)
    gold = generator.choice(list("abc"), 200).tolist()
    predictions = generator.choice([*"abcd", None], (2, 200)).tolist()
    pairs = [list(zip(gold, row, strict=True)) for row in predictions]
    comparison = compare_predictions([str(index // 3) for index in range(200)], *pairs)
    for model, row in zip("ab", predictions, strict=True):
        expected = compute_classification_scores(gold, row, list("abcd"))
        for metric in ("accuracy", "macro_f1"):
            assert comparison[metric][model] == pytest.approx(expected[metric])


def test_identical_predictions_give_zero_width_interval():
    pairs = make_pairs([True, False] * 20)
    accuracy = compare_predictions(list(map(str, range(40))), pairs, pairs)["accuracy"]
    assert accuracy == {"a": 0.5, "b": 0.5, "difference": 0, "low": 0, "high": 0}


@pytest.mark.parametrize("aspect_count", [1, 4])
def test_interval_matches_normal_approximation_over_texts(aspect_count):
    is_correct_a = np.repeat([True] * 600 + [True] * 100 + [False] * 300, aspect_count)
    is_correct_b = np.repeat([True] * 600 + [False] * 100 + [True] * 300, aspect_count)
    texts = np.repeat(np.arange(1000).astype(str), aspect_count).tolist()
    comparison = compare_predictions(texts, make_pairs(is_correct_a), make_pairs(is_correct_b))
    accuracy, margin = comparison["accuracy"], 1.96 * ((0.4 - 0.2**2) / 1000) ** 0.5
    assert accuracy["difference"] == pytest.approx(0.2)
    assert [accuracy["low"], accuracy["high"]] == pytest.approx(
        [0.2 - margin, 0.2 + margin], abs=0.003
    )
