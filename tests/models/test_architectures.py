"""One set of checks for every architecture."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import kerassent
from kerassent.models.registry import ARCHITECTURES, get_architecture
from kerassent.preprocessing.pipeline import make_batches
from kerassent.schema.examples import Example
from kerassent.training.classifier import build_classifier, train_classifier

# Half of the toy texts hold one polarity twice, so ignoring the aspect scores about .75.
MIN_ASPECT_AWARE_ACCURACY = 0.9
# These get the aspect's vector but not its position, and converge later than `toy_recipe` stops.
SLOW_TO_CONVERGE = ["ian", "atae-lstm"]
TEXT = "The soup was superb, but the waiter was cold."
ROWS = [
    Example(TEXT, "soup"),
    Example(TEXT, "waiter", "service"),
    Example(TEXT, category="food"),
    Example("tea", "tea"),
    Example("", "tea"),
    Example("The patio was dull. " * 90 + "Unquestionably, the tea was lovely!", "tea"),
]

STATIC_ARCHITECTURES = [
    name for name in ARCHITECTURES if not get_architecture(name).requires_encoder
]
every_architecture = pytest.mark.parametrize("name", STATIC_ARCHITECTURES)


def stack_probabilities(predictions):
    return np.array([list((row.probabilities or {0: 0, 1: 0}).values()) for row in predictions])


@every_architecture
def test_export_learns_and_is_batch_invariant(name, toy_run):
    run = toy_run(name)
    accuracy = run.results["validation"].scores["accuracy"]
    best = min(run.history, key=lambda epoch: epoch.validation_loss)
    assert accuracy == pytest.approx(best.validation_accuracy, abs=0.03)
    uses_aspect = get_architecture(name).uses_aspect
    has_converged = uses_aspect and name not in SLOW_TO_CONVERGE
    assert accuracy >= (MIN_ASPECT_AWARE_ACCURACY if has_converged else 0.55)

    model = kerassent.load(run.path)
    batched = stack_probabilities(model.predict_examples(ROWS))
    unbatched = stack_probabilities([model.predict_examples([row])[0] for row in ROWS])
    reordered = stack_probabilities(model.predict_examples(ROWS[::-1] * 40))[: len(ROWS)][::-1]
    np.testing.assert_allclose(batched, unbatched, atol=1e-4)
    np.testing.assert_allclose(batched, reordered, atol=1e-4)
    np.testing.assert_allclose(batched.sum(axis=1), [1, 1, 1, 1, 0, 1], atol=1e-4)

    for aspect_pair in (
        ({"aspect": "soup"}, {"aspect": "waiter"}),
        ({"category": "food"}, {"category": "service"}),
    ):
        first, second = stack_probabilities(
            [model.predict(TEXT, **aspect) for aspect in aspect_pair]
        )
        assert np.array_equal(first, second) != uses_aspect


@pytest.mark.parametrize("name", SLOW_TO_CONVERGE)
def test_longer_training_learns_to_use_the_aspect(name, toy_data, toy_recipe):
    trained = train_classifier(name, toy_data, replace(toy_recipe, epochs=24, patience=24))
    assert trained.accuracy >= MIN_ASPECT_AWARE_ACCURACY


@every_architecture
def test_every_weight_gets_a_gradient(name, toy_data, toy_recipe):
    model = build_classifier(name, toy_data, toy_recipe)
    inputs, targets = next(
        iter(
            make_batches(
                toy_data.encoded, toy_data.train_targets, 16, rows=toy_data.train_rows, seed=0
            )
        )
    )
    with tf.GradientTape() as tape:
        loss = keras.losses.categorical_crossentropy(
            targets, model(inputs, training=True)["logits"], True
        )
    gradients = tape.gradient(loss, model.trainable_weights)
    for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
        assert np.isfinite(gradient := tf.convert_to_tensor(gradient)).all(), weight.path
        assert np.any(gradient), weight.path


def test_exports_run_without_kerassent(toy_run):
    script = """
import json, sys
sys.modules["kerassent"] = None
import tensorflow as tf, tensorflow_text
results = []
for path in sys.argv[2:]:
    loaded = tf.saved_model.load(path)
    outputs = loaded.signatures["serving_default"](
        text=tf.constant([sys.argv[1]]), aspect=tf.constant(["waiter"])
    )
    results.append([sorted(outputs), outputs["probabilities"].numpy()[0].tolist()])
print(json.dumps(results))
"""
    runs = [toy_run(name) for name in STATIC_ARCHITECTURES]
    arguments = [sys.executable, "-c", script, TEXT, *(run.path for run in runs)]
    results = json.loads(subprocess.run(arguments, capture_output=True, check=True).stdout)
    for run, (outputs, probabilities) in zip(runs, results, strict=True):
        assert outputs == sorted(
            [
                "polarity",
                "confidence",
                "probabilities",
                "labels",
                "start",
                "end",
                "evidence",
                "error",
            ]
        )
        expected = stack_probabilities([kerassent.load(run.path).predict(TEXT, "waiter")])[0]
        np.testing.assert_allclose(probabilities, expected, atol=1e-4)


@pytest.mark.parametrize(("merge", "size"), [("concatenate", 32), ("sum", 16), ("average", 16)])
def test_td_lstm_merges(merge, size, toy_data, toy_recipe):
    model = build_classifier("td-lstm", toy_data, replace(toy_recipe, options={"merge": merge}))
    assert model.get_layer("polarity").kernel.shape == (size, 2)


def test_a_new_architecture_trains_tunes_and_exports(monkeypatch, command, toy_file, tmp_path):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    monkeypatch.setitem(ARCHITECTURES, "attentive-bilstm", None)  # removes the entry afterwards
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    shared = [
        "--model",
        "attentive-bilstm",
        "--data",
        toy_file,
        "--vectors",
        "random",
        "--out",
        tmp_path,
    ]
    assert command("tune", *shared, "--epochs", 2, "--max-trials", 2).returncode == 0
    best = tmp_path / "search" / "best.json"
    assert command("train", *shared, "--settings", best).returncode == 0
    tuned, trained = (kerassent.load(tmp_path / version) for version in "12")
    assert trained.record["settings"].items() >= json.loads(best.read_text()).items()
    assert trained.predict(TEXT, "soup") == tuned.predict(TEXT, "soup")
