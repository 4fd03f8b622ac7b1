import os
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from kerassent import KerassentError
from kerassent.export import checkpoints
from kerassent.inference.saved_model import Export
from kerassent.layers.static_vectors import StaticVectors
from kerassent.models.graph import Graph
from kerassent.models.registry import ARCHITECTURES


def build_model(units=3):
    inputs = keras.Input((2,))
    hidden = keras.layers.Dense(2, trainable=False)(keras.layers.Dense(2)(inputs))
    return keras.Model(inputs, keras.layers.Dense(units, name="head")(hidden))


def test_names_do_not_depend_on_previously_built_layers():
    layer_names = ("dense_0", "dense_1", "head")
    expected = [f"{layer}/{weight}" for layer in layer_names for weight in ("kernel", "bias")]
    for _ in range(2):
        assert list(checkpoints.get_named_weights(build_model())) == expected


def test_checkpoint_round_trips_trainable_weights_in_float16(tmp_path):
    model, restored, path = build_model(), build_model(), tmp_path / "weights.npz"
    checkpoints.save_checkpoint(model, path, vocabulary=["tea"])
    checkpoints.load_checkpoint(restored, path)
    for actual, expected in zip(restored.trainable_weights, model.trainable_weights, strict=True):
        np.testing.assert_array_equal(actual, expected.numpy().astype(np.float16))
    with np.load(path) as stored:
        assert "dense_1/kernel" not in stored and stored["vocabulary"].tolist() == ["tea"]


def test_shape_mismatch_names_the_weight_and_assigns_nothing(tmp_path):
    checkpoints.save_checkpoint(build_model(units=3), tmp_path / "weights.npz")
    model = build_model(units=4)
    first_kernel = model.weights[0].numpy()
    with pytest.raises(KerassentError, match=r"head/kernel .* \(2, 3\); expected \(2, 4\)"):
        checkpoints.load_checkpoint(model, tmp_path / "weights.npz")
    np.testing.assert_array_equal(model.weights[0], first_kernel)


def test_float16_overflow_raises(tmp_path):
    model = build_model()
    model.get_layer("head").bias.assign([0, 1e6, 0])
    with pytest.raises(KerassentError, match="head/bias"):
        checkpoints.save_checkpoint(model, tmp_path / "weights.npz")


@pytest.mark.parametrize("format_version", [1, 2])
def test_saved_model_weights_are_read_by_name(format_version, tmp_path):
    model = build_model()
    if format_version == 1:
        module = tf.Module()
        module.weights = [weight.value for weight in model.weights]
    else:
        module = checkpoints.track_weights({"classifier": model})
    tf.saved_model.save(module, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    values = checkpoints.read_tracked_weights(loaded, "classifier", build_model(), tmp_path)
    for name, weight in checkpoints.get_named_weights(model).items():
        np.testing.assert_array_equal(values[name], weight)
    with pytest.raises(KerassentError, match="has no tagger"):
        checkpoints.read_tracked_weights(loaded, "tagger", model, tmp_path)


@pytest.mark.public_data
def test_format_1_export_loads_into_a_rebuilt_model():
    export = Export(Path(os.environ["KERASSENT_DATA"]).parent / "release_0_3" / "export")
    words = StaticVectors(np.zeros(export.loaded.weights[0].shape))
    model = ARCHITECTURES["hierarchical"](Graph(words, 3, 0.0), units=32)
    weights = checkpoints.get_named_weights(model)
    checkpoints.assign_weights(weights, export.get_named_weights(model), export.path)
    # Keras's variable paths, which format 1 retains, identify the explicitly named layers.
    stored = {variable.name.removesuffix(":0"): variable for variable in export.loaded.weights}
    for name in ("words_forward/kernel", "clauses_backward/recurrent_kernel", "polarity/kernel"):
        np.testing.assert_array_equal(weights[name], stored[name])
