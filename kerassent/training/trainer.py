"""The task-neutral training loop, shared by the classifier and the tagger."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kerassent.layers.encoder import Encoder
from kerassent.layers.static_vectors import StaticVectors
from kerassent.preprocessing.pipeline import EncodedExamples
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.vectors import Vectors
from kerassent.training.adversarial import build_adversarial_model
from kerassent.training.callbacks import Epoch, EpochRecorder
from kerassent.training.config import TrainingConfig
from kerassent.training.optimizers import make_optimizer

WORD_LAYER_NAME = "word_representation"
VALIDATION_BATCH = 256
_MAX_STEPS_PER_EXECUTION = 32


class FitResult(NamedTuple):
    """`best` is the epoch whose weights the model has; `history` lists every epoch."""

    best: Epoch
    history: list[Epoch]


type FitFunction = Callable[
    [tf.data.Dataset, tf.data.Dataset | None, Sequence[keras.callbacks.Callback]], FitResult
]


def build_encoder(source: PretrainedEncoder) -> Encoder:
    """Build a trainable encoder layer with the pretrained weights of `source`."""
    return Encoder.from_backbone(
        source.load_backbone(),
        source.cls_id,
        source.separator_ids,
        shares_pieces=source.shares_pieces,
        name=WORD_LAYER_NAME,
    )


def build_word_representation(
    source: Vectors | PretrainedEncoder,
    encoded: EncodedExamples,
    config: TrainingConfig,
    classifier: keras.Model | None = None,
) -> keras.Layer:
    """Build the word layer. Static vectors share the embedding matrix of `classifier`, if given."""
    if isinstance(source, PretrainedEncoder):
        return build_encoder(source)
    trainable_ids = None
    if config.trainable_vectors:
        trainable_ids = np.union1d(encoded.by_word["pieces"], encoded.category)
    matrix = classifier.get_layer(WORD_LAYER_NAME).table if classifier else source.table
    return StaticVectors(matrix, trainable_ids, name=WORD_LAYER_NAME)


def fit(
    model: keras.Model,
    outputs: Any,
    loss: Any,
    metrics: Any,
    train_dataset: tf.data.Dataset,
    validation_dataset: tf.data.Dataset | None,
    example_count: int,
    config: TrainingConfig,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> FitResult:
    """Train `model` in place, and restore the weights of the best epoch.

    Args:
        model: The model to train. Adversarial training requires a functional model that contains
            a `StaticVectors` or `Encoder` layer.
        outputs: The output tensors that `loss` applies to, or None for all of the model's.
        loss: As in `keras.Model.compile`. None if `model` overrides `compute_loss`, in which case
            `outputs` must be None too.
        metrics: As in `keras.Model.compile`.
        train_dataset: An infinitely repeating data set of batches.
        validation_dataset: A finite data set of batches. With None, there is no early stopping
            and the model keeps the weights of the last epoch.
        example_count: Training examples per epoch. An epoch has about
            `example_count / config.batch_size` steps.
        config: The optimizer, schedule, early-stopping and adversarial settings.
        callbacks: Additional Keras callbacks. Their `logs` include `seconds`, the training time.

    Returns:
        The restored epoch and the history of all epochs.

    Raises:
        DivergenceError: If the loss is not finite.

    Example:
        >>> fit(model, None, "mse", [], dataset.repeat(), None, 1000, TrainingConfig(epochs=2))
    """
    run_fit = compile_fit(model, outputs, loss, metrics, example_count, config)
    return run_fit(train_dataset, validation_dataset, callbacks)


def compile_fit(
    model: keras.Model,
    outputs: Any,
    loss: Any,
    metrics: Any,
    example_count: int,
    config: TrainingConfig,
    head_variables: Sequence[keras.Variable] = (),
) -> FitFunction:
    """Return `fit` as a function of its two data sets and callbacks, which is traced only once.

    Each further call zeroes Adam's state. `head_variables` get Adam's higher learning rate,
    as the weights on top of an encoder do.
    """
    # Several steps per execution amortize Python overhead; an epoch is a whole number of them.
    batch_count = math.ceil(example_count / config.batch_size)
    execution_count = math.ceil(batch_count / _MAX_STEPS_PER_EXECUTION)
    steps_per_execution = round(batch_count / execution_count)
    steps_per_epoch = execution_count * steps_per_execution

    training_model = model if outputs is None else keras.Model(model.input, outputs)
    word_layer = next(
        (layer for layer in model.layers if isinstance(layer, StaticVectors | Encoder)), None
    )
    if config.adversarial:
        training_model = build_adversarial_model(
            training_model.input,
            training_model.output,
            word_layer,
            config.adversarial,
            loss_model=model if loss is None else None,
        )
    head_variables = [*head_variables, *_get_head_variables(model, word_layer)]
    training_model.compile(
        make_optimizer(config, steps_per_epoch * config.epochs, head_variables),
        loss,
        # The papers' learning rates apply to the loss summed over a batch, not to its mean.
        loss_weights=None if config.optimizer == "adam" else float(config.batch_size),
        metrics=metrics,
        # Keras's multi-step execution fails under a distribution strategy.
        steps_per_execution=1 if tf.distribute.has_strategy() else steps_per_execution,
        jit_compile=False,
    )

    def run_fit(
        train_dataset: tf.data.Dataset,
        validation_dataset: tf.data.Dataset | None,
        callbacks: Sequence[keras.callbacks.Callback],
    ) -> FitResult:
        if (optimizer := training_model.optimizer).built:
            for variable in optimizer.variables:
                variable.assign(tf.zeros_like(variable))
        recorder = EpochRecorder()
        # Monitor the loss: on a few hundred examples, accuracy is too noisy to select an epoch.
        early_stopping = keras.callbacks.EarlyStopping(
            "val_loss",
            patience=config.patience,
            restore_best_weights=True,
            start_from_epoch=config.min_epochs - 1,
        )
        stops_early = config.early_stopping and validation_dataset is not None
        training_model.fit(
            train_dataset,
            validation_data=validation_dataset,
            epochs=config.epochs,
            steps_per_epoch=steps_per_epoch,
            callbacks=[recorder, *([early_stopping] if stops_early else []), *callbacks],
            shuffle=False,
            verbose=0,
        )
        best_index = -1 if early_stopping.best_weights is None else early_stopping.best_epoch
        return FitResult(recorder.history[best_index], recorder.history)

    return run_fit


def _get_head_variables(model: keras.Model, word_layer: keras.Layer | None) -> list[keras.Variable]:
    """Return the randomly initialized weights on top of an encoder; none without an encoder."""
    if not isinstance(word_layer, Encoder):
        return []
    pretrained = set(map(id, word_layer.trainable_weights))
    return [weight for weight in model.trainable_weights if id(weight) not in pretrained]
