import keras
import numpy as np
import pytest
import tensorflow as tf

from kerassent.preprocessing.pipeline import make_batches
from kerassent.training.callbacks import DivergenceError
from kerassent.training.classifier import build_classifier
from kerassent.training.config import TrainingConfig
from kerassent.training.trainer import fit


def build_linear_model():
    inputs = keras.Input((1,))
    return keras.Model(inputs, keras.layers.Dense(1, kernel_initializer="zeros")(inputs))


def make_dataset(target):
    return tf.data.Dataset.from_tensors((tf.ones((4, 1)), tf.fill((4, 1), target)))


def fit_towards_one(model, validation_dataset, callbacks=(), **settings):
    config = TrainingConfig(learning_rate=0.02, epochs=8, patience=2, batch_size=4, **settings)
    train_dataset = make_dataset(1.0).repeat()
    return fit(model, None, "mse", [], train_dataset, validation_dataset, 8, config, callbacks)


@pytest.mark.parametrize(
    ("settings", "best_epoch", "epoch_count"),
    [
        ({}, 1, 3),
        ({"min_epochs": 3}, 3, 5),
        ({"min_epochs": 20}, 8, 8),
        ({"early_stopping": False}, 8, 8),
    ],
)
def test_early_stopping_restores_best_epoch(settings, best_epoch, epoch_count):
    model, validation_dataset = build_linear_model(), make_dataset(-1.0)
    best, history = fit_towards_one(model, validation_dataset, **settings)
    assert (best.number, len(history)) == (best_epoch, epoch_count)
    assert model.evaluate(validation_dataset, verbose=0) == pytest.approx(best.validation_loss)


def test_fit_without_validation_keeps_last_epoch_and_runs_callbacks():
    losses = []
    callback = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: losses.append(logs["loss"])
    )
    best, history = fit_towards_one(build_linear_model(), None, [callback])
    assert best.number == 8 and best.validation_loss is None
    assert losses == [epoch.loss for epoch in history] == sorted(losses, reverse=True)


def test_non_finite_loss_raises_divergence_error():
    dataset = make_dataset(np.nan).repeat()
    with pytest.raises(DivergenceError, match="Lower `learning_rate`"):
        fit(build_linear_model(), None, "mse", [], dataset, None, 4, TrainingConfig())


@pytest.mark.parametrize("adversarial", [0.0, 0.3])
def test_fit_uses_compute_loss_override(toy_data, adversarial):
    class ModelWithLoss(keras.Model):
        @tf.autograph.experimental.do_not_convert
        def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
            return 100 + tf.reduce_mean(
                tf.nn.softmax_cross_entropy_with_logits(y, y_pred["logits"])
            )

    config = TrainingConfig(learning_rate=0.02, units=8, epochs=3, adversarial=adversarial)
    base = build_classifier("lstm", toy_data, config)
    dataset = make_batches(
        toy_data.encoded, toy_data.train_targets, 32, rows=toy_data.train_rows, seed=0
    )
    model = ModelWithLoss(base.input, base.output)
    before = [weight.numpy() for weight in model.trainable_weights]
    _, history = fit(model, None, None, None, dataset, dataset.take(1), 64, config)
    assert 100 < history[-1].loss < 102 and 100 < history[-1].validation_loss < 102
    assert not np.allclose(before[-1], model.trainable_weights[-1].numpy())
