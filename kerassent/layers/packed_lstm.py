"""The LSTM recurrence over packed sequences, with a hand-written gradient.

Packed rows are ordered by time step, and within a step by decreasing sequence length. Each step
is then one slice of the rows, no longer than the step before, and padding costs nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import tensorflow as tf

_MATRIX_SHAPE = tf.TensorShape([None, None])

# A (unique inputs, 4 * units) table, and each packed row's index into it.
type ProjectedInput = tuple[tf.Tensor, tf.Tensor]


class Packing(NamedTuple):
    flat_indices: tf.Tensor  # (rows,) each packed row's index in the flattened (batch, time) input
    step_sizes: tf.Tensor  # (steps,) the number of active sequences at each step
    last_rows: tf.Tensor  # (sequences,) the packed row that ends each sequence


@tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([], tf.int32)])
def pack_sequences(segments: tf.Tensor, direction: tf.Tensor) -> Packing:
    """Pack (batch, time) `segments`: a run of one id is a sequence, and 0 is padding."""
    width = tf.shape(segments)[1]
    flat = tf.reshape(segments, [-1])
    flat_indices = tf.cast(tf.reshape(tf.where(flat > 0), [-1]), tf.int32)[::direction]
    keys = flat_indices // width * (width + 1) + tf.gather(flat, flat_indices)
    _, sequence, lengths = tf.unique_with_counts(keys)
    ends = tf.cumsum(lengths)
    step = tf.range(tf.size(flat_indices)) - tf.gather(ends - lengths, sequence)
    # At least one step, even if empty: a loop with no iterations leaves output shapes unknown.
    step_sizes = tf.math.unsorted_segment_sum(
        tf.ones_like(step), step, tf.maximum(1, tf.reduce_max(lengths))
    )
    rank = tf.math.invert_permutation(tf.math.top_k(lengths, tf.size(lengths)).indices)
    rows = tf.gather(tf.cumsum(step_sizes, exclusive=True), step) + tf.gather(rank, sequence)
    packed_indices = tf.gather(flat_indices, tf.math.invert_permutation(rows))
    return Packing(packed_indices, step_sizes, tf.gather(rows, ends - 1))


def _get_step_slices(step_sizes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each step's `begin` and `size` for `tf.slice`, computed before the loop."""
    zeros = tf.zeros_like(step_sizes)
    begins = tf.stack([tf.cumsum(step_sizes, exclusive=True), zeros], axis=1)
    return begins, tf.stack([step_sizes, zeros - 1], axis=1)


