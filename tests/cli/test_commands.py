import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pandas as pd
import pytest

import kerassent
from kerassent.cli import replace_parameter_names

ROOT = Path(__file__).parents[2]
TEXT = "The soup was superb, but the waiter was cold."


def run_python(*arguments, **options):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TF_")}
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=environment, **options
    )


@pytest.mark.parametrize(
    "program",
    [["-m", "kerassent"], ["pipelines/run.py"], ["pipelines/reproduce.py"], ["tuning/search.py"]],
)
def test_help_needs_no_tensorflow(program):
    run = run_python("-X", "importtime", *program, "--help", cwd=ROOT)
    assert run.returncode == 0 and "Usage" in run.stdout
    assert "tensorflow" not in run.stderr and "pandas" not in run.stderr


def test_run_script_trains_quietly_and_reports(toy_file, tmp_path):
    options = ["--model", "td-lstm", "--data", toy_file, "--vectors", "random", "--epochs", "1"]
    run = run_python(ROOT / "pipelines" / "run.py", *options, "--merge", "sum", cwd=tmp_path)
    assert [line.split()[0] for line in run.stderr.splitlines()] == [
        "Read",
        "Data:",
        "Epoch",
        "Training",
    ]
    for part in ("accuracy", "macro-F1", "precision", "true \\ predicted", "evidence"):
        assert part in run.stdout
    record = kerassent.load(tmp_path / "saved_models" / "td-lstm").record
    assert record["settings"]["options"] == {"merge": "sum"}


def test_evaluate(command, predictor, tmp_path):
    file, mistakes = tmp_path / "a.csv", tmp_path / "mistakes.csv"
    file.write_text(f'text,aspect,label\n"{TEXT}",soup,1\n"{TEXT}",waiter,1\n"{TEXT}",pie,-1\n')
    run = command("evaluate", predictor.path, "--data", file, "--json", "--mistakes", mistakes)
    scores = json.loads(run.stdout)
    assert (scores["examples"], scores["unscored"]) == (3, 1)
    assert scores["accuracy"] == pytest.approx(1 / 3)
    assert pd.read_csv(mistakes)["aspect"].tolist() == ["waiter", "pie"]


def test_predict_keeps_every_row_and_column(command, predictor, tmp_path):
    file = tmp_path / "a.csv"
    file.write_text(f'id,review,aspect,polarity\n007,"{TEXT}",waiter,mine\nNA,"{TEXT}",pie,\n')
    first, second = map(json.loads, command("predict", predictor.path, file).stdout.splitlines())
    assert list(first) == [
        *("id", "review", "aspect", "polarity_input", "polarity", "confidence", "probabilities"),
        *("start", "end", "evidence", "error"),
    ]
    assert (first["id"], first["polarity_input"], first["polarity"]) == ("007", "mine", "negative")
    assert TEXT[first["start"] : first["end"]] == "waiter"
    assert (second["id"], second["polarity"], second["confidence"]) == ("NA", None, None)
    assert "not in the text" in second["error"]
    for suffix, read in ((".xlsx", pd.read_excel), (".parquet", pd.read_parquet)):
        command("predict", predictor.path, file, "-o", tmp_path / f"out{suffix}")
        assert read(tmp_path / f"out{suffix}")["polarity"][0] == "negative"


def test_predict_frame(predictor):
    frame = pd.DataFrame(
        {"body": [TEXT, TEXT, None], "start": [4, None, 1], "end": [8, None, 2]}, index=[7, 7, 2]
    ).assign(aspect=[None, "waiter", "tea"])
    before = frame.copy()
    predictions = predictor.predict_frame(frame, text="body")
    assert predictions["polarity"].fillna("").tolist() == ["positive", "negative", ""]
    assert predictions["start"].tolist() == [4, 29, 1] and list(predictions.index) == [7, 7, 2]
    assert frame.equals(before) and predictor.predict_frame(frame[:0], text="body").empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train --model bert", "Choose from: hierarchical"),
        ("train --data nowhere.csv", "neither a file nor a data set"),
        ("train --data FILE --vectors random --dropout 1", "--dropout must be"),
        ("train --model pooled", "Train it with --encoder"),
        ("train --model ian --merge sum", "--merge does not apply"),
        ("train --start bundled --recipe paper", "--start cannot be combined with --recipe"),
        ("compare a b --data FILE --resamples 1", "--resamples must be"),
        ("train --settings FILE", "expected JSON"),
        ("predict nowhere FILE", "holds no exported model"),
        ("predict nowhere FILE -o FILE", "is an input file"),
        ("predict nowhere FILE -o out.pdf", "Unknown output format"),
        ("tune --space FILE", "Expected ranges like"),
        ("reproduce --table 3", "Unknown table"),
    ],
)
def test_invalid_arguments_print_an_error(command, toy_file, arguments, message):
    run = command(*(toy_file if word == "FILE" else word for word in arguments.split()))
    assert run.returncode == 1 and message in run.stderr


def test_version(command):
    assert command("--version").stdout == f"kerassent {metadata.version('kerassent')}\n"


@pytest.mark.parametrize("data", ["a.csv", "a.csv,b.csv", "b.csv, ./a.csv"])
def test_mistakes_file_cannot_overwrite_an_input(command, predictor, tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    content = f'text,aspect,label\n"{TEXT}",soup,negative\n'
    for name in ("a.csv", "b.csv"):
        Path(name).write_text(content)
    run = command("evaluate", predictor.path, "--data", data, "--mistakes", "a.csv")
    assert run.returncode == 1 and "input" in run.stderr
    assert Path("a.csv").read_text() == content


def test_compare(command, toy_run, toy_file):
    arguments = ["compare", toy_run("lstm").path, toy_run("td-lstm").path, "--data", toy_file]
    comparison = json.loads(command(*arguments, "--json").stdout)
    accuracy = comparison["accuracy"]
    assert (comparison["examples"], comparison["texts"]) == (384, 192)
    assert 0.1 < accuracy["low"] < accuracy["b"] - accuracy["a"] < accuracy["high"]
    assert f"{accuracy['low']:+.3f} to {accuracy['high']:+.3f}" in command(*arguments).stdout


def test_train_scores_a_baseline(command, toy_file):
    run = command("train", "--model", "majority", "--data", toy_file, "--vectors", "random")
    assert "accuracy" in run.stdout and "is not exported" in run.stderr


def test_only_option_names_become_flags():
    message = replace_parameter_names("Set `header_row`, not `X`.", {"header_row": "--header-row"})
    assert message == "Set --header-row, not `X`."
