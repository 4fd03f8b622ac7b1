"""The bundled model, which needs the hub's vectors."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import kerassent
from kerassent import KerassentError
from kerassent.data.datasets import load_test
from kerassent.evaluation.evaluator import evaluate
from kerassent.presets.registry import BUNDLED, PRESETS
from kerassent.presets.vectors import load_preset_vectors

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def bundled(load_ready_model):
    return load_ready_model(None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("great pizza, rude waiter", {"pizza": "positive", "waiter": "negative"}),
        (
            "I bought it in May. The battery life is poor. The screen is not bad at all!",
            {"battery life": "negative", "screen": "positive"},
        ),
        ("My sister moved here last year.", {}),
    ],
)
def test_analyze_finds_aspects_in_simple_reviews(bundled, text, expected):
    (found,) = bundled.analyze([text])
    assert {each.aspect: each.polarity for each in found if each.aspect} == expected


def test_documented_examples_run(bundled, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/analyzing.md").read_text(), re.DOTALL
    )
    exec(code, {})
    assert (
        "('waiter', 'negative', [Opinion(text='rude', start=32, end=36)], 'staff')"
        in capsys.readouterr().out
    )
    (session,) = re.findall(r"```pycon\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    example = doctest.DocTestParser().get_doctest(session, {}, "README", None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_readme_commands_run(bundled, command, toy_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("reviews.csv", "labelled.csv"):
        shutil.copy(toy_file, name)
    for line in re.findall(r"^kerassent (?!serve)(.* -.*)", (ROOT / "README.md").read_text(), re.M):
        assert command(*shlex.split(line, comments=True)).returncode == 0, line
    assert "waiter" in Path("report.html").read_text("utf-8")
    answers = pd.read_excel("answers.xlsx")
    assert (answers["polarity"] == answers["label"]).mean() > 0.9


def test_weights_are_small_and_export_is_cached(bundled, monkeypatch):
    assert (
        sum(path.stat().st_size for path in PRESETS[BUNDLED].weights_directory.iterdir())
        < 8_000_000
    )
    monkeypatch.setenv("KERASSENT_VECTORS", "nowhere")
    assert kerassent.load("bundled").path == bundled.path


def test_other_vectors_are_refused(tmp_path, monkeypatch):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\ntea")
    save_file({"word_embeddings.weight": np.eye(3, dtype="f")}, tmp_path / "model.safetensors")
    monkeypatch.setenv("KERASSENT_VECTORS", str(tmp_path))
    with pytest.raises(KerassentError, match="checksum"):
        load_preset_vectors(PRESETS[BUNDLED])


@pytest.mark.public_data
@pytest.mark.parametrize(
    ("data", "accuracy", "term_f1"),
    [("semeval14_restaurants", 0.84, 0.80), ("semeval14_laptops", 0.77, 0.72)],
)
def test_scores_meet_thresholds(bundled, data, accuracy, term_f1):
    scores = evaluate(bundled, load_test(data)).scores
    assert scores["accuracy"] >= accuracy
    assert scores["terms"]["f1"] >= term_f1
