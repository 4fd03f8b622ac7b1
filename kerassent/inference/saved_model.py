"""A loaded SavedModel, run on any number of rows."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the ops that exports use)

from kerassent.errors import KerassentError
from kerassent.export.checkpoints import read_tracked_weights
from kerassent.export.versions import DamagedExportError, check_graph, find_version, read_metadata
from kerassent.preprocessing.batching import batch_by_length
from kerassent.runtime import is_forked_from_tensorflow, record_tensorflow_process
from kerassent.schema.examples import BAD_OFFSET

type Arrays = dict[str, np.ndarray]

_MAX_BATCH_CHARACTERS = 30_000  # the tensors of larger batches do not fit the CPU cache
_MAX_THREADS = 8


class Export:
    """One version of an export, loaded.

    Args:
        model: A version directory, or a base directory for its latest version.

    Attributes:
        path: The version directory.
        metadata: The typed metadata.
        record: The same metadata as a JSON object.
    """

    def __init__(self, model: Path) -> None:
        self.path = find_version(model)
        self.metadata = read_metadata(self.path)
        self.record = self.metadata.to_record()
        check_graph(self.path, self.metadata)
        # In a forked child, `loaded` raises. Raising here would kill a pool worker while it
        # unpickles its task, and the pool would then wait forever.
        if not is_forked_from_tensorflow():
            record_tensorflow_process()
            try:
                self._loaded = tf.saved_model.load(str(self.path))
            except Exception as error:  # each kind of damage raises a different type
                raise DamagedExportError(f"The export in {self.path} is damaged: {error}") from None

    @property
    def loaded(self) -> Any:
        """The SavedModel's root object, which owns the variables."""
        if is_forked_from_tensorflow():
            raise KerassentError(
                "This process was forked after a model was loaded, and TensorFlow cannot run in "
                "it. Use the 'spawn' or 'forkserver' start method, or load only after forking."
            )
        return self._loaded

    @property
    def signatures(self) -> Mapping[str, Any]:
        return self.loaded.signatures

    def get_named_weights(self, model: keras.Model, component: str = "classifier") -> Arrays:
        """Return the stored weights of `component` under the names that they have in `model`."""
        return read_tracked_weights(self.loaded, component, model, self.path)

    def run(
        self,
        signature: str,
        fields: Mapping[str, Sequence[Any]],
        outputs: Sequence[str] | None = None,
    ) -> list[tuple[np.ndarray, Arrays]]:
        """Run a signature on batches of similar length.

        Args:
            signature: The signature's name.
            fields: One value per row for each of the signature's inputs.
            outputs: The names of the outputs to return. Default: all.

        Returns:
            Each batch's row indices and outputs.
        """
        function = self.signatures[signature]
        arrays = {
            name: _convert_to_array(fields[name], spec.dtype)
            for name, spec in function.structured_input_signature[1].items()
        }

        def run_batch(rows: np.ndarray) -> tuple[np.ndarray, Arrays]:
            tensors = function(**{name: tf.constant(array[rows]) for name, array in arrays.items()})
            return rows, {name: tensors[name].numpy() for name in outputs or tensors}

        batches = list(batch_by_length(list(map(len, fields["text"])), _MAX_BATCH_CHARACTERS))
        if len(batches) == 1:
            return [run_batch(batches[0])]
        # The tokenizer and each LSTM are serial, so concurrent batches are what uses all cores.
        with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
            return list(pool.map(run_batch, batches))


def _convert_to_array(values: Sequence[Any], dtype: tf.DType) -> np.ndarray:
    if dtype == tf.string:
        # "replace" turns a lone surrogate into one character, which preserves offsets.
        return np.array([value.encode("utf-8", "replace") for value in values], object)
    return np.clip(values, BAD_OFFSET, tf.int32.max).astype(np.int32)
