"""A model's scores before and after a warm start, on texts that may be partly marked."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerassent.evaluation.comparison import CONFIDENCE_LEVEL
from kerassent.evaluation.metrics import match_label_aliases
from kerassent.inference.extraction import extract_mentions
from kerassent.inference.predictor import Predictor
from kerassent.io.conversion import flatten_documents
from kerassent.schema.documents import Document, Span

_RESAMPLE_COUNT = 2000

type Counts = dict[str, np.ndarray]  # by metric, each text's numerator and denominator


class Change(NamedTuple):
    """One metric before and after, with a 95% interval for `after - before`.

    Attributes:
        size: The number of labelled items that the metric is computed from.
    """

    before: float
    after: float
    low: float
    high: float
    size: int


def count_outcomes(predictor: Predictor, documents: Sequence[Document]) -> Counts:
    """Count, for each document, the terms of these ratios. Spans must match exactly.

    - `accuracy`: labelled aspects that `predict` gives the right polarity.
    - `found`: labelled terms that `analyze` finds with the right polarity.
    - `removed`: rejected terms that `analyze` does not give.
    - `term_f1`, `pair_f1`: F1 of terms, and of terms with their polarity, on fully marked texts.
    """
    counts: Counts = defaultdict(lambda: np.zeros((len(documents), 2), int))
    rows = [
        (index, example)
        for index, document in enumerate(documents)
        for example in flatten_documents([document])
        if example.label
    ]
    aliases = match_label_aliases({example.label for _, example in rows}, predictor.labels)
    predictions = predictor.predict_examples([example for _, example in rows])
    expected: list[dict[Span, str]] = [{} for _ in documents]
    for (index, example), prediction in zip(rows, predictions, strict=True):
        label = aliases.get(example.label, example.label)
        counts["accuracy"][index] += (prediction.polarity == label, 1)
        if example.has_term:
            expected[index][Span(example.start, example.end)] = label
    if not predictor.finds_aspects:
        return counts

    extracted: list[dict[Span, str]] = [{} for _ in documents]
    mentions = extract_mentions(predictor.export, [each.text for each in documents]).mentions
    for row in mentions.select(["review", "start", "end", "polarity"]).drop_null().to_pylist():
        extracted[row["review"]][Span(row["start"], row["end"])] = row["polarity"]
    for index, (document, gold, output) in enumerate(
        zip(documents, expected, extracted, strict=True)
    ):
        found_count = len(gold.items() & output.items())
        rejected = {each.aspect for each in document.rejected if each.aspect}
        counts["found"][index] = found_count, len(gold)
        counts["removed"][index] = len(rejected - output.keys()), len(rejected)
        if document.scheme.is_exhaustive and document.scheme.terms:
            total = len(gold) + len(output)
            counts["term_f1"][index] = 2 * len(gold.keys() & output.keys()), total
            counts["pair_f1"][index] = 2 * found_count, total
    return counts


def compare_outcomes(before: Counts, after: Counts, metrics: Sequence[str]) -> dict[str, Change]:
    """Return a `Change` for each of `metrics` that both have, by a paired bootstrap over texts."""
    changes, tail = {}, (1 - CONFIDENCE_LEVEL) / 2
    for name in metrics:
        if not all(name in counts and counts[name].any() for counts in (before, after)):
            continue
        counts = np.hstack([before[name], after[name]])
        rows, frequencies = np.unique(counts, axis=0, return_counts=True)
        weights = np.random.default_rng(0).multinomial(
            len(counts), frequencies / len(counts), _RESAMPLE_COUNT
        )
        totals = np.vstack([frequencies, weights]) @ rows
        ratios = totals[:, 0::2] / np.maximum(totals[:, 1::2], 1)
        low, high = np.quantile(np.diff(ratios[1:]), [tail, 1 - tail]).tolist()
        size = before["found" if name.endswith("f1") else name][:, 1].sum()
        changes[name] = Change(float(ratios[0, 0]), float(ratios[0, 1]), low, high, int(size))
    return changes
