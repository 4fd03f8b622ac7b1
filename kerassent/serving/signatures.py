"""An export's signature as a function of rows, whose outputs do not depend on the batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from kerassent.errors import KerassentError
from kerassent.inference.saved_model import Export
from kerassent.serving.batching import MAX_BATCH_CHARACTERS

MAX_OUTPUT_VALUES = 1_000_000
MAX_OUTPUT_CHARACTERS = 20_000_000

# For each prefix of a padded output's name, the output that is empty or -1 exactly in its padding.
_MASK_OUTPUTS = {"word": "word_starts", "clause": "clause_starts", "opinion": "opinion_aspect"}
_ASPECT_MASK_OUTPUT = "polarity"
_FIXED_WIDTH_OUTPUTS = ("probabilities", "labels")

_decode_strings = np.frompyfunc(bytes.decode, 1, 1)

type Row = dict[str, Any]


class Signature:
    """The signature `name` of `export`.

    Attributes:
        input_dtypes: The dtype of each input.
    """

    def __init__(self, export: Export, name: str) -> None:
        self._export, self._name = export, name
        function = export.signatures[name]
        inputs, outputs = function.structured_input_signature[1], function.structured_outputs
        self.input_dtypes: dict[str, tf.DType] = {key: spec.dtype for key, spec in inputs.items()}
        self._padding_values = {
            key: "" if spec.dtype == tf.string else -1 if spec.dtype.is_integer else 0.0
            for key, spec in outputs.items()
            if spec.shape.rank == 2 and key not in _FIXED_WIDTH_OUTPUTS
        }
        self._mask_names = {
            key: _MASK_OUTPUTS.get(key.partition("_")[0], _ASPECT_MASK_OUTPUT)
            for key in self._padding_values
        }

    def __call__(self, rows: list[Row]) -> list[Row]:
        """Return each row's outputs as JSON values, without the padding of its batch."""
        inputs = {name: [row[name] for row in rows] for name in self.input_dtypes}
        results: list[Row] = [{}] * len(rows)
        for indices, outputs in self._export.run(self._name, inputs):
            lengths = {name: _get_lengths(outputs[name]) for name in {*self._mask_names.values()}}
            columns = []
            for name, array in outputs.items():
                if name in self._mask_names:
                    values = _unpad_rows(array, lengths[self._mask_names[name]])
                else:
                    values = _to_list(array)
                columns.append(values)
            for index, *values in zip(indices.tolist(), *columns, strict=True):
                results[index] = dict(zip(outputs, values, strict=True))
        return results

    def check_output_size(self, outputs: list[Row], row_count: int) -> None:
        """Raise if a response of `row_count` rows that includes `outputs` would be too large."""
        width = max((len(row[name]) for row in outputs for name in self._mask_names), default=0)
        # An `analyze` row repeats a clause as the evidence of each aspect in it.
        evidence = (row["evidence"] for row in outputs) if "evidence" in self._mask_names else ()
        character_count = sum(len(clause) for clauses in evidence for clause in clauses)
        if width * row_count > MAX_OUTPUT_VALUES or character_count > MAX_OUTPUT_CHARACTERS:
            raise KerassentError(
                f"A padded output would exceed {MAX_OUTPUT_VALUES:,} values or "
                f"{MAX_OUTPUT_CHARACTERS:,} characters. Send fewer rows in one request."
            )

    def pad_outputs(self, outputs: list[Row]) -> None:
        """Pad each variable-length output in place to its longest row. None is left empty."""
        for name, padding_value in self._padding_values.items():
            width = max(1, *(len(row[name]) for row in outputs))
            for row in outputs:
                row[name] += [padding_value] * (width - len(row[name]))


def split_rows(rows: list[Row]) -> Iterator[tuple[list[Row], int]]:
    """Yield runs of `rows` that are one row or fit in a batch, each with its character count."""
    start = total = 0
    for index, row in enumerate(rows):
        character_count = sum(len(value) for value in row.values() if isinstance(value, str))
        if index > start and total + character_count > MAX_BATCH_CHARACTERS:
            yield rows[start:index], total
            start, total = index, 0
        total += character_count
    yield rows[start:], total


def _get_lengths(mask_output: np.ndarray) -> list[int]:
    """Return, for each row, the index after its last value that is not padding."""
    is_value = mask_output != b"" if mask_output.dtype == object else mask_output >= 0
    return (is_value * np.arange(1, is_value.shape[1] + 1)).max(axis=1, initial=0).tolist()


def _unpad_rows(array: np.ndarray, lengths: list[int]) -> list[list[Any]]:
    return [row[:length] for row, length in zip(_to_list(array), lengths, strict=True)]


def _to_list(array: np.ndarray) -> list[Any]:
    return np.asarray(_decode_strings(array) if array.dtype == object else array).tolist()
