"""Comparing two models on the same examples, with a paired bootstrap over texts."""

from collections.abc import Sequence

import numpy as np

from kerassent.evaluation.metrics import Scores

CONFIDENCE_LEVEL = 0.95
_RESAMPLE_BATCH_SIZE = 250

type LabelPairs = Sequence[tuple[str, str | None]]


def compare_predictions(
    group_ids: Sequence[str],
    pairs_a: LabelPairs,
    pairs_b: LabelPairs,
    resamples: int = 10_000,
    seed: int = 0,
) -> Scores:
    """Estimate the difference B - A in accuracy and macro-F1, with percentile intervals.

    Args:
        group_ids: Each example's text or other group. Groups are resampled whole, because the
            errors on the aspects of one text are correlated.
        pairs_a: Each example's gold label and model A's prediction, which is None if unscored.
        pairs_b: The same for model B, which may spell the labels differently.
        resamples: The number of bootstrap samples.
        seed: The seed for resampling.

    Returns:
        The counts of `examples`, `texts` and `resamples`, the `confidence_level`, and for
        `accuracy` and `macro_f1` a dict of `a`, `b`, `difference`, `low` and `high`.

    Example:
        >>> compare_predictions(["text"], [("x", "y")], [("x", "x")])["accuracy"]["difference"]
        1.0
    """
    indices = {group_id: index for index, group_id in enumerate(dict.fromkeys(group_ids))}
    group_indices = np.array([indices[group_id] for group_id in group_ids])
    counts_a, counts_b = (_count_outcomes(group_indices, pairs) for pairs in (pairs_a, pairs_b))
    # Groups with equal counts are interchangeable, so a resample is a multinomial draw over the
    # distinct rows, and its cost does not grow with the number of groups.
    rows, frequencies = np.unique(np.hstack([counts_a, counts_b]), axis=0, return_counts=True)

    def compute_both_metrics(weights: np.ndarray) -> list[np.ndarray]:
        totals = weights.astype(np.float64) @ rows
        return list(map(_compute_metrics, np.split(totals, [counts_a.shape[1]], axis=1)))

    generator, differences = np.random.default_rng(seed), []
    for first in range(0, resamples, _RESAMPLE_BATCH_SIZE):
        batch_size = min(_RESAMPLE_BATCH_SIZE, resamples - first)
        weights = generator.multinomial(len(indices), frequencies / len(indices), batch_size)
        metrics_a, metrics_b = compute_both_metrics(weights)
        differences.append(metrics_b - metrics_a)
    tail = (1 - CONFIDENCE_LEVEL) / 2
    lows, highs = np.quantile(np.vstack(differences), [tail, 1 - tail], axis=0).tolist()
    observed_a, observed_b = (each[0].tolist() for each in compute_both_metrics(frequencies[None]))
    return {
        "examples": len(group_ids),
        "texts": len(indices),
        "resamples": resamples,
        "confidence_level": CONFIDENCE_LEVEL,
    } | {
        name: {"a": a, "b": b, "difference": b - a, "low": low, "high": high}
        for name, a, b, low, high in zip(
            ("accuracy", "macro_f1"), observed_a, observed_b, lows, highs, strict=True
        )
    }


def _count_outcomes(group_indices: np.ndarray, pairs: LabelPairs) -> np.ndarray:
    """Return (groups, 3 * classes) counts of gold labels, predictions and true positives."""
    gold, predicted = np.array([(label, prediction or "") for label, prediction in pairs]).T
    classes = np.unique(gold)
    is_gold, is_predicted = gold[:, None] == classes, predicted[:, None] == classes
    counts = np.zeros((group_indices.max() + 1, 3 * len(classes)), np.int64)
    np.add.at(counts, group_indices, np.hstack([is_gold, is_predicted, is_gold & is_predicted]))
    return counts


def _compute_metrics(totals: np.ndarray) -> np.ndarray:
    """Return (samples, 2) accuracy and macro-F1, from (samples, 3 * classes) outcome counts."""
    support, predicted, true_positives = np.split(totals, 3, axis=1)
    f1 = 2 * true_positives / np.maximum(support + predicted, 1)
    accuracy = true_positives.sum(axis=1) / support.sum(axis=1)
    return np.column_stack([accuracy, f1.sum(axis=1) / (support > 0).sum(axis=1)])
