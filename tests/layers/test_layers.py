import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from kerassent.layers.aspects import AspectVector, PositionVectors, SplitAtAspect
from kerassent.layers.encoder import Encoder
from kerassent.layers.pooling import AdditiveScores, BilinearScores, SegmentMask, SegmentPooling
from kerassent.layers.recurrence import PackedLSTM
from kerassent.layers.static_vectors import StaticVectors
from kerassent.layers.transformer import TransformerBlock


def sample_normal(*shape, seed=0):
    return tf.constant(np.random.default_rng(seed).normal(size=shape), tf.float32)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("training", "split_batch"), [(False, False), (True, False), (True, True)])
def test_lstm_equals_keras_in_outputs_and_gradients(backwards, training, split_batch, monkeypatch):
    monkeypatch.setattr("kerassent.layers.recurrence._MIN_UNITS_TO_SPLIT", 0)
    inputs = sample_normal(5, 7, 4)
    mask = tf.sequence_mask([7, 1, 4, 0, 4], 7)
    reference = keras.layers.LSTM(
        3, return_sequences=True, return_state=True, go_backwards=backwards
    )
    layer = PackedLSTM(
        3, return_sequences=True, return_last=True, go_backwards=backwards, split_batch=split_batch
    )
    reference.build(inputs.shape)
    layer.build([inputs.shape])
    layer.set_weights(reference.get_weights())

    def run_reference():
        states, last, _ = reference(inputs, mask=mask)
        return (states[:, ::-1] if backwards else states) * tf.cast(mask, "float32")[
            ..., None
        ], last

    def compute_gradients(layer, run):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            states, last = run()
            loss = tf.reduce_sum(states * sample_normal(5, 7, 3, seed=1)) + tf.reduce_sum(last**2)
        return [
            states,
            last,
            *map(tf.convert_to_tensor, tape.gradient(loss, [inputs, *layer.weights])),
        ]

    results = compute_gradients(
        layer, lambda: layer([inputs], tf.cast(mask, tf.int32), training=training)
    )
    for actual, expected in zip(results, compute_gradients(reference, run_reference), strict=True):
        assert_close(actual, expected)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.booleans())
def test_lstm_resets_its_state_at_each_segment(lengths, backwards):
    layer = PackedLSTM(3, return_sequences=True, go_backwards=backwards)
    inputs = sample_normal(1, sum(lengths), 2)
    segments = np.repeat(np.arange(1, len(lengths) + 1, dtype=np.int32), lengths)[None]
    separate_outputs = [
        layer([part], tf.ones(part.shape[:2], tf.int32)) for part in tf.split(inputs, lengths, 1)
    ]
    assert_close(layer([inputs], tf.constant(segments)), tf.concat(separate_outputs, axis=1))


def test_lstm_parts_equal_their_concatenation():
    table, index, constant = (
        sample_normal(4, 3),
        tf.constant([[0, 3, 0], [2, 2, 1]]),
        sample_normal(2, 2, seed=1),
    )
    concatenated = tf.concat(
        [tf.gather(table, index), tf.repeat(constant[:, None], 3, axis=1)], axis=2
    )
    mask = tf.constant([[1, 1, 1], [0, 1, 1]])
    reference, layer = PackedLSTM(3), PackedLSTM(3)
    expected = reference([concatenated], mask)
    layer([(table, index), constant], mask)
    layer.set_weights(reference.get_weights())
    assert_close(layer([(table, index), constant], mask), expected)


@pytest.mark.parametrize("shape", [(2, 1), (0, 1)])
def test_lstm_returns_zeros_for_empty_sequences(shape):
    assert_close(
        PackedLSTM(3)([sample_normal(*shape, 2)], tf.zeros(shape, tf.int32)),
        np.zeros((shape[0], 3)),
    )


