import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest

import kerassent
from kerassent import KerassentError
from kerassent.data.datasets import Splits
from kerassent.export import signatures, versions
from kerassent.export.checkpoints import get_named_weights
from kerassent.preprocessing.pipeline import make_batches
from kerassent.schema.examples import Example
from kerassent.schema.metadata import FORMAT_VERSION, ExportMetadata
from kerassent.training import recipes
from kerassent.training.calibration import calibrate_logits
from kerassent.training.classifier import build_classifier, train_classifier
from kerassent.training.config import TrainingConfig
from kerassent.training.runs import run_network
from kerassent.training.training_data import prepare
from kerassent.training.warm_start import load_classifier_weights


def test_training_is_deterministic_given_seed(toy_data, toy_recipe):
    config = replace(toy_recipe, epochs=1)
    first, repeated, other = (
        np.concatenate(
            [
                w.ravel()
                for w in train_classifier("td-lstm", toy_data, config, seed).model.get_weights()
            ]
        )
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)


def test_training_stops_when_validation_does_not_improve(toy_data, toy_recipe):
    flipped = replace(toy_data, validation_targets=1 - toy_data.validation_targets)
    trained = train_classifier("td-lstm", flipped, replace(toy_recipe, patience=2))
    assert len(trained.history) == trained.best.number + 2 < toy_recipe.epochs


def test_adversarial_training_changes_the_loss_and_converges(toy_data, toy_recipe):
    config = replace(toy_recipe, epochs=6, dropout=0.0, trainable_vectors=True)
    clean, adversarial = (
        train_classifier("td-lstm", toy_data, replace(config, adversarial=a)) for a in (0, 0.3)
    )
    assert adversarial.accuracy >= 0.9 and adversarial.history[-1].loss != clean.history[-1].loss


