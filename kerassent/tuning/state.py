"""A search directory's state: its identity, and keras-tuner's files, all written atomically."""

import hashlib
import json
from pathlib import Path
from typing import Any

import keras_tuner

from kerassent.data.datasets import Splits
from kerassent.errors import KerassentError
from kerassent.io.writers import write_atomically

FORMAT_VERSION = 1
# Stored checksums depend on these names and their order, whatever fields `Example` gains.
_CHECKSUM_FIELDS = ("text", "aspect", "category", "start", "end", "label", "rewrite_of")


def write_json(path: str | Path, content: Any) -> None:
    with write_atomically(Path(path)) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=2) + "\n", "utf-8")


def compute_data_checksum(splits: Splits) -> str:
    """Return the SHA-256 of the training and validation examples."""
    records = [
        {name: getattr(example, name) for name in _CHECKSUM_FIELDS} | {"origin": ""}
        for example in splits.train + splits.validation
    ]
    return hashlib.sha256(json.dumps(records).encode()).hexdigest()


def verify_search_identity(directory: Path, identity: dict[str, Any]) -> None:
    """Store `identity` in a new search directory, or check that it matches the stored one."""
    path = directory / "search.json"
    if not path.exists():
        write_json(path, {"format_version": FORMAT_VERSION} | identity)
    try:
        stored = dict(json.loads(path.read_text("utf-8")))
    except ValueError, TypeError:
        raise KerassentError(f"{path} is damaged. Delete {directory} to start again.") from None
    if changed := [name for name, value in identity.items() if stored.get(name) != value]:
        raise KerassentError(
            f"{directory} holds a search with other {' and '.join(changed)}, whose scores are not "
            "comparable. Set another `out`, or delete that directory to start again."
        )


class _AtomicOracle(keras_tuner.Oracle):
    """keras-tuner overwrites its files in place, so a kill or a full disk would corrupt them."""

    def save(self) -> None:
        write_json(self._get_oracle_fname(), self.get_state())

    def _save_trial(self, trial: Any) -> None:
        write_json(Path(self._get_trial_dir(trial.trial_id), "trial.json"), trial.get_state())


class BayesianOracle(_AtomicOracle, keras_tuner.oracles.BayesianOptimizationOracle):
    pass


class RandomOracle(_AtomicOracle, keras_tuner.oracles.RandomSearchOracle):
    pass


class HyperbandOracle(_AtomicOracle, keras_tuner.oracles.HyperbandOracle):
    pass


class AtomicTuner(keras_tuner.Tuner):
    """A tuner that replaces its state file atomically."""

    def save(self) -> None:
        if not self._is_worker():
            self.oracle.save()
        write_json(self._get_tuner_fname(), self.get_state())