def test_split_batch_supports_batch_size_one():
    layer, inputs, mask = (
        PackedLSTM(200, split_batch=True),
        sample_normal(1, 3, 2),
        tf.ones((1, 3), tf.int32),
    )
    with tf.GradientTape() as tape:
        last = layer([inputs], mask, training=True)
    assert_close(last, layer([inputs], mask))
    assert all(np.isfinite(gradient).all() for gradient in tape.gradient(last, layer.weights))


def test_pooling_stays_within_segments():
    states, segments = tf.constant([[[1.0], [5.0], [7.0], [99.0]]]), tf.constant([[1, 1, 2, 0]])
    assert_close(SegmentPooling()(states, segments)[0], [[[3], [7]]])
    pooled, weights = SegmentPooling()(states, segments, tf.math.log([[3.0, 1.0, 9.0, 9.0]]))
    assert_close(pooled, [[[2], [7]]])
    assert_close(weights, [[0.75, 0.25, 1, 0]])
    assert_close(SegmentMask()(tf.constant([[1, 2, 2], [1, 0, 0]])), [[1, 1], [1, 0]])


def test_attention_scores_match_known_values():
    states, query = tf.constant([[[0.1], [0.3]]]), tf.constant([[0.5]])
    additive, bilinear = AdditiveScores(1), BilinearScores()
    additive(states, query), bilinear(states, query)
    additive.set_weights([np.array(w) for w in ([[2.0]], [[-1.0]], [0.1], [[3.0]])])
    bilinear.set_weights([np.array([[4.0]]), np.array(0.1)])
    assert_close(additive(states, query), 3 * np.tanh([[-0.2, 0.2]]))
    assert_close(bilinear(states, query), np.tanh([[0.3, 0.7]]))


def test_static_vectors_average_subwords_and_sum_category_parts():
    layer = StaticVectors(np.array([[9.0], [1.0], [2.0], [6.0]]))
    pieces, category = [[[1, 0], [2, 3], [1, 0], [0, 0]]], [[[1, 2], [3, 0]]]
    table, index, vector = layer({"pieces": tf.constant(pieces), "category": tf.constant(category)})
    assert_close(tf.gather(table, index), [[[1], [4], [1], [0]]])
    assert index[0, 0] == index[0, 2]
    assert_close(vector, [[7.5]])
    assert_close(AspectVector()(table, index, tf.constant([[1, 1, 0, 0]]), vector), [[10]])


def test_offsets_apply_only_to_tuned_ids():
    layer = StaticVectors(np.zeros((4, 1)), tuned_ids=np.array([2]))
    layer.build()
    layer.offsets.assign([[5.0], [1.0]])
    table, index, _ = layer({"pieces": tf.constant([[[2], [3]]])})
    assert_close(tf.gather(table, index), [[[1], [0]]])


def test_positions_are_clipped_to_max_distance():
    _, index = PositionVectors(2, max_distance=3)(tf.constant([[-9, -3, 0, 2, 9]]))
    assert index.numpy().tolist() == [[0, 0, 3, 5, 6]]


def test_split_masks_end_with_the_target_and_category():
    inputs = {
        "clauses": tf.constant([[1, 1, 1, 1, 0]] * 2),
        "positions": tf.constant([[-1, 0, 0, 1, 0]] * 2),
        "term": tf.constant([[0, 1, 1, 0, 0]] * 2),
        "category": tf.constant([[[0], [0]], [[7], [0]]]),
    }
    split = SplitAtAspect()(
        sample_normal(3, 2), tf.zeros((2, 5), tf.int32), sample_normal(2, 2), inputs
    )
    assert split["left"].numpy().tolist() == [[0, 1, 1, 1, 0, 0, 0], [0, 1, 1, 1, 0, 0, 1]]
    assert split["right"].numpy().tolist() == [[0, 0, 1, 1, 1, 0, 0], [1, 0, 1, 1, 1, 0, 0]]
    assert split["index"][:, 0].numpy().tolist() == [3, 4]


