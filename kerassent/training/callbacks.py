"""Keras callbacks that record and log training progress."""

import logging
import math
import time
from fnmatch import fnmatch
from typing import NamedTuple

import keras

from kerassent.errors import KerassentError

log = logging.getLogger(__name__)


class DivergenceError(KerassentError):
    """The loss became NaN or infinite."""


class Epoch(NamedTuple):
    """One epoch's results. The validation fields are None where they were not measured."""

    number: int  # 1-based
    seconds: float  # training time, excluding validation
    loss: float
    validation_loss: float | None
    validation_accuracy: float | None

    @classmethod
    def from_logs(cls, index: int, logs: dict[str, float]) -> Epoch:
        accuracy = next((logs[name] for name in logs if fnmatch(name, "val_*accuracy")), None)
        return cls(index + 1, logs["seconds"], logs["loss"], logs.get("val_loss"), accuracy)


class EpochRecorder(keras.callbacks.Callback):
    """Records each `Epoch`, adds `seconds` to the logs, and raises if training diverges."""

    def __init__(self) -> None:
        super().__init__()
        self.history: list[Epoch] = []

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        self._start_time = time.perf_counter()
        self._validation_start_time: float | None = None

    def on_test_begin(self, logs: dict | None = None) -> None:
        self._validation_start_time = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: dict) -> None:
        if not math.isfinite(logs["loss"] + logs.get("val_loss", 0)):
            raise DivergenceError(
                f"Training diverged: the loss is not finite in epoch {epoch + 1}. "
                "Lower `learning_rate`."
            )
        logs["seconds"] = (self._validation_start_time or time.perf_counter()) - self._start_time
        self.history.append(Epoch.from_logs(epoch, logs))


class EpochLogger(keras.callbacks.Callback):
    """Writes one line per epoch, starting with `prefix`, to the `kerassent` logger."""

    def __init__(self, prefix: str = "Epoch") -> None:
        super().__init__()
        self.prefix = prefix

    def on_epoch_end(self, epoch: int, logs: dict) -> None:
        result = Epoch.from_logs(epoch, logs)
        line = f"{self.prefix} {result.number}/{self.params['epochs']}: loss {result.loss:.3f}"
        if result.validation_accuracy is not None:
            line += f", validation accuracy {result.validation_accuracy:.3f}"
        elif result.validation_loss is not None:
            line += f", validation loss {result.validation_loss:.3f}"
        log.info("%s (%.1f s)", line, result.seconds)
