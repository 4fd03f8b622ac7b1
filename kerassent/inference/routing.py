"""Routing of rows between two exports by detected language."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from threading import Lock
from typing import Any

import numpy as np

from kerassent.errors import KerassentError
from kerassent.inference.saved_model import Arrays, Export

logger = logging.getLogger(__name__)


class RoutedExport(Export):
    """An export that reruns the rows that it rejects for their language on a second export.

    Both must have the same signatures and labels. All attributes are those of `primary`.

    Args:
        primary: The export that reads every row first, and detects its language.
        languages: The ISO 639-1 codes that only the second export supports.
        load_secondary: Loads the second export. It is called at most once, for the first row that
            needs it. If it raises `KerassentError`, such rows keep their error.
    """

    def __init__(
        self, primary: Export, languages: Collection[str], load_secondary: Callable[[], Export]
    ) -> None:
        self.path, self.metadata, self.record = primary.path, primary.metadata, primary.record
        self._primary, self._load_secondary = primary, load_secondary
        self._languages = np.array([language.encode() for language in languages], object)
        self._secondary: Export | None = None
        self._is_load_attempted = False
        self._lock = Lock()

    @property
    def loaded(self) -> Any:
        return self._primary.loaded

    def run(
        self,
        signature: str,
        fields: Mapping[str, Sequence[Any]],
        outputs: Sequence[str] | None = None,
    ) -> list[tuple[np.ndarray, Arrays]]:
        """Do what `Export.run` does. Each row is in one batch, from one of the two exports."""
        if "language" not in self.signatures[signature].structured_outputs:
            return self._primary.run(signature, fields, outputs)
        names = [*outputs, "language", "error"] if outputs else None
        batches = self._primary.run(signature, fields, names)
        masks = [
            (arrays["error"] != b"") & np.isin(arrays["language"], self._languages)
            for _, arrays in batches
        ]
        if any(mask.any() for mask in masks) and (secondary := self._get_secondary()):
            pairs = list(zip(batches, masks, strict=True))
            rerouted = np.concatenate([rows[mask] for (rows, _), mask in pairs])
            batches = [
                (rows[~mask], {name: values[~mask] for name, values in arrays.items()})
                for (rows, arrays), mask in pairs
                if not mask.all()
            ]
            inputs = {name: [values[row] for row in rerouted] for name, values in fields.items()}
            for rows, arrays in secondary.run(signature, inputs, names):
                batches.append((rerouted[rows], arrays))
        return [(rows, {n: arrays[n] for n in outputs or arrays}) for rows, arrays in batches]

    def _get_secondary(self) -> Export | None:
        with self._lock:
            if not self._is_load_attempted:
                try:
                    self._secondary = self._load_secondary()
                except KerassentError as error:
                    logger.warning("Texts in other languages get a row error. %s", error)
                self._is_load_attempted = True
        return self._secondary
