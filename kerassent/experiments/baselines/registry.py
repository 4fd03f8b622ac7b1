"""The papers' feature and tree systems. They train and score, and do not export."""

import importlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from kerassent.data.datasets import Splits
from kerassent.errors import KerassentError
from kerassent.evaluation.metrics import Scores, compute_classification_scores, get_gold_labels
from kerassent.preprocessing.pipeline import locate_examples
from kerassent.preprocessing.vectors import Vectors
from kerassent.schema.examples import Example
from kerassent.training.training_data import TrainingData

type Classifier = Callable[[list[Example]], list[str]]

# Imported on demand, because these modules need the `baselines` extra.
_FITTERS = {
    "svm-indep": ("sparse_features", "fit_svm_indep"),
    "svm-dep": ("sparse_features", "fit_svm_dep"),
    "sentiue": ("sparse_features", "fit_sentiue"),
    "target-dep": ("pooled_features", "fit_target_dep"),
    "target-dep-plus": ("pooled_features", "fit_target_dep_plus"),
    "recursive-nn": ("recursive", "fit_recursive_nn"),
    "adarnn": ("recursive", "fit_adarnn"),
    "adarnn-labels": ("recursive", "fit_adarnn_labels"),
    "adarnn-comb": ("recursive", "fit_adarnn_comb"),
}
BASELINES = ("majority", *_FITTERS)


@dataclass(frozen=True)
class Task:
    """A baseline's inputs. Every example that has a term has its offsets."""

    splits: Splits
    vectors: Vectors
    seed: int


def fit_baseline(name: str, task: Task) -> Classifier:
    if name == "majority":
        ((label, _),) = Counter(example.label for example in task.splits.train).most_common(1)
        return lambda examples: [label] * len(examples)
    module, function = _FITTERS[name]
    try:
        fit = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    except ModuleNotFoundError as error:
        raise KerassentError(
            f"{name} needs {error.name}. Run: pip install 'spacy~=3.8.0' vaderSentiment"
        ) from None
    return fit(task)


def run_baseline(name: str, data: TrainingData, seed: int) -> dict[str, Scores]:
    """Train a baseline and score it.

    Args:
        name: One of `BASELINES`.
        data: The data, prepared with static vectors.
        seed: The random seed.

    Returns:
        The classification scores on each held-out split.

    Example:
        >>> run_baseline("svm-dep", data, seed=0)["validation"]["accuracy"]
    """
    if not isinstance(data.vectors, Vectors):
        raise KerassentError(f"The baseline {name} takes `vectors`, not an `encoder`.")
    train_examples, validation_examples = (
        list(filter(None, locate_examples(data.preprocessor, examples)))
        for examples in (data.splits.train, data.splits.validation)
    )
    splits = Splits(train_examples, validation_examples, [])
    classify = fit_baseline(name, Task(splits, data.vectors, seed))
    scores = {}
    for split, examples in data.splits.held_out.items():
        located = locate_examples(data.preprocessor, examples)
        labels = iter(classify([example for example in located if example]))
        predicted = [next(labels) if example else None for example in located]
        expected = get_gold_labels(examples, data.labels)
        scores[split] = compute_classification_scores(expected, predicted, data.labels)
    return scores
