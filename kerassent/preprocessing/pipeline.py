"""The tf.data pipeline: examples are preprocessed once, then batched by length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from kerassent.errors import raise_row_errors
from kerassent.preprocessing.preprocessor import (
    ROW_SIGNATURE,
    PreprocessedBatch,
    Preprocessor,
    pad_rows,
)
from kerassent.schema.examples import Example

MODEL_INPUTS = ("pieces", "clauses", "positions", "term", "category")
_PREPROCESSING_BATCH = 1024
# Nothing here branches on a tensor, and AutoGraph conversion would take seconds.
_disable_autograph = tf.autograph.experimental.do_not_convert


@dataclass(frozen=True)
class EncodedExamples:
    """Preprocessed examples, with their words concatenated as in `PreprocessedBatch`."""

    splits: np.ndarray
    by_word: dict[str, np.ndarray]
    category: np.ndarray
    spans: np.ndarray  # (rows, 2) the terms' offsets
    errors: list[str]


def encode_examples(preprocessor: Preprocessor, examples: Sequence[Example]) -> EncodedExamples:
    rows = {
        name: tf.constant([getattr(example, name) for example in examples], spec.dtype)
        for name, spec in ROW_SIGNATURE.items()
    }
    dataset = tf.data.Dataset.from_tensor_slices(rows).batch(_PREPROCESSING_BATCH)
    batches: list[PreprocessedBatch] = list(
        dataset.map(_disable_autograph(preprocessor.__call__), tf.data.AUTOTUNE).as_numpy_iterator()
    )
    width = max(batch.by_word["pieces"].shape[1] for batch in batches)
    for batch in batches:
        pieces = batch.by_word["pieces"]
        batch.by_word["pieces"] = np.pad(pieces, [(0, 0), (0, width - pieces.shape[1])])
    lengths = np.concatenate([[0], *(np.diff(batch.splits) for batch in batches)])
    return EncodedExamples(
        splits=np.cumsum(lengths, dtype=np.int32),
        by_word={
            name: np.concatenate([batch.by_word[name] for batch in batches])
            for name in MODEL_INPUTS[:-1]
        },
        category=np.concatenate([batch.category for batch in batches]),
        spans=np.concatenate([np.stack([batch.start, batch.end], axis=1) for batch in batches]),
        errors=[error.decode() for batch in batches for error in batch.error],
    )


def locate_examples(
    preprocessor: Preprocessor, examples: Sequence[Example]
) -> list[Example | None]:
    """Each example with the span that a model would use; None if it cannot be scored."""
    if not examples:
        return []
    encoded = encode_examples(preprocessor, examples)
    results = zip(examples, encoded.spans.tolist(), encoded.errors, strict=True)
    return [None if error else replace(row, start=a, end=b) for row, (a, b), error in results]


def check_scorable(examples: Sequence[Example], errors: Sequence[str]) -> None:
    def format_error(example: Example, error: str) -> str:
        description = f"aspect {example.aspect or example.category!r}"
        if example.start >= 0:
            selected = example.text[example.start : example.end][:60]
            description += f", start={example.start} and end={example.end} select {selected!r}"
        return f"{example.origin}: {error} ({description}, text {example.text[:80]!r})."

    raise_row_errors([format_error(*row) for row in zip(examples, errors, strict=True) if row[1]])


def make_batches(
    encoded: EncodedExamples,
    targets: np.ndarray,
    batch_size: int,
    *,
    rows: np.ndarray,
    seed: int | None = None,
) -> tf.data.Dataset:
    """Batches of (model inputs, targets).

    With no seed, one pass in order of length. With one, infinite shuffled epochs, in each of which
    every example appears as one of its `rows`: an (examples, views) array of rows in `encoded`.
    """
    count, view_count = rows.shape
    steps = -(-count // batch_size)
    lengths = tf.constant(np.diff(encoded.splits), tf.float32)
    splits, category, target_table = map(tf.constant, (encoded.splits, encoded.category, targets))
    by_word = {name: tf.constant(values) for name, values in encoded.by_word.items()}

    def draw_uniform(shape: list, epoch: tf.Tensor, stream: int) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, [4 * (seed or 0) + stream, epoch])

    @_disable_autograph
    def plan_epoch(epoch: tf.Tensor) -> tf.data.Dataset:
        view = tf.cast(draw_uniform([count], epoch, 0) * view_count, tf.int32)
        row_indices = tf.gather(rows.astype(np.int32), view, batch_dims=1)
        # Noise in the sort key stops the rows of one text from always sharing a batch.
        order = tf.argsort(
            tf.gather(lengths, row_indices) * (1 + 0.5 * draw_uniform([count], epoch, 1))
        )
        return (
            tf.data.Dataset.from_tensor_slices(tf.argsort(draw_uniform([steps], epoch, 2)))
            .map(lambda step: order[step * batch_size : (step + 1) * batch_size])
            .map(lambda examples: (examples, tf.gather(row_indices, examples)))
        )

    @_disable_autograph
    def assemble_batch(
        examples: tf.Tensor, row_indices: tf.Tensor
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        inputs = pad_rows(
            by_word, tf.gather(splits, row_indices), tf.gather(splits, row_indices + 1)
        )
        width = tf.reduce_max(tf.reduce_sum(tf.sign(inputs["pieces"]), axis=2))
        inputs["pieces"] = inputs["pieces"][..., : tf.maximum(width, 1)]
        return inputs | {"category": tf.gather(category, row_indices)}, tf.gather(
            target_table, examples
        )

    if seed is None:
        order = np.argsort(np.diff(encoded.splits)[rows[:, 0]], kind="stable").astype(np.int32)
        plans = tf.data.Dataset.from_tensor_slices((order, rows[order, 0])).batch(batch_size)
    else:
        plans = tf.data.Dataset.counter().flat_map(plan_epoch)
    return plans.map(assemble_batch).prefetch(2)
