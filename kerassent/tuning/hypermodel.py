"""The keras-tuner `HyperModel` of the polarity classifier."""

from collections.abc import Sequence
from dataclasses import replace

import keras
import keras_tuner

from kerassent.training.classifier import build_classifier, fit_classifier
from kerassent.training.config import TrainingConfig
from kerassent.training.training_data import TrainingData
from kerassent.tuning.space import DEFAULT_SPACE, Space

EPOCHS_KEY = "tuner/epochs"  # set by Hyperband


class ClassifierHyperModel(keras_tuner.HyperModel):
    """Builds and trains a classifier with a trial's learning rate, dropout and units.

    Args:
        architecture: The name of a registered architecture.
        data: The preprocessed training and validation data.
        config: The values of all other hyperparameters.
        space: The range of each tuned hyperparameter. Equal bounds fix it.
        seed: The seed of every trial, so that `train_classifier` reproduces its weights.
    """

    def __init__(
        self,
        architecture: str,
        data: TrainingData,
        config: TrainingConfig,
        space: Space = DEFAULT_SPACE,
        seed: int = 0,
    ) -> None:
        super().__init__(name=architecture)
        self.data, self.config, self.space, self.seed = data, config, space, seed

    def declare_hyperparameters(self, hp: keras_tuner.HyperParameters) -> None:
        for name, (low, high) in self.space.items():
            if low == high:
                hp.Fixed(name, low)
            elif name == "units":
                hp.Int(name, int(low), int(high), sampling="log")
            else:
                hp.Float(name, low, high, sampling="log" if name == "learning_rate" else "linear")

    def get_trial_config(self, hp: keras_tuner.HyperParameters) -> TrainingConfig:
        """Return `config` with the values of `hp`."""
        return replace(
            self.config,
            learning_rate=hp["learning_rate"],
            dropout=hp["dropout"],
            units=int(hp["units"]),
            epochs=hp.values.get(EPOCHS_KEY, self.config.epochs),
        )

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        keras.utils.set_random_seed(self.seed)
        return build_classifier(self.name, self.data, self.get_trial_config(hp))

    def fit(
        self,
        hp: keras_tuner.HyperParameters,
        model: keras.Model,
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> dict[str, float]:
        """Train `model`, and return its calibrated validation `accuracy` and `loss`."""
        trained = fit_classifier(model, self.data, self.get_trial_config(hp), self.seed, callbacks)
        return {"accuracy": trained.accuracy, "loss": trained.loss}
