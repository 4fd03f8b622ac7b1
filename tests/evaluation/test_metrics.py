import pytest

from kerassent import KerassentError
from kerassent.evaluation.metrics import (
    compute_calibration_error,
    compute_classification_scores,
    compute_robustness,
    get_gold_labels,
)
from kerassent.schema.examples import Example


def test_known_scores():
    scores = compute_classification_scores(
        list("aaabbc"), ["a", "a", "b", "b", None, "a"], list("abc")
    )
    assert (scores["accuracy"], scores["unscored"]) == (0.5, 1)
    assert scores["macro_f1"] == pytest.approx((2 / 3 + 1 / 2) / 3)
    assert scores["confusion"] == [[2, 1, 0], [0, 1, 0], [1, 0, 0]]
    imbalanced = compute_classification_scores(
        ["neutral", "neutral", "x", "x"], ["neutral", "x", "x", "x"], ["neutral", "x"]
    )
    assert imbalanced["macro_f1"] == pytest.approx(11 / 15)
    assert imbalanced["macro_f1_wang"] == pytest.approx(15 / 19)
    assert imbalanced["neutral_error_share"] == 1


def test_known_calibration_error_and_robustness():
    assert compute_calibration_error(
        [0.9, 0.9, 0.6, 0.6], [True, False, True, True]
    ) == pytest.approx(0.4)
    assert compute_robustness(list("aabbc"), [True, False, True, True, True]) == pytest.approx(
        2 / 3
    )


def test_numbered_labels_match_named_ones_only_when_unambiguous():
    labels = ["negative", "neutral", "positive"]
    assert get_gold_labels([Example("", label=n) for n in ("-1", "0")], labels) == labels[:2]
    with pytest.raises(KerassentError, match="'0' is not among"):
        get_gold_labels([Example("", label=n) for n in "01"], labels)


@pytest.mark.parametrize(
    ("data_labels", "labels", "expected"),
    [
        ("pos neg", "negative neutral positive", "positive negative"),
        ("-1 1", "neg pos", "neg pos"),
        ("neutral negative", "-1 0 1", "0 -1"),
    ],
)
def test_label_aliases_map_to_model_labels(data_labels, labels, expected):
    examples = [Example("Tea.", label=label) for label in data_labels.split()]
    assert get_gold_labels(examples, labels.split()) == expected.split()
