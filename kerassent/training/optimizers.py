"""Optimizers and their learning-rate schedule."""

from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf

from kerassent.training.config import TrainingConfig

_HEAD_RATE_MULTIPLIER = 10
_WARMUP_FRACTION = 0.1


@keras.saving.register_keras_serializable("kerassent")
class FusedAdam(keras.optimizers.Adam):
    """Adam as one fused op per variable, instead of Keras's dozen element-wise ops.

    The learning rate of `head_variables` is multiplied by 10.
    """

    def __init__(
        self, *args: Any, head_variables: Iterable[keras.Variable] = (), **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._head_keys = frozenset(map(self._var_key, head_variables))

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: float) -> None:
        index = self._get_variable_index(variable)
        step = tf.cast(self.iterations + 1, tf.float32)
        multiplier = _HEAD_RATE_MULTIPLIER if self._var_key(variable) in self._head_keys else 1
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].handle,
            v=self._velocities[index].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, tf.float32) * multiplier,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )


@keras.saving.register_keras_serializable("kerassent")
class LinearWarmupDecay(keras.optimizers.schedules.LearningRateSchedule):
    """Linear warm-up to `peak_rate` over the first 10% of `total_steps`, then linear decay to 0."""

    def __init__(self, peak_rate: float, total_steps: int) -> None:
        self.peak_rate, self.total_steps = peak_rate, total_steps

    def __call__(self, step: tf.Tensor) -> tf.Tensor:
        progress = (tf.cast(step, tf.float32) + 0.5) / self.total_steps
        warmup, decay = progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION)
        return self.peak_rate * tf.maximum(0.0, tf.minimum(warmup, decay))

    def get_config(self) -> dict[str, Any]:
        return {"peak_rate": self.peak_rate, "total_steps": self.total_steps}


def make_optimizer(
    config: TrainingConfig, total_steps: int, head_variables: list[keras.Variable]
) -> keras.Optimizer:
    """Create `config.optimizer`. SGD and Adagrad use a constant learning rate, as in the papers."""
    if config.optimizer == "adam":
        schedule = LinearWarmupDecay(config.learning_rate, total_steps)
        return FusedAdam(schedule, head_variables=head_variables)
    if config.optimizer == "sgd":
        return keras.optimizers.SGD(config.learning_rate, global_clipnorm=200)  # Tang's threshold
    return keras.optimizers.Adagrad(config.learning_rate)
