"""The LSTM that every architecture shares."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.layers import packed_lstm

_MIN_UNITS_TO_SPLIT = 192  # with fewer units, a second loop costs as much as it saves


@keras.saving.register_keras_serializable("kerassent")
class PackedLSTM(keras.layers.Layer):
    """Computes what `keras.layers.LSTM` does, from the same weights, and skips all padding.

    Call it with a list of `parts` and `segments`. The input at each step is the concatenation of
    the parts, and each part is projected in its most compact form. A part is one of:

    - a (batch, time, size) sequence;
    - a (batch, size) vector that is the same at every step;
    - a pair of a (rows, size) table and a (batch, time) index into it.

    In the (batch, time) `segments`, steps marked 0 are skipped and the state is reset where the
    id changes, so a mask gives one sequence per row and clause ids give one per clause.

    Args:
        units: The dimension of the state.
        return_sequences: Return every step's state instead of the last.
        return_last: With `return_sequences`, return the pair (every state, last state).
        go_backwards: Read from right to left. The states keep the input's order.
        split_batch: Train on the two halves of a batch in parallel. Set it if no other LSTM of
            similar length runs concurrently.
    """

    def __init__(
        self,
        units: int,
        *,
        return_sequences: bool = False,
        return_last: bool = False,
        go_backwards: bool = False,
        split_batch: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.return_sequences = return_sequences
        self.return_last = return_last
        self.go_backwards = go_backwards
        self.split_batch = split_batch

    def build(self, parts_shape: list) -> None:
        shapes = [
            shape[0] if isinstance(shape[0], tuple | list) else shape for shape in parts_shape
        ]
        self.part_sizes = [shape[-1] for shape in shapes]
        gate_size = 4 * self.units
        self.kernel = self.add_weight(
            (sum(self.part_sizes), gate_size), "glorot_uniform", name="kernel"
        )
        self.recurrent_kernel = self.add_weight(
            (self.units, gate_size), "orthogonal", name="recurrent_kernel"
        )
        self.bias = self.add_weight((gate_size,), "zeros", name="bias")
        # Initialize the forget-gate bias to 1.
        self.bias.assign(np.repeat([0.0, 1.0, 0.0, 0.0], self.units))

    def call(self, parts: list, segments: tf.Tensor, training: bool = False) -> Any:
        if not (training and self.split_batch and self.units >= _MIN_UNITS_TO_SPLIT):
            return self._select_outputs(*self._run_lstm(parts, segments, training))
        # A loop uses one core, so is_odd and even rows run in separate loops.
        is_odd = tf.range(tf.shape(segments)[0])[:, None] % 2
        halves = [self._run_lstm(parts, segments * half, training) for half in (is_odd, 1 - is_odd)]
        return self._select_outputs(*map(tf.add, *halves, strict=False))

    def _run_lstm(self, parts: list, segments: tf.Tensor, training: bool) -> tuple[tf.Tensor, ...]:
        batch, time = tf.unstack(tf.shape(segments))
        packing = packed_lstm.pack_sequences(segments, -1 if self.go_backwards else 1)
        kernels = tf.split(self.kernel, self.part_sizes)
        projected = [
            self._project_part(part, kernel, packing.flat_indices, time, add_bias=index == 0)
            for index, (part, kernel) in enumerate(zip(parts, kernels, strict=True))
        ]
        recurrent_kernel = tf.convert_to_tensor(self.recurrent_kernel)
        states = packed_lstm.compute_states(
            projected, recurrent_kernel, packing.step_sizes, training=training
        )
        padded_states = tf.scatter_nd(
            packing.flat_indices[:, None], states, [batch * time, self.units]
        )
        row_ids = tf.gather(packing.flat_indices, packing.last_rows) // time
        last_states = tf.gather(states, packing.last_rows)
        return (
            tf.reshape(padded_states, [batch, time, self.units]),
            tf.scatter_nd(row_ids[:, None], last_states, [batch, self.units]),
        )

    def _select_outputs(self, sequence: Any, last: Any) -> Any:
        """An output that is not returned is pruned from the graph."""
        if not self.return_sequences:
            return last
        return (sequence, last) if self.return_last else sequence

    def _project_part(
        self,
        part: Any,
        kernel: tf.Tensor,
        flat_indices: tf.Tensor,
        time: tf.Tensor,
        *,
        add_bias: bool,
    ) -> packed_lstm.ProjectedInput:
        if isinstance(part, tuple | list):
            table, rows = part[0], tf.gather(tf.reshape(part[1], [-1]), flat_indices)
        elif part.shape.rank == 2:
            table, rows = part, flat_indices // time
        else:
            table, rows = tf.reshape(part, [-1, part.shape[-1]]), flat_indices
        unique_rows, indices = tf.unique(rows)
        projected = tf.gather(table, unique_rows) @ kernel
        return tf.nn.bias_add(projected, self.bias) if add_bias else projected, indices

    def compute_output_spec(self, parts: list, segments: Any, training: bool = False) -> Any:
        batch, time = segments.shape
        return self._select_outputs(
            keras.KerasTensor((batch, time, self.units)), keras.KerasTensor((batch, self.units))
        )

    def get_config(self) -> dict[str, Any]:
        names = ("units", "return_sequences", "return_last", "go_backwards", "split_batch")
        return super().get_config() | {name: getattr(self, name) for name in names}


def bidirectional_lstm(units: int, parts: list, segments: Any, *, name: str) -> Any:
    """Apply a forward and a backward `PackedLSTM`.

    Args:
        units: The state dimension of each direction.
        parts: The inputs, as for `PackedLSTM`.
        segments: A (batch, time) mask, or segment ids.
        name: The prefix of both layers' names.

    Returns:
        The concatenated states, of shape (batch, time, 2 * units).

    Example:
        >>> states = bidirectional_lstm(128, [graph.words, graph.aspect], graph.mask, name="words")
    """
    forward = PackedLSTM(units, return_sequences=True, name=f"{name}_forward")
    backward = PackedLSTM(units, return_sequences=True, go_backwards=True, name=f"{name}_backward")
    return keras.layers.Concatenate()([forward(parts, segments), backward(parts, segments)])
