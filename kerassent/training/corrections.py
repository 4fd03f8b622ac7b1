"""The data of a warm start, expressed in the labels and categories of the start model."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerassent.data.datasets import Splits
from kerassent.data.overlap import split_by_text
from kerassent.errors import KerassentError, raise_row_errors
from kerassent.evaluation.metrics import get_gold_labels, match_label_aliases
from kerassent.inference.predictor import Predictor
from kerassent.io.conversion import find_term
from kerassent.preprocessing.pipeline import check_scorable
from kerassent.preprocessing.preprocessor import RowError
from kerassent.schema.documents import Annotation, Document
from kerassent.schema.examples import Example
from kerassent.schema.metadata import ExportMetadata

# With fewer labelled examples, none is held out, and the score is cross-validated.
MIN_HOLD_OUT_EXAMPLES = 1000
_MAX_MAPPING_EXAMPLES = 500
_CATEGORY_ERRORS = {
    error.value for error in (RowError.ABSENT, RowError.UNKNOWN_CATEGORY, RowError.NOT_MENTIONED)
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corrections:
    """Labelled data for a warm start.

    Attributes:
        splits: The examples. `validation` may be empty.
        documents: Each split's documents. Those that are partly marked are not `is_exhaustive`.
        labels: The new model's labels.
        categories: The categories that the training data assigns.
        label_mapping: An (old labels, new labels) matrix if the labels are replaced, else None.
    """

    splits: Splits
    documents: dict[str, list[Document]]
    labels: list[str]
    categories: list[str]
    label_mapping: np.ndarray | None

    @property
    def is_small(self) -> bool:
        return len(self.splits.train) + len(self.splits.validation) < MIN_HOLD_OUT_EXAMPLES


def prepare_corrections(
    splits: Splits, start: Predictor, exhaustive_splits: Collection[str] = ()
) -> Corrections:
    """Validate `splits` for `start`, and respell their labels and categories as it does.

    Args:
        splits: The result of `load_splits` with `hold_out=False`.
        exhaustive_splits: The names of the splits in which an unmarked term is not an aspect.

    Raises:
        KerassentError: If a row cannot be scored, or a new label set has only one label.
    """
    if not splits.get_examples("train"):
        raise KerassentError(f"{splits.name} has no training rows apart from the held-out texts.")
    if not splits.validation and len(splits.train) >= MIN_HOLD_OUT_EXAMPLES:
        splits = _hold_out_validation(splits)
    aliases = match_label_aliases(splits.labels, start.labels)
    labels, label_mapping = start.labels, None
    if new_labels := [label for label in splits.labels if label not in aliases]:
        labels, aliases = splits.labels, {}
        if len(labels) < 2:
            raise KerassentError(
                f"{splits.train[0].origin}: the label {new_labels[0]!r} is not among the start "
                f"model's {start.labels}. A new label set needs at least two labels."
            )
        log.info("The labels %s replace the start model's %s.", labels, start.labels)
        label_mapping = compute_label_mapping(labels, splits.train, start)
    get_gold_labels(splits.test, labels)

    known_categories = _index_categories(start.export.metadata)
    documents = {
        split: [
            _adapt_document(each, aliases, known_categories, split in exhaustive_splits)
            for each in documents
        ]
        for split, documents in splits.documents.items()
    }
    _validate_rows(splits, start)
    categories = sorted({a.category for d in documents["train"] for a in d.annotations} - {""})
    if added := [name for name in categories if name.casefold() not in known_categories]:
        log.info("New categories: %s.", ", ".join(added))
    train, validation = (
        [
            replace(
                row,
                label=aliases.get(row.label, row.label),
                category=known_categories.get(row.category.casefold(), row.category),
            )
            for row in examples
        ]
        for examples in (splits.train, splits.validation)
    )
    splits = replace(splits, train=train, validation=validation)
    return Corrections(splits, documents, labels, categories, label_mapping)


def compute_label_mapping(
    labels: Sequence[str], examples: Sequence[Example], start: Predictor
) -> np.ndarray:
    """Return an (old labels, new labels) matrix that maps the polarity layer of `start`.

    The column of a label that `start` lacks is its mean prediction on that label's `examples`.
    """
    aliases = match_label_aliases(labels, start.labels)
    mapping = np.full((len(start.labels), len(labels)), 1 / len(start.labels), np.float32)
    for index, label in enumerate(labels):
        if label in aliases:
            mapping[:, index] = np.equal(start.labels, aliases[label])
            continue
        rows = [row for row in examples if row.label == label][:_MAX_MAPPING_EXAMPLES]
        predictions = start.predict_examples(rows)
        if scored := [[*each.probabilities.values()] for each in predictions if each.probabilities]:
            mapping[:, index] = np.mean(scored, axis=0)
    return mapping


def _hold_out_validation(splits: Splits) -> Splits:
    parts = dict(
        zip(("train", "validation"), split_by_text(splits.get_examples("train")), strict=True)
    )
    return replace(
        splits,
        train=[row for row in parts["train"] if row.label],
        validation=[row for row in parts["validation"] if row.label],
        unrated=splits.unrated
        | {split: [row for row in rows if not row.label] for split, rows in parts.items()},
        source_documents=splits.source_documents | dict.fromkeys(parts, splits.documents["train"]),
    )


def _index_categories(metadata: ExportMetadata) -> dict[str, str]:
    """Map each case-folded name that the model accepts to its category."""
    names = {name: name for name in metadata.categories}
    names |= (metadata.tagger_heads or {}).get("category_aliases", {})
    return {name.casefold(): category for name, category in names.items()}


def _adapt_document(
    document: Document, labels: Mapping[str, str], categories: Mapping[str, str], exhaustive: bool
) -> Document:
    def respell(annotation: Annotation) -> Annotation:
        category, polarity = annotation.category, annotation.polarity
        return replace(
            annotation,
            category=categories.get(category.casefold(), category),
            polarity=labels.get(polarity, polarity),
        )

    is_bare = not (document.annotations or document.rejected)  # it states that it has no aspects
    return replace(
        document,
        annotations=tuple(map(respell, document.annotations)),
        rejected=tuple(map(respell, document.rejected)),
        scheme=replace(document.scheme, is_exhaustive=exhaustive or is_bare),
    )


def _validate_rows(splits: Splits, start: Predictor) -> None:
    """Raise on each row that would teach nothing, or that the new export would refuse."""
    documents = splits.documents["train"] + splits.documents["validation"]
    categories = {each.category for document in documents for each in document.annotations} - {""}
    examples = splits.train + splits.validation
    errors = []
    for row, prediction in zip(examples, start.predict_examples(examples), strict=True):
        error = prediction.error or ""
        if (row.category or row.aspect) in categories:
            errors.append("" if error in _CATEGORY_ERRORS else error)
        else:
            errors.append(error or ("" if find_term(row) else "the aspect is not in the text"))
    check_scorable(examples, errors)
    raise_row_errors(
        [
            f"{document.origin}: a term that is labelled 'not an aspect' is not in this text."
            for document in documents
            for each in document.rejected
            if not (each.aspect or each.opinions or each.category in start.record["categories"])
        ]
    )
