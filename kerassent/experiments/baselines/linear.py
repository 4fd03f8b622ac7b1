"""A linear classifier over any features, with its regularization chosen on validation data."""

from collections.abc import Callable, Iterable
from typing import Any

from sklearn.base import TransformerMixin
from sklearn.svm import LinearSVC

from kerassent.experiments.baselines.registry import Classifier, Task
from kerassent.schema.examples import Example


def fit_linear(
    task: Task,
    extract_features: Callable[[list[Example]], Any],
    transformer: TransformerMixin,
    c_values: Iterable[float],
    estimator_class: type = LinearSVC,
) -> Classifier:
    train, validation = task.splits.train, task.splits.validation
    train_features = transformer.fit_transform(extract_features(train))
    validation_features = transformer.transform(extract_features(validation))
    candidates = (
        estimator_class(C=c_value, random_state=task.seed, max_iter=2000).fit(
            train_features, [example.label for example in train]
        )
        for c_value in c_values
    )
    validation_labels = [example.label for example in validation]
    best_model = max(
        candidates, key=lambda model: model.score(validation_features, validation_labels)
    )
    return lambda examples: best_model.predict(
        transformer.transform(extract_features(examples))
    ).tolist()
