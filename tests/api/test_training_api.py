import inspect
import json
import pickle
import subprocess
import sys
import tempfile

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import kerassent
from kerassent import KerassentError
from kerassent.api.read_keywords import ReadKeywords
from kerassent.cli import COMMANDS
from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.registry import ARCHITECTURES

TEXT = "The soup was superb, but the waiter was cold."
SMALL_MODEL = {"vectors": "random", "units": 16, "learning_rate": 0.02, "dropout": 0.1}


@pytest.fixture(scope="module")
def frame(toy_file):
    return pd.read_csv(toy_file)


def build_right_context(graph, *, units):
    words, masks = graph.split_at_aspect()
    right = PackedLSTM(units, go_backwards=True, name="right")([words], masks["right"])
    return graph.classify(right)


def test_import_is_lazy_and_exports_resolve():
    script = (
        "import sys, kerassent; kerassent.train; print({'tensorflow', 'pandas'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert all(getattr(kerassent, name) and name in dir(kerassent) for name in kerassent.__all__)
    assert not hasattr(kerassent, "trian")


@pytest.mark.parametrize("name", ["train", "evaluate", "compare", "distill", "tune"])
def test_keywords_match_command_options(name):
    options = set(inspect.signature(COMMANDS[name]).parameters) - {"as_json", "extra_sources"}
    keywords = set(inspect.signature(getattr(kerassent, name)).parameters)
    assert options <= keywords | ReadKeywords.__optional_keys__


def test_train_registered_architecture_on_frame_and_evaluate(
    frame, toy_file, tmp_path, command, monkeypatch
):
    monkeypatch.setitem(ARCHITECTURES, "right-context", None)  # removed after the test
    kerassent.register_architecture("right-context", build_right_context)
    reviews = frame.rename(columns={"text": "body", "label": "rating"})
    columns = {"text_column": "body", "label_column": "rating"}
    original, checkpoint = reviews.copy(), tmp_path / "last.keras"
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.ModelCheckpoint(checkpoint, save_freq=48),
    ]
    model = kerassent.train(
        reviews,
        model="right-context",
        epochs=8,
        out=tmp_path,
        callbacks=callbacks,
        **SMALL_MODEL,
        **columns,
    )
    assert isinstance(model, kerassent.Predictor) and reviews.equals(original)
    assert model.predict(TEXT, "waiter").polarity == "negative"
    assert pickle.loads(pickle.dumps(model)).predict(TEXT, "soup").polarity == "positive"
    assert len(pd.read_csv(tmp_path / "log.csv")) == len(model.history) == 8
    assert keras.models.load_model(checkpoint).output_shape == (None, 2)

    scores = kerassent.evaluate(model, reviews, **columns)
    assert scores["accuracy"] >= 0.9
    assert scores == json.loads(command("evaluate", tmp_path, "--data", toy_file, "--json").stdout)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"epoch": 4}, TypeError, "'epoch'"),
        ({"epochs": 0}, KerassentError, "`epochs` must be"),
        ({"recipe": "fast"}, KerassentError, "default, paper"),
        ({"model": "majority"}, KerassentError, "evaluate_baseline"),
        ({"settings": {"units": 8}}, KerassentError, "`settings`"),
    ],
)
def test_invalid_arguments_raise_and_write_nothing(frame, tmp_path, arguments, error, message):
    with pytest.raises(error, match=message):
        kerassent.train(frame, vectors="random", out=tmp_path / "model", **arguments)
    assert not list(tmp_path.iterdir())


def test_tune_exports_best_trial(frame, tmp_path):
    space = {"units": (8, 16), "learning_rate": (0.01, 0.02)}
    result = kerassent.tune(
        frame, model="lstm", vectors="random", epochs=1, max_trials=1, space=space, out=tmp_path
    )
    best = result.trials[0]
    assert (best.units, best.learning_rate) == (16, 0.01)  # the defaults, clipped to the space
    assert json.loads((tmp_path / "search" / "best.json").read_text()) == best.settings
    assert result.predictor.results["validation"].scores["accuracy"] == pytest.approx(best.accuracy)


def split_once(row_count):
    indices = np.random.default_rng(0).permutation(row_count)
    return [(indices[:300], indices[300:])]


def test_estimator_in_cross_val_score(frame):
    estimator = kerassent.AspectClassifier("td-lstm", epochs=10, **SMALL_MODEL)
    features, folds = frame[["text", "aspect"]], split_once(len(frame))
    assert (
        cross_val_score(estimator, features, frame["label"], cv=folds, error_score="raise") > 0.85
    )
    with pytest.raises(NotFittedError):
        estimator.predict(frame)


def test_estimator_in_grid_search_pickles_and_leaves_no_files(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    pairs = frame[["text", "aspect"]].to_numpy()
    classes = np.where(frame["label"] == "positive", 10, 2)  # sorted differently as strings
    fitted_estimators = []

    def score_and_record(estimator, features, labels):
        fitted_estimators.append(estimator)
        return estimator.score(features, labels)

    search = GridSearchCV(
        kerassent.AspectClassifier("td-lstm", epochs=10, **SMALL_MODEL | {"learning_rate": 1e-7}),
        {"learning_rate": [0.02]},
        scoring=score_and_record,
        cv=split_once(len(frame)),
        refit=False,
        error_score="raise",
    ).fit(pairs, classes)
    assert search.best_score_ > 0.85

    (fitted,) = fitted_estimators
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.predict([(TEXT, "soup"), (TEXT, "waiter")]).tolist() == [10, 2]
    np.testing.assert_array_equal(restored.predict_proba(pairs), fitted.predict_proba(pairs))
    with pytest.raises(KerassentError, match=r"index 1: .*not in the text"):
        restored.predict([(TEXT, "soup"), (TEXT, "pie")])
    # AutoGraph deletes its own temporary modules at exit.
    assert not [path for path in tmp_path.iterdir() if not path.name.startswith("__")]