def test_epoch_contains_each_example_once(toy_data):
    count = len(toy_data.train_rows)
    dataset = make_batches(toy_data.encoded, np.arange(count), 32, rows=toy_data.train_rows, seed=0)
    steps = -(-count // 32)
    seen = [targets for _, targets in dataset.take(2 * steps).as_numpy_iterator()]
    first, second = np.concatenate(seen[:steps]), np.concatenate(seen[steps:])
    assert sorted(first) == sorted(second) == list(range(count)) and list(first) != list(second)


def test_paper_recipes(toy_data):
    tang = toy_data.resolve_config(recipes.configure_paper, "td-lstm")
    weights = build_classifier("td-lstm", toy_data, tang).trainable_weights
    assert max(np.abs(weight.numpy()).max() for weight in weights) <= 0.003
    wang = toy_data.resolve_config(recipes.configure_paper, "hierarchical", units=8, epochs=2)
    history = train_classifier("hierarchical", toy_data, wang).history
    assert history[1].loss < history[0].loss


def test_invalid_rows_are_reported_before_training(toy_data, toy_examples):
    bad = Example("The battery died.", "battery", "", 4, 10, "negative", origin="a.csv, row 12")
    with pytest.raises(KerassentError, match=r"a\.csv, row 12: .*select 'batter'"):
        prepare(Splits([*toy_examples, bad], toy_examples, []), toy_data.vectors)


def test_aspect_column_may_contain_categories(toy_data, toy_examples):
    rows = [Example(e.text, e.category, label=e.label) for e in toy_examples]
    data = prepare(Splits(rows, rows, []), toy_data.vectors)
    assert data.preprocessor.categories == ["ambience", "drinks", "food", "service"]


def test_calibration_matches_confidence_to_accuracy_and_adjusts_for_class_priors():
    def compute_confidence(priors, balance):
        inputs = keras.Input((2,))
        model = keras.Model(
            inputs, keras.layers.Dense(2, kernel_initializer="identity", name="polarity")(inputs)
        )
        logits = np.float32([[3, 0]] * 4)
        calibrate_logits(
            model.get_layer("polarity"), logits, np.eye(2)[[0, 0, 0, 1]], np.array(priors), balance
        )
        return keras.ops.softmax(model(np.float32([[3, 0], [0, 0]])))[:, 0].numpy()

    np.testing.assert_allclose(compute_confidence([0.9, 0.1], 0), [0.75, 0.5], atol=0.01)
    confident, ambiguous = compute_confidence([0.9, 0.1], 0.3)
    assert confident == pytest.approx(0.75, abs=0.01) and ambiguous < 0.45


def test_export_stores_metadata(predictor):
    record = predictor.record
    assert (record["format_version"], record["data"]) == (FORMAT_VERSION, "toy.csv")
    assert record["labels"] == ["negative", "positive"] and record["settings"]["units"] == 16
    assert record["scores"]["validation"]["examples"] == record["examples"]["validation"]


def test_version_numbers_increment(tmp_path):
    (tmp_path / "9").mkdir()
    for content in ("ten", "eleven"):
        with versions.stage_version(tmp_path) as staged:
            staged.mkdir()
            (staged / "saved_model.pb").write_text(content)
            versions.publish_version(staged, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["10", "11", "9"]
    assert (versions.find_version(tmp_path) / "saved_model.pb").read_text() == "eleven"


def test_failed_export_publishes_no_version(toy_data, toy_recipe, tmp_path, monkeypatch):
    def raise_disk_full(model, preprocessor, labels, path, tagger):
        tmp_path.joinpath(path).mkdir()
        raise OSError("No space left on device")

    monkeypatch.setattr(signatures, "save", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        run_network(
            "lstm", toy_data, replace(toy_recipe, epochs=1), 0, tmp_path, detect_categories=False
        )
    assert list(tmp_path.iterdir()) == []


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


RECORD, WEIGHTS = "assets.extra/kerassent.json", "variables/variables.data-00000-of-00001"


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("saved_model.pb", flip_bit),
        ("saved_model.pb", Path.unlink),
        (WEIGHTS, flip_bit),
        ("variables", shutil.rmtree),
        (RECORD, lambda path: path.write_text("[]")),
        (RECORD, lambda path: path.write_text(json.dumps({"format_version": 99}))),
    ],
)
def test_damaged_export_error_names_its_path(toy_run, tmp_path, part, damage):
    copied = shutil.copytree(toy_run("lstm").path, tmp_path / "1")
    damage(copied / part)
    with pytest.raises(KerassentError, match=str(copied)):
        kerassent.load(tmp_path)


def test_moved_export_without_optional_fields_gives_same_predictions(toy_run, tmp_path):
    original = toy_run("lstm").path
    copied = shutil.copytree(original, tmp_path / "élsewhere")
    record = json.loads((copied / RECORD).read_text())
    del record["graph_sha256"], record["found_categories"]
    (copied / RECORD).write_text(json.dumps(record))
    expected, actual = (
        kerassent.load(path).predict("Cold tea.", "tea") for path in (original, copied)
    )
    assert actual == expected and actual.polarity


def test_mirrored_strategy_matches_single_device(toy_file, tmp_path):
    script = """
import sys
import tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from kerassent.data.datasets import load_splits
from kerassent.preprocessing.vectors import load_vectors
from kerassent.training.config import TrainingConfig
from kerassent.training.runs import run_network
from kerassent.training.classifier import train_classifier
from kerassent.training.training_data import prepare
from kerassent.training.warm_start import load_classifier_weights
from pathlib import Path

splits = load_splits(sys.argv[1])
data = prepare(splits, load_vectors("random", splits.train, size=24))
config = TrainingConfig(learning_rate=0.02, dropout=0.0, units=16, epochs=6, batch_size=64)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
run = run_network("td-lstm", data, config, 0, Path(sys.argv[2]), strategy=strategy,
                  detect_categories=False)
single = train_classifier("td-lstm", data, config)
print(run.history[-1].validation_loss, single.history[-1].validation_loss, single.accuracy)
"""
    run = subprocess.run([sys.executable, "-c", script, toy_file, tmp_path], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    mirrored, single, accuracy = map(float, run.stdout.split())
    assert mirrored == pytest.approx(single, abs=0.01)
    scores = versions.read_metadata(tmp_path / "1").scores
    assert scores["validation"]["accuracy"] == pytest.approx(accuracy, abs=0.03)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_signal_during_export_publishes_no_version(toy_run, toy_file, tmp_path, signal_number):
    shutil.copytree(toy_run("lstm").path, tmp_path / "1")
    options = ["--model", "lstm", "--vectors", "random", "--epochs", "1", "--out", tmp_path]
    command = [sys.executable, "-m", "kerassent", "train", "--data", toy_file, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not any(tmp_path.glob(".staging-*/export/variables")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.send_signal(signal_number)
        assert "Traceback" not in process.communicate()[1]
    if signal_number == signal.SIGTERM:
        assert process.returncode == 128 + signal.SIGTERM
        assert [path.name for path in tmp_path.iterdir()] == ["1"]
    else:
        assert process.returncode == -signal.SIGKILL
        assert [path.name for path in tmp_path.glob("[0-9]*")] == ["1"]
    assert kerassent.load(tmp_path).predict("Cold tea.", "tea").polarity


@pytest.mark.parametrize(
    ("recipe", "context", "expected"),
    [
        (recipes.configure_default, {}, {"adversarial": 0, "dropout": 0.5, "epochs": 10}),
        (recipes.configure_default, {"example_count": 96}, {"epochs": 100, "patience": 40}),
        (recipes.configure_default, {"has_default_vectors": True}, {"adversarial": 0.6}),
        (recipes.configure_default, {"has_random_vectors": True}, {"trainable_vectors": True}),
        (recipes.configure_default, {"encoder_size": 384}, {"learning_rate": 1e-4, "epochs": 4}),
        (recipes.configure_default, {"encoder_size": 768}, {"learning_rate": 3e-5}),
        (recipes.configure_warm_start, {"example_count": 96}, {"epochs": 3, "adversarial": 0.5}),
        (recipes.configure_student, {"example_count": 10**5}, {"epochs": 4, "batch_size": 128}),
    ],
)
def test_recipes_depend_on_context(recipe, context, expected):
    context = recipes.RecipeContext(**{"example_count": 6000, "architecture": "td-lstm"} | context)
    config = recipes.resolve_config(recipe, context)
    assert {name: getattr(config, name) for name in expected} == pytest.approx(expected)


def test_config_reads_stored_field_names():
    stored = {"fewest_epochs": 3, "weight_penalty": 0.1, "initial_range": 1, "tune_vectors": True}
    assert TrainingConfig.from_settings(stored | {"seed": 0}) == TrainingConfig(
        min_epochs=3, l2_regularization=0.1, initializer_range=1, trainable_vectors=True
    )


def test_warm_start_identifies_encoder_by_embedding_matrix(sources, toy_data, tmp_path):
    data = replace(toy_data, vectors=sources["cased"])
    model = build_classifier("pooled", data, TrainingConfig())
    stored = {name: weight.numpy() for name, weight in get_named_weights(model).items()}
    metadata = ExportMetadata(
        model="pooled", labels=data.labels, encoder=True, settings={"vectors": "another-name"}
    )
    start = SimpleNamespace(path=tmp_path, metadata=metadata, get_named_weights=lambda _: stored)
    stored["polarity/bias"] += 1
    load_classifier_weights(model, start, None)
    np.testing.assert_array_equal(model.get_layer("polarity").bias.numpy(), [1, 1])

    embeddings = model.get_layer("word_representation").token_embedding.embeddings
    embeddings.assign(embeddings + 0.01)
    with pytest.raises(KerassentError, match="`encoder`"):
        load_classifier_weights(model, start, None)
