"""Searching learning rate, dropout and hidden size with keras-tuner, on validation data only."""

import gc
import io
import logging
import math
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import keras
import keras_tuner

from kerassent.errors import KerassentError, make_choice_error
from kerassent.training.callbacks import DivergenceError
from kerassent.tuning import state
from kerassent.tuning.hypermodel import EPOCHS_KEY, ClassifierHyperModel
from kerassent.tuning.space import DEFAULT_SPACE

# oneDNN caches kernels for each layer size, so a fixed set of sizes bounds memory use.
_UNIT_CHOICES = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048)
# A diverged trial gets the worst score, so that the oracle learns to avoid its region.
_DIVERGED_METRICS = {"accuracy": 0.0, "loss": math.inf}

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    """A finished trial's hyperparameters, and its validation accuracy and loss."""

    number: int  # 1-based
    learning_rate: float
    dropout: float
    units: int
    epochs: int
    accuracy: float
    loss: float

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*DEFAULT_SPACE, "epochs")}


def is_worker() -> bool:
    """Return whether this process is a worker of a distributed keras-tuner search."""
    is_chief = "chief" in os.environ.get("KERASTUNER_TUNER_ID", "")
    return "KERASTUNER_ORACLE_IP" in os.environ and not is_chief


def run_search(
    hypermodel: ClassifierHyperModel,
    directory: Path,
    *,
    method: str = "bayesian",
    max_trials: int = 20,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> list[Trial]:
    """Run or resume a search.

    Args:
        hypermodel: The architecture, data and search space.
        directory: The search's state. Its finished trials count towards `max_trials`.
        method: "bayesian", "random" or "hyperband".
        max_trials: The maximum number of trials.
        callbacks: Keras callbacks for each trial.

    Returns:
        The trials that did not diverge, best first. A worker process returns none.
    """
    oracle = _create_oracle(method, hypermodel.config.epochs, hypermodel.seed)
    oracle.max_trials, oracle.verbose = max_trials, 0
    identity = {
        "model": hypermodel.name,
        "data": state.compute_data_checksum(hypermodel.data.splits),
        "vectors": hypermodel.data.vectors.name,
        "method": method,
        "space": hypermodel.space,
        "seed": hypermodel.seed,
        "epochs": hypermodel.config.epochs,
        "optimizer": hypermodel.config.optimizer,
    }
    state.verify_search_identity(directory, identity)
    with redirect_stdout(io.StringIO()):  # keras-tuner prints a notice when it resumes
        tuner = _ClassifierTuner(
            oracle, hypermodel, directory=str(directory), project_name="trials"
        )
    try:
        tuner.search(max_trials, callbacks)
    except keras_tuner.errors.FatalError as error:
        raise error.__cause__ or error from None
    if is_worker():
        return []
    trials = [
        tuner.summarize_trial(trial, trial.score, trial.metrics.get_last_value("loss"))
        for trial in oracle.trials.values()
        if trial.status == "COMPLETED"
    ]
    if not (trials := [trial for trial in trials if math.isfinite(trial.loss)]):
        raise KerassentError("Every trial diverged. Search lower learning rates with `space`.")
    return sorted(trials, key=lambda trial: (-trial.accuracy, trial.loss))


class _ClassifierTuner(state.AtomicTuner):
    def run_trial(
        self, trial: Any, max_trials: int, callbacks: Sequence[keras.callbacks.Callback]
    ) -> dict[str, float]:
        self._adjust_values(trial)
        hp = trial.hyperparameters
        try:
            metrics = self.hypermodel.fit(hp, self.hypermodel.build(hp), callbacks)
            outcome = f"validation accuracy {metrics['accuracy']:.3f}"
        except DivergenceError:
            metrics, outcome = _DIVERGED_METRICS, "diverged"
        except Exception as error:  # keras-tuner would record a failed trial and continue
            raise keras_tuner.errors.FatalError from error
        finally:
            keras.backend.clear_session()
            gc.collect()
        summary = self.summarize_trial(trial, **metrics)
        log.info(
            "Trial %d/%d: learning rate %.2g, dropout %.2f, %d units: %s",
            *(summary.number, max_trials, summary.learning_rate, summary.dropout, summary.units),
            outcome,
        )
        return metrics

    def summarize_trial(self, trial: Any, accuracy: float, loss: float) -> Trial:
        config = self.hypermodel.get_trial_config(trial.hyperparameters)
        settings = (config.learning_rate, config.dropout, config.units, config.epochs)
        return Trial(int(trial.trial_id) + 1, *settings, float(accuracy), float(loss))

    def _adjust_values(self, trial: Any) -> None:
        """Round `units`, use the default settings in the first trial, and clip to the space."""
        values = trial.hyperparameters.values
        config, space = self.hypermodel.config, self.hypermodel.space
        values["units"] = min(_UNIT_CHOICES, key=lambda units: abs(units - values["units"]))
        if int(trial.trial_id) == 0:
            values |= {name: getattr(config, name) for name in space} | {EPOCHS_KEY: config.epochs}
        # Defaults may lie outside the ranges, and Bayesian search can exceed them by one unit.
        for name, (low, high) in space.items():
            values[name] = min(max(values[name], low), high)


def _create_oracle(method: str, max_epochs: int, seed: int) -> keras_tuner.Oracle:
    oracles: dict[str, tuple[type, dict[str, int]]] = {
        "bayesian": (state.BayesianOracle, {"num_initial_points": 6}),
        "random": (state.RandomOracle, {}),
        "hyperband": (state.HyperbandOracle, {"max_epochs": max_epochs}),
    }
    if method not in oracles:
        raise make_choice_error("method", method, oracles)
    oracle_class, arguments = oracles[method]
    return oracle_class(
        objective=keras_tuner.Objective("accuracy", "max"),
        seed=seed + 1,  # keras-tuner treats 0 as no seed
        max_consecutive_failed_trials=sys.maxsize,  # a stored search may contain failed trials
        **arguments,
    )
