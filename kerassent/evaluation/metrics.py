"""Classification metrics, and the matching of data labels to model labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from kerassent.errors import raise_row_errors
from kerassent.schema.examples import Example
from kerassent.schema.labels import get_polarity_names

Scores = dict[str, Any]

_CALIBRATION_BIN_COUNT = 10


def match_label_aliases(data_labels: Iterable[str], model_labels: Sequence[str]) -> dict[str, str]:
    """Map each of `data_labels` to the equivalent one of `model_labels`, if there is one."""
    labels_by_name = {name: label for label, name in get_polarity_names(model_labels).items()}
    return {
        label: label if label in model_labels else labels_by_name[name]
        for label, name in get_polarity_names(set(data_labels)).items()
        if label in model_labels or name in labels_by_name
    }


def get_gold_labels(examples: Sequence[Example], labels: Sequence[str]) -> list[str]:
    """Return each example's label as it is spelled in `labels`, such as "negative" for -1."""
    aliases = match_label_aliases((example.label for example in examples), labels)
    gold = [aliases.get(example.label, example.label) for example in examples]
    raise_row_errors(
        [
            f"{example.origin}: the label {example.label!r} is not among the model's {labels}."
            for example, label in zip(examples, gold, strict=True)
            if label not in labels
        ]
    )
    return gold


def compute_classification_scores(
    gold: Sequence[str], predictions: Sequence[str | None], labels: Sequence[str]
) -> Scores:
    """Compute accuracy, macro-F1, per-class scores and the confusion matrix.

    Args:
        gold: The true labels. Macro averages cover the labels that occur here.
        predictions: The predicted labels. None, for an unscored row, counts as an error.
        labels: All of the model's labels, in the order of the confusion matrix.

    Returns:
        A JSON-serializable dict.

    Example:
        >>> compute_classification_scores(["a", "b"], ["a", None], ["a", "b"])["accuracy"]
        0.5
    """
    predicted = [prediction or "" for prediction in predictions]
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        gold, predicted, labels=labels, average=None, zero_division=0
    )
    is_present = support > 0
    macro_precision, macro_recall = precision[is_present].mean(), recall[is_present].mean()
    errors = [pair for pair in zip(gold, predicted, strict=True) if pair[0] != pair[1]]
    scores = {
        "examples": len(gold),
        "unscored": predicted.count(""),
        "accuracy": 1 - len(errors) / len(gold),
        "macro_f1": float(f1[is_present].mean()),
        "macro_f1_wang": float(
            2 * macro_precision * macro_recall / ((macro_precision + macro_recall) or 1)
        ),
        "classes": {
            label: {"precision": float(p), "recall": float(r), "f1": float(f), "examples": int(n)}
            for label, p, r, f, n in zip(labels, precision, recall, f1, support, strict=True)
        },
        "confusion": metrics.confusion_matrix(gold, predicted, labels=labels).tolist(),
    }
    neutral = match_label_aliases(["neutral"], labels).get("neutral")
    if neutral and errors:
        scores["neutral_error_share"] = sum(neutral in pair for pair in errors) / len(errors)
    return scores


def compute_calibration_error(confidences: Sequence[float], is_correct: Sequence[bool]) -> float:
    """Return the expected calibration error, over ten bins of equal width."""
    bins = np.multiply(confidences, _CALIBRATION_BIN_COUNT).astype(int)
    bins = np.minimum(bins, _CALIBRATION_BIN_COUNT - 1)
    differences = np.bincount(bins, weights=np.subtract(confidences, is_correct))
    return float(np.abs(differences).sum() / len(bins))


def compute_robustness(group_ids: Sequence[str], is_correct: Sequence[bool]) -> float:
    """Return Xing et al.'s aspect robustness score: the fraction of groups without an error."""
    return float(pd.Series(is_correct).groupby(np.array(group_ids)).all().mean())


def compute_set_scores(expected: set, predicted: set) -> Scores:
    """Return the `precision`, `recall` and `f1` of the `predicted` items."""
    true_positives = len(expected & predicted)
    return {
        "precision": true_positives / (len(predicted) or 1),
        "recall": true_positives / (len(expected) or 1),
        "f1": 2 * true_positives / (len(expected) + len(predicted) or 1),
    }
