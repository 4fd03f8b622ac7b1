"""Encoders, on tiny synthetic models in the hub's file layout."""

from itertools import product

import keras
import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import kerassent
from kerassent.models.graph import Graph
from kerassent.models.registry import ARCHITECTURES
from kerassent.preprocessing.pipeline import make_batches
from kerassent.schema.examples import Example
from kerassent.training.adversarial import build_adversarial_model
from kerassent.training.classifier import build_classifier
from kerassent.training.config import TrainingConfig
from kerassent.training.trainer import build_encoder
from kerassent.training.training_data import prepare

TEXT = "The soup was superb, but the waiter was cold."


def get_piece_ids(source, text):
    pieces = source.tokenizer(tf.constant([text])).pieces.numpy()
    return pieces[pieces > 0].tolist()


@pytest.fixture(scope="module")
def reference_tokenizer(byte_pairs):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(*byte_pairs, byte_level=True))
    pattern = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern))
    return tokenizer.compile()


@given(st.lists(st.text("aThesoup'!é1中", min_size=1, max_size=4), max_size=5))
def test_byte_pairs_equal_the_reference(sources, reference_tokenizer, words):
    text = " ".join(words)
    expected = list(reference_tokenizer.encode(text).ids)
    assert get_piece_ids(sources["roberta"], text) == expected
    assert get_piece_ids(sources["roberta"], "\t\u00a0".join(words)) == expected


def test_only_cased_models_are_case_sensitive(sources):
    for family, source in sources.items():
        assert (get_piece_ids(source, "The") == get_piece_ids(source, "the")) == (
            family == "uncased"
        )


@pytest.mark.parametrize("family", ["uncased", "roberta"])
@pytest.mark.parametrize("has_aspect", [True, False])
def test_states_equal_the_backbones(sources, family, has_aspect, monkeypatch):
    source = sources[family]
    backbone = source.load_backbone()
    backbone.set_weights(
        [
            np.random.default_rng(seed).normal(0, 0.3, weight.shape)
            for seed, weight in enumerate(backbone.weights)
        ]
    )
    monkeypatch.setattr(source, "load_backbone", lambda: backbone)
    pieces = tf.constant([[[7, 0], [8, 4], [0, 0]]])
    inputs = {
        "pieces": pieces,
        "term": tf.constant([[1, 0, 0]]),
        "category": tf.constant([[[9], [0]]]),
    }
    token_ids = [source.cls_id, 7, 8, 4]
    if has_aspect:
        token_ids += [*source.separator_ids, 7, 9]
    else:
        inputs = {"pieces": pieces}
    table, index, cls_state = build_encoder(source)(inputs)

    ids = np.array([[*token_ids, source.separator_ids[0]]])
    backbone_inputs = {"token_ids": ids, "padding_mask": np.ones_like(ids)}
    if family == "roberta":
        states = backbone(backbone_inputs)[0].numpy()
    else:
        backbone_inputs["segment_ids"] = np.int32(np.arange(ids.size) >= 5)[None]
        states = backbone(backbone_inputs)["sequence_output"][0].numpy()
    expected = [states[0], states[1], states[2:4].mean(axis=0)]
    np.testing.assert_allclose([cls_state[0], *tf.gather(table, index[0, :2])], expected, atol=1e-3)


@pytest.mark.parametrize("family", ["cased", "roberta"])
def test_encoders_train_and_export(encoder_run, family):
    run = encoder_run(family)
    assert run.results["validation"].scores["accuracy"] > 0.65
    model = kerassent.load(run.path)
    unbatched = model.predict(TEXT, "waiter")
    assert TEXT[unbatched.start : unbatched.end] == "waiter" and unbatched.evidence in TEXT
    others = [Example("", "a"), Example("Superbsuperb soup! " * 400, category="food")]
    batched, empty, long = model.predict_examples([Example(TEXT, "waiter"), *others])
    assert batched.confidence == pytest.approx(unbatched.confidence, abs=1e-4)
    assert empty.error and long.polarity and model.predict("", "a").error


@pytest.mark.parametrize("family", ["uncased", "roberta"])
def test_cls_state_combines_the_text_with_the_aspect(sources, family):
    """Each text is seen with both of its aspects, so ignoring the aspect scores at most .75.

    A tiny encoder without pretraining cannot learn to locate a term in the toy data. Here each
    term has opinion words of its own, which needs no such lookup.
    """
    cases = list(product([0, 1], [0, 1], [0, 1]))  # the two polarities, and the aspect's index
    inputs = {
        "pieces": np.int32([[[5], [7 + first], [6], [9 + second]] for first, second, _ in cases]),
        "term": np.int32([[1 - aspect, 0, aspect, 0] for *_, aspect in cases]),
        "category": np.zeros((8, 2, 1), np.int32),
        "clauses": np.ones((8, 4), np.int32),
        "positions": np.zeros((8, 4), np.int32),
    }
    labels = np.int32([polarities[aspect] for *polarities, aspect in cases])
    keras.utils.set_random_seed(0)
    encoder = build_encoder(sources[family])
    encoder.dropout = 0.0
    model = ARCHITECTURES["pooled"](Graph(encoder, 2, 0.0), units=1)
    classifier = keras.Model(model.input, model.output["logits"])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    classifier.compile(keras.optimizers.Adam(3e-3), loss, jit_compile=False)
    for _ in range(250):
        classifier.train_on_batch(inputs, labels)
    np.testing.assert_array_equal(np.argmax(classifier(inputs), axis=1), labels)


def test_adversarial_step_increases_loss_and_keeps_embeddings(sources, toy_data):
    data = prepare(toy_data.splits, sources["uncased"])
    model = build_classifier("pooled", data, TrainingConfig(dropout=0.0))
    words = model.get_layer("word_representation")
    words.dropout = 0.0
    adversarial_model = build_adversarial_model(model.input, model.output["logits"], words, 0.7)
    losses, table = [], words.token_embedding.embeddings.numpy()

    def record_loss(*pair):
        losses.append(keras.losses.CategoricalCrossentropy(True)(*pair))
        return losses[-1]

    adversarial_model.compile("adam", record_loss)
    batch = next(iter(make_batches(data.encoded, data.train_targets, 8, rows=data.train_rows)))
    adversarial_model.train_step(batch)
    clean_loss, adversarial_loss = losses
    assert adversarial_loss > clean_loss
    np.testing.assert_array_equal(words.token_embedding.embeddings.numpy(), table)


def test_encoder_tagger_extracts_aspects(encoder_run):
    scores = encoder_run("cased").results["validation"].scores
    assert scores["terms"]["f1"] > 0.9 and scores["categories"]["f1"] > 0.6
