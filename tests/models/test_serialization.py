"""Every architecture survives `model.save`, and names its weights deterministically."""

import keras
import numpy as np
import pytest

from kerassent.export.checkpoints import get_named_weights
from kerassent.layers.encoder import Encoder
from kerassent.layers.static_vectors import StaticVectors
from kerassent.models.graph import Graph
from kerassent.models.registry import ARCHITECTURES

INPUTS = {
    "pieces": np.int32([[[1, 2], [3, 0], [0, 0]], [[3, 0], [2, 0], [1, 0]]]),
    "category": np.int32([[[1], [2]], [[0], [0]]]),
    "clauses": np.int32([[1, 1, 0], [1, 2, 2]]),
    "positions": np.int32([[0, 1, 0], [-1, 0, 1]]),
    "term": np.int32([[1, 0, 0], [0, 1, 0]]),
}


def create_static_vectors():
    return StaticVectors(np.random.default_rng(0).normal(size=(6, 4)), tuned_ids=[2])


def create_encoder():
    sizes = {"size": 4, "num_layers": 1, "num_heads": 2, "intermediate_dim": 4, "max_positions": 9}
    return Encoder(vocabulary_size=6, num_segments=2, cls_id=4, separator_ids=[5], **sizes)


@pytest.mark.parametrize("create_representation", [create_static_vectors, create_encoder])
@pytest.mark.parametrize("name", list(ARCHITECTURES))
def test_saved_model_reloads_with_equal_outputs(name, create_representation, tmp_path):
    model = ARCHITECTURES[name](Graph(create_representation(), 3, 0.1), units=3)
    generator = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(generator.normal(size=weight.shape))
    model.save(tmp_path / "model.keras")
    restored = keras.models.load_model(tmp_path / "model.keras")

    actual, expected = restored(INPUTS), model(INPUTS)
    assert actual.keys() == expected.keys()
    for output in expected:
        np.testing.assert_array_equal(actual[output], expected[output])
    assert list(get_named_weights(restored)) == list(get_named_weights(model))
    assert len(restored.trainable_weights) == len(model.trainable_weights)