def _create_step_array(step_sizes: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(
        tf.float32, tf.size(step_sizes), infer_shape=False, element_shape=_MATRIX_SHAPE
    )


def _run_recurrence(
    get_step_inputs: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
    kernel: tf.Tensor,
    step_sizes: tf.Tensor,
    *,
    for_gradient: bool,
) -> list[tf.TensorArray]:
    """Each step's states and, if `for_gradient`, the values that backpropagation needs."""
    begins, sizes = _get_step_slices(step_sizes)
    next_sizes = tf.concat([sizes[1:], [[0, -1]]], axis=0)
    step_count = tf.size(step_sizes)

    def forward_step(step: tf.Tensor, recurrent: tf.Tensor, cell: tf.Tensor, history: list) -> Any:
        inputs = get_step_inputs(tf.gather(begins, step), tf.gather(sizes, step))
        # The gates are in Keras's order.
        input_gate, forget_gate, candidate, output_gate = tf.split(recurrent + inputs, 4, axis=1)
        input_gate, forget_gate, output_gate = (
            tf.sigmoid(input_gate),
            tf.sigmoid(forget_gate),
            tf.sigmoid(output_gate),
        )
        candidate = tf.tanh(candidate)
        next_cell = forget_gate * cell + input_gate * candidate
        activated_cell = tf.tanh(next_cell)
        state = output_gate * activated_cell
        # Only the sequences that continue enter the recurrent matrix product.
        next_size = tf.gather(next_sizes, step)
        carried_state, next_cell = (
            tf.slice(tensor, [0, 0], next_size) for tensor in (state, next_cell)
        )
        values = [state]
        if for_gradient:
            gate_derivatives = [
                tf.raw_ops.SigmoidGrad(y=input_gate, dy=candidate),
                tf.raw_ops.SigmoidGrad(y=forget_gate, dy=cell),
                tf.raw_ops.TanhGrad(y=candidate, dy=input_gate),
                tf.raw_ops.SigmoidGrad(y=output_gate, dy=activated_cell),
            ]
            values += [
                carried_state,
                forget_gate,
                tf.raw_ops.TanhGrad(y=activated_cell, dy=output_gate),
                tf.concat(gate_derivatives, 1),
            ]
        history = [array.write(step, value) for array, value in zip(history, values, strict=True)]
        return step + 1, carried_state @ kernel, next_cell, history

    recurrent, cell = (
        tf.zeros([step_sizes[0], size]) for size in tf.unstack(tf.shape(kernel))[::-1]
    )
    history = [_create_step_array(step_sizes) for _ in range(5 if for_gradient else 1)]
    *_, history = tf.while_loop(
        lambda step, *_: step < step_count,
        forward_step,
        (0, recurrent, cell, history),
        shape_invariants=(tf.TensorShape([]), _MATRIX_SHAPE, _MATRIX_SHAPE, [None] * len(history)),
        parallel_iterations=1,
    )
    return history


def _compute_gate_gradients(
    d_states: tf.Tensor, kernel: tf.Tensor, step_sizes: tf.Tensor, history: list[tf.TensorArray]
) -> tf.Tensor:
    forget_gates, cell_derivatives, gate_derivatives = history
    transposed = tf.transpose(kernel)
    begins, sizes = _get_step_slices(step_sizes)
    finished_counts = step_sizes - tf.concat([step_sizes[1:], [0]], axis=0)
    paddings = finished_counts[:, None, None] * [[0, 1], [0, 0]]

    def backward_step(
        step: tf.Tensor, d_gates: tf.Tensor, d_cell: tf.Tensor, gradients: Any
    ) -> Any:
        begin, size, padding = (tf.gather(tensor, step) for tensor in (begins, sizes, paddings))
        d_state = tf.pad(d_gates @ transposed, padding) + tf.slice(d_states, begin, size)
        d_cell = tf.pad(d_cell, padding) + d_state * cell_derivatives.read(step)
        d_gates = tf.concat([d_cell] * 3 + [d_state], axis=1) * gate_derivatives.read(step)
        return step - 1, d_gates, d_cell * forget_gates.read(step), gradients.write(step, d_gates)

    d_gates, d_cell = (tf.zeros([0, size]) for size in tf.unstack(tf.shape(kernel))[::-1])
    *_, gradients = tf.while_loop(
        lambda step, *_: step >= 0,
        backward_step,
        (tf.size(step_sizes) - 1, d_gates, d_cell, _create_step_array(step_sizes)),
        shape_invariants=(tf.TensorShape([]), _MATRIX_SHAPE, _MATRIX_SHAPE, None),
        parallel_iterations=1,
    )
    return gradients.concat()


def compute_states(
    parts: list[ProjectedInput], kernel: tf.Tensor, step_sizes: tf.Tensor, *, training: bool
) -> tf.Tensor:
    """The (rows, units) packed states, for inputs that are the sum of `parts`."""
    if training:
        projected = tf.add_n([tf.gather(table, rows) for table, rows in parts])
        return _compute_states_with_gradient(projected, kernel, step_sizes)
    columns = [(table, rows[:, None]) for table, rows in parts]

    def get_step_inputs(begin: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
        # Gathering one step at a time keeps the inputs in the CPU cache.
        return tf.add_n(
            [tf.gather_nd(table, tf.slice(rows, begin, size)) for table, rows in columns]
        )

    return _run_recurrence(get_step_inputs, kernel, step_sizes, for_gradient=False)[0].concat()


# Traced once for all sizes. TensorFlow never frees a traced custom gradient, so tracing
# one for each model would make a search's memory grow.
@tf.function(
    input_signature=[*[tf.TensorSpec(_MATRIX_SHAPE)] * 2, tf.TensorSpec([None], tf.int32)],
    autograph=False,
)
@tf.custom_gradient
def _compute_states_with_gradient(
    projected: tf.Tensor, kernel: tf.Tensor, step_sizes: tf.Tensor
) -> tuple[tf.Tensor, Callable]:
    states, carried_state, *history = _run_recurrence(
        partial(tf.slice, projected), kernel, step_sizes, for_gradient=True
    )

    def compute_gradients(d_states: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, None]:
        d_gates = _compute_gate_gradients(
            tf.convert_to_tensor(d_states), kernel, step_sizes, history
        )
        # One large product for the kernel, where autodiff would make one for each step.
        d_kernel = tf.matmul(carried_state.concat(), d_gates[step_sizes[0] :], transpose_a=True)
        return d_gates, d_kernel, None

    return states.concat(), compute_gradients
