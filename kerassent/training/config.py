"""The hyperparameters of a training run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from kerassent.errors import KerassentError

DEFAULT_VECTORS = "intfloat/e5-small-v2"
DEFAULT_VECTORS_SHA256 = "9a8a3206ad470ccb943933f0401faf7dce7b02815a879effdad05ee07f4faaff"

# Field names in the `settings` of exports written by release 0.3.0 and earlier.
_STORED_FIELD_NAMES = {
    "fewest_epochs": "min_epochs",
    "weight_penalty": "l2_regularization",
    "initial_range": "initializer_range",
    "tune_vectors": "trainable_vectors",
}


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """The hyperparameters of a training run. An export stores them as `settings`.

    Args:
        learning_rate: The peak rate for Adam; the constant rate for SGD and Adagrad.
        dropout: The dropout rate.
        units: The size of each LSTM state.
        epochs: The maximum number of epochs.
        early_stopping: Whether to stop on the validation loss and restore the best epoch. If
            False, the model keeps the weights of the last epoch.
        patience: As in `keras.callbacks.EarlyStopping`.
        min_epochs: The first epoch that early stopping may restore.
        batch_size: Examples per batch.
        label_smoothing: As in `keras.losses.CategoricalCrossentropy`.
        balance: The strength of logit adjustment, from 0 (none) to 1 (a uniform class prior).
        adversarial: The norm of the adversarial perturbation; 0 disables adversarial training.
        optimizer: "adam", "sgd" or "adagrad".
        l2_regularization: The L2 coefficient for all trainable weights.
        initializer_range: If set, weights are initialized uniformly within plus or minus this.
        trainable_vectors: Whether to fine-tune the static vectors of the training data's words.
        options: Additional keyword arguments for the architecture's builder.

    Example:
        >>> TrainingConfig(learning_rate=1e-3, epochs=4)
    """

    learning_rate: float = 2e-3
    dropout: float = 0.5
    units: int = 128
    epochs: int = 10
    early_stopping: bool = True
    patience: int = 4
    min_epochs: int = 1
    batch_size: int = 32
    label_smoothing: float = 0.1
    balance: float = 0.0
    adversarial: float = 0.0
    optimizer: Literal["adam", "sgd", "adagrad"] = "adam"
    l2_regularization: float = 0.0
    initializer_range: float | None = None
    trainable_vectors: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        constraints = {
            "learning_rate": (0 < self.learning_rate <= 10, "above 0 and at most 10"),
            "dropout": (0 <= self.dropout < 1, "at least 0 and below 1"),
            "units": (self.units in range(1, 2049), "an integer from 1 to 2048"),
            "epochs": (self.epochs >= 1 and self.epochs % 1 == 0, "an integer of at least 1"),
            "balance": (0 <= self.balance <= 1, "from 0 to 1"),
            "adversarial": (0 <= self.adversarial <= 10, "from 0 to 10"),
        }
        for name, (is_valid, expected) in constraints.items():
            if not is_valid:
                raise KerassentError(f"`{name}` must be {expected}; got {getattr(self, name)}.")

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Read the `settings` of an export of any release. Other keys, like `seed`, are ignored."""
        renamed = {_STORED_FIELD_NAMES.get(name, name): value for name, value in settings.items()}
        return cls(
            **{each.name: renamed[each.name] for each in fields(cls) if each.name in renamed}
        )
