"""Evaluating an export on labelled examples."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace

import pandas as pd

from kerassent.errors import KerassentError
from kerassent.evaluation.metrics import (
    Scores,
    compute_calibration_error,
    compute_classification_scores,
    compute_robustness,
    get_gold_labels,
)
from kerassent.evaluation.tagging_metrics import score_tagging
from kerassent.inference.predictor import Predictor
from kerassent.io.conversion import infer_documents
from kerassent.preprocessing.preprocessor import RowError
from kerassent.schema.documents import Document
from kerassent.schema.examples import Example
from kerassent.schema.predictions import Prediction


@dataclass(frozen=True)
class Evaluation:
    """The labelled `examples`, their `gold` labels and `predictions`, and the `scores`."""

    examples: Sequence[Example]
    gold: list[str]
    predictions: list[Prediction]
    scores: Scores

    def get_misclassified_rows(self) -> pd.DataFrame:
        """Return the misclassified examples, each with its prediction."""
        rows = zip(self.examples, self.gold, self.predictions, strict=True)
        return pd.DataFrame(
            [
                asdict(example) | asdict(prediction)
                for example, label, prediction in rows
                if prediction.polarity != label
            ],
            columns=list({field.name: None for field in fields(Example) + fields(Prediction)}),
            dtype=object,
        )


def evaluate_polarity(predictor: Predictor, examples: Sequence[Example]) -> Evaluation:
    """Score the predicted polarity of each labelled example, given its aspect."""
    examples = [example for example in examples if example.label]
    if not examples:
        raise KerassentError("`data` has no labelled rows to score.")
    gold = get_gold_labels(examples, predictor.labels)
    predictions = _predict_labeled(predictor, examples)
    polarities = [prediction.polarity for prediction in predictions]
    is_correct = [polarity == label for polarity, label in zip(polarities, gold, strict=True)]
    scores = compute_classification_scores(gold, polarities, predictor.labels)
    confidences = [prediction.confidence or 0.0 for prediction in predictions]
    scores["calibration_error"] = compute_calibration_error(confidences, is_correct)
    if all(group_ids := [example.rewrite_of for example in examples]):
        scores["robustness"] = compute_robustness(group_ids, is_correct)
    return Evaluation(examples, gold, predictions, scores)


def evaluate(
    predictor: Predictor, examples: Sequence[Example], documents: Sequence[Document] | None = None
) -> Evaluation:
    """Score polarity on `examples` and, if the export finds aspects, extraction on `documents`.

    By default the documents are inferred from `examples`, including those without a label.
    """
    result = evaluate_polarity(predictor, examples)
    if predictor.finds_aspects:
        result.scores.update(score_tagging(predictor, documents or infer_documents(list(examples))))
    return result


def _predict_labeled(predictor: Predictor, examples: Sequence[Example]) -> list[Prediction]:
    """A label shows that the aspect is mentioned, so a refused one is asked as a `category`."""
    predictions = predictor.predict_examples(examples)
    refused = [i for i, row in enumerate(predictions) if row.error == RowError.NOT_MENTIONED.value]
    retried = [replace(examples[i], aspect="", category=examples[i].aspect) for i in refused]
    for index, prediction in zip(refused, predictor.predict_examples(retried), strict=True):
        predictions[index] = prediction
    return predictions
