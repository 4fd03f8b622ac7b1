import os
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from kerassent.runtime import start_tensorflow

start_tensorflow(threads_per_op=1)
pytest_plugins = ["tiny_encoders"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    if not os.environ.get("KERASSENT_DATA"):
        for item in items:
            if item.get_closest_marker("public_data"):
                item.add_marker(pytest.mark.skip(reason="KERASSENT_DATA is not set"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["TFDS_DATA_DIR"] = str(tmp_path_factory.mktemp("tfds"))
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def toy_examples():
    """Two aspects per text with independent opinions: ignoring the aspect scores about 0.75."""
    from kerassent.schema.examples import Example

    categories = {"soup": "food", "tea": "drinks", "waiter": "service", "patio": "ambience"}
    opinions = {"superb": "positive", "lovely": "positive", "cold": "negative", "dull": "negative"}
    examples = []
    for first in categories:
        for second in sorted(categories.keys() - {first}):
            for first_opinion in opinions:
                for second_opinion in opinions:
                    text = (
                        f"The {first} was {first_opinion}, but the {second} was {second_opinion}."
                    )
                    for term, opinion in ((first, first_opinion), (second, second_opinion)):
                        examples.append(
                            Example(text, term, categories[term], label=opinions[opinion])
                        )
    return examples


@pytest.fixture(scope="session")
def toy_file(toy_examples, tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "toy.csv"
    frame = pd.DataFrame(map(asdict, toy_examples))
    frame[["text", "aspect", "category", "label"]].to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def toy_data(toy_file):
    from kerassent.data.datasets import load_splits
    from kerassent.preprocessing.vectors import load_vectors
    from kerassent.training.training_data import prepare

    splits = load_splits(str(toy_file))
    return prepare(splits, load_vectors("random", splits.train, size=24))


@pytest.fixture(scope="session")
def toy_recipe():
    from kerassent.training.config import TrainingConfig

    return TrainingConfig(learning_rate=0.02, dropout=0.1, units=16, epochs=12, patience=12)


@pytest.fixture(scope="session")
def toy_run(toy_data, toy_recipe, tmp_path_factory):
    """Trains and exports each architecture once, on first use."""
    from kerassent.training.runs import run_network

    @cache
    def train_once(name):
        tagger_config = (
            replace(toy_recipe, epochs=25, early_stopping=False) if name == "hierarchical" else None
        )
        directory = tmp_path_factory.mktemp(name)
        return run_network(
            name,
            toy_data,
            toy_recipe,
            0,
            directory,
            tagger_config=tagger_config,
            detect_categories=name == "td-lstm",
        )

    return train_once


@pytest.fixture(scope="session")
def predictor(toy_run):
    import kerassent

    return kerassent.load(toy_run("hierarchical").path)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `kerassent ...` in this process, and returns its status and output."""
    from kerassent.cli import main

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["kerassent", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return subprocess.CompletedProcess(arguments, exit_info.value.code, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A browser page that fails its test on any script error."""
    tab, errors = browser.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    tab.close()
    assert errors == []


@pytest.fixture(scope="session")
def load_ready_model():
    """Loads a preset once, or the default model for None. Skips if the hub is unreachable."""
    import kerassent

    @cache
    def load_once(name):
        try:
            return kerassent.load(name)
        except kerassent.KerassentError as error:
            if "Could not reach" not in str(error):
                raise
            pytest.skip("the hub cannot be reached")

    return load_once


@pytest.fixture(autouse=True)
def skip_category_detector(monkeypatch):
    """Tracing a detector doubles a toy run's time. Fixtures and subprocesses still train one."""
    from kerassent.training.runs import run_network

    monkeypatch.setitem(run_network.__kwdefaults__, "detect_categories", False)
