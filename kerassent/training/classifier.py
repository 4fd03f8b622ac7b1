"""Building and training the polarity classifier."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from kerassent.models.graph import Graph
from kerassent.models.registry import get_architecture
from kerassent.preprocessing.pipeline import make_batches
from kerassent.training.calibration import calibrate_logits
from kerassent.training.callbacks import Epoch
from kerassent.training.config import TrainingConfig
from kerassent.training.trainer import VALIDATION_BATCH, build_word_representation, fit
from kerassent.training.training_data import TrainingData


@dataclass(frozen=True)
class TrainedClassifier:
    """A calibrated model with the `best` epoch's weights, and its validation scores."""

    model: keras.Model
    best: Epoch
    history: list[Epoch]
    accuracy: float
    loss: float


def build_classifier(name: str, data: TrainingData, config: TrainingConfig) -> keras.Model:
    """Build the untrained architecture `name` for the labels and vectors of `data`."""
    word_layer = build_word_representation(data.vectors, data.encoded, config)
    graph = Graph(word_layer, len(data.labels), config.dropout)
    model = get_architecture(name).builder(graph, units=config.units, **config.options)
    for weight in model.trainable_weights:
        if limit := config.initializer_range:
            weight.assign(keras.random.uniform(weight.shape, -limit, limit))
        if config.l2_regularization:
            weight.regularizer = keras.regularizers.L2(config.l2_regularization / 2)
    return model


def train_classifier(
    name: str,
    data: TrainingData,
    config: TrainingConfig,
    seed: int = 0,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> TrainedClassifier:
    """Train and calibrate the architecture `name`."""
    keras.utils.set_random_seed(seed)
    return fit_classifier(build_classifier(name, data, config), data, config, seed, callbacks)


def fit_classifier(
    model: keras.Model,
    data: TrainingData,
    config: TrainingConfig,
    seed: int = 0,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> TrainedClassifier:
    """Train and calibrate a model from `build_classifier`. `seed` determines the batch order."""
    validation_dataset = make_batches(
        data.encoded, data.validation_targets, VALIDATION_BATCH, rows=data.validation_rows
    )
    best, history = fit(
        model,
        model.output["logits"],
        keras.losses.CategoricalCrossentropy(True, config.label_smoothing),
        ["accuracy"],
        make_batches(
            data.encoded, data.train_targets, config.batch_size, rows=data.train_rows, seed=seed
        ),
        validation_dataset,
        len(data.train_rows),
        config,
        callbacks,
    )
    logits = keras.Model(model.input, model.output["logits"]).predict(validation_dataset, verbose=0)
    targets = np.concatenate([batch_targets for _, batch_targets in validation_dataset])
    log_probabilities = calibrate_logits(
        model.get_layer("polarity"), logits, targets, data.class_priors, config.balance
    )
    accuracy = np.mean(log_probabilities.argmax(axis=1) == targets.argmax(axis=1))
    loss = -np.mean((log_probabilities * targets).sum(axis=1))
    return TrainedClassifier(model, best, history, float(accuracy), float(loss))
