"""An export and a search that release 0.3.0 stored, in `release_0_3` beside KERASSENT_DATA."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kerassent
from kerassent import KerassentError

pytestmark = pytest.mark.public_data


@pytest.fixture(autouse=True)
def release_directory(tmp_path, monkeypatch):
    source = Path(os.environ["KERASSENT_DATA"]).parent / "release_0_3"
    if not source.is_dir():
        pytest.skip(f"{source} does not exist")
    copy = shutil.copytree(source, tmp_path / "release", copy_function=shutil.copyfile)
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o755)
    monkeypatch.chdir(copy)


def assert_contains(actual, expected):
    """Assert equality, except that the dicts in `actual` may have additional keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == (
            pytest.approx(expected, abs=1e-5) if type(expected) is float else expected
        )


@pytest.mark.parametrize(
    "arguments", ["predict export labelled.csv", "analyze labelled.csv --model export"]
)
def test_export_gives_stored_results(command, arguments):
    run = command(*arguments.split())
    assert run.returncode == 0, run.stderr
    stored = Path(f"{arguments.split()[0]}.jsonl").read_text("utf-8")
    assert_contains(*(list(map(json.loads, text.splitlines())) for text in (run.stdout, stored)))


def test_warm_start_accepts_renamed_copy_of_vectors():
    shutil.copyfile("vectors.txt", "copy.txt")
    model = kerassent.train(
        "labelled.csv",
        start="export",
        vectors="copy.txt",
        epochs=1,
        learning_rate=1e-9,
        out="export",
    )
    assert model.path.name == "2" and model.record["started_from"]["data"] == "labelled.csv"
    actual = model.predict_frame(pd.read_csv("labelled.csv"))["polarity"]
    assert actual.tolist() == pd.read_json("predict.jsonl", lines=True)["polarity"].tolist()


def test_warm_start_rejects_other_vectors_with_same_name():
    words, values = zip(
        *(line.split(" ", 1) for line in Path("vectors.txt").read_text("utf-8").splitlines()),
        strict=True,
    )
    lines = map(" ".join, zip(words, np.roll(values, 1), strict=True))
    Path("vectors.txt").write_text("\n".join(lines), "utf-8")
    with pytest.raises(KerassentError, match=r"is hierarchical over vectors\.txt"):
        kerassent.train("labelled.csv", start="export", vectors="vectors.txt", out="new")


def test_search_resumes(command):
    trial_paths = sorted(Path("searched/search/trials").glob("*/trial.json"))
    stored_trials = [path.read_text() for path in trial_paths]
    options = "--data labelled.csv --vectors vectors.txt --model td-lstm --epochs 2 --out searched"
    run = command("tune", *options.split(), "--max-trials", 3)
    assert run.returncode == 0, run.stderr
    assert re.findall(r"^Trial (\d+)/", run.stderr, re.MULTILINE) == ["3"]
    assert [path.read_text() for path in trial_paths] == stored_trials
    assert sorted(re.findall(r"^ +([123]) +0\.0", run.stdout, re.MULTILINE)) == ["1", "2", "3"]
    assert kerassent.load("searched").record["model"] == "td-lstm"