def test_transformer_block_with_zero_kernels_normalizes_its_input():
    block = TransformerBlock(num_heads=1, intermediate_dim=2)
    block.build((None, 2))
    for weight in block.weights:
        if weight.name.endswith("kernel"):
            weight.assign(tf.zeros(weight.shape))
    states = block(tf.constant([[1.0, 5.0]]), tf.constant([[0, 0]]), tf.ones((1, 1)))
    assert_close(states, [[-1, 1]])


MASK = tf.constant([[1, 1, 0], [1, 1, 1]])
INPUTS = {
    "pieces": tf.constant([[[1, 2], [3, 0], [0, 0]], [[3, 0], [2, 0], [1, 0]]]),
    "category": tf.constant([[[1], [2]], [[0], [0]]]),
    "clauses": MASK,
    "positions": tf.constant([[0, 1, 0], [-1, 0, 1]]),
    "term": tf.constant([[1, 0, 0], [0, 1, 0]]),
}
STATES, QUERY, TABLE = sample_normal(2, 3, 4), sample_normal(2, 4), sample_normal(2, 4, seed=1)
ENCODER_OPTIONS = {"vocabulary_size": 6, "size": 4, "num_layers": 1, "num_heads": 2}
ENCODER_OPTIONS |= {"intermediate_dim": 4, "max_positions": 9, "num_segments": 2, "cls_id": 4}
LAYER_CASES = [
    (AspectVector, {}, [TABLE, MASK, INPUTS["term"], QUERY]),
    (PositionVectors, {"size": 2, "max_distance": 4}, [INPUTS["positions"]]),
    (SplitAtAspect, {}, [TABLE, MASK, QUERY, INPUTS]),
    (SegmentPooling, {}, [STATES, MASK, STATES[..., 0]]),
    (SegmentMask, {}, [MASK]),
    (AdditiveScores, {"units": 5}, [STATES, QUERY]),
    (BilinearScores, {}, [STATES, QUERY]),
    (PackedLSTM, {"units": 2, "go_backwards": True}, [[(TABLE, MASK), STATES, QUERY], MASK]),
    (StaticVectors, {"table": sample_normal(4, 3).numpy(), "tuned_ids": [2]}, [INPUTS]),
    (StaticVectors, {"table": sample_normal(4, 3).numpy()}, [{"pieces": INPUTS["pieces"]}]),
    (Encoder, ENCODER_OPTIONS | {"separator_ids": [5]}, [INPUTS]),
    (Encoder, ENCODER_OPTIONS | {"separator_ids": [5, 5]}, [{"pieces": INPUTS["pieces"]}]),
    (
        TransformerBlock,
        {"num_heads": 2, "intermediate_dim": 3, "epsilon": 0.1},
        [TABLE, tf.constant([[0, 0], [0, 1]]), tf.ones((1, 2))],
    ),
]


@pytest.mark.parametrize(("layer_class", "options", "arguments"), LAYER_CASES)
def test_layer_follows_keras_conventions(layer_class, options, arguments):
    layer = layer_class(**options)
    assert not layer.weights, "weights must be created in `build`"
    outputs = keras.tree.flatten(layer(*arguments))

    symbolic_arguments = keras.tree.map_structure(
        lambda tensor: keras.KerasTensor((None, *tensor.shape[1:]), tensor.dtype.name), arguments
    )
    for spec, output in zip(keras.tree.flatten(layer(*symbolic_arguments)), outputs, strict=True):
        assert output.shape.is_compatible_with(spec.shape) and output.dtype.name == spec.dtype

    config = json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))
    assert config["registered_name"] == f"kerassent>{layer_class.__name__}"
    restored = keras.saving.deserialize_keras_object(config)
    assert restored.get_config() == layer.get_config()
    restored.set_weights(layer.get_weights())
    for actual, expected in zip(keras.tree.flatten(restored(*arguments)), outputs, strict=True):
        assert_close(actual, expected)
