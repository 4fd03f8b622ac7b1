import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import replace

import keras_tuner.src.utils
import pytest

import kerassent
from kerassent import KerassentError
from kerassent.data.datasets import load_splits
from kerassent.training.callbacks import DivergenceError
from kerassent.tuning.hypermodel import ClassifierHyperModel
from kerassent.tuning.search import run_search
from kerassent.tuning.state import compute_data_checksum


class StubHyperModel(ClassifierHyperModel):
    """Scores a trial by its dropout, without training. The first trials raise `errors`."""

    errors = ()

    def build(self, hp):
        return None

    def fit(self, hp, model, callbacks=()):
        if self.errors:
            raise self.errors.pop()
        return {"accuracy": hp["dropout"], "loss": 1.0}


def search(architecture, data, config, directory, errors=(), **options):
    hypermodel = StubHyperModel(architecture, data, config)
    hypermodel.errors = list(errors)
    return run_search(hypermodel, directory, **options)


def start_search(toy_file, out, trials, **environment):
    options = ["--model", "lstm", "--data", toy_file, "--vectors", "random", "--epochs", "1"]
    return subprocess.Popen(
        [sys.executable, "-m", "kerassent", "tune", *options, "--out", out, "--max-trials", trials],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def wait_for_trial_numbers(process):
    try:
        log = process.communicate(timeout=180)[1]
    finally:
        process.kill()
    assert process.returncode == 0, log
    return [int(number) for number in re.findall(r"^Trial (\d+)/", log, re.MULTILINE)]


@pytest.mark.parametrize("method", ["random", "hyperband"])
def test_search_is_capped_and_starts_from_the_defaults(method, toy_data, toy_recipe, tmp_path):
    config = replace(toy_recipe, epochs=3, units=40, learning_rate=0.005)
    trials = search("lstm", toy_data, config, tmp_path, method=method, max_trials=2)
    first, second = sorted(trials)
    assert first.settings == {"learning_rate": 0.005, "dropout": 0.1, "units": 40, "epochs": 3}
    assert second.epochs == (1 if method == "hyperband" else 3)
    assert trials[0].accuracy == max(first.accuracy, second.accuracy)

    with pytest.raises(KerassentError, match="other model"):
        search("ian", toy_data, config, tmp_path, method=method)
    edited = replace(toy_data, splits=replace(toy_data.splits, train=toy_data.splits.train[1:]))
    with pytest.raises(KerassentError, match="other data"):
        search("lstm", edited, config, tmp_path, method=method)


def test_state_is_written_atomically_without_patching_keras_tuner(toy_data, toy_recipe, tmp_path):
    config, state = replace(toy_recipe, epochs=1), tmp_path / "trials" / "oracle.json"
    search("lstm", toy_data, config, tmp_path, max_trials=1)
    (hard_link := tmp_path / "link").hardlink_to(state)
    before = state.read_text()
    assert len(search("lstm", toy_data, config, tmp_path, max_trials=2)) == 2
    assert hard_link.read_text() == before != state.read_text()
    assert keras_tuner.src.utils.save_json.__module__.startswith("keras_tuner")


def test_killed_search_resumes(toy_file, tmp_path):
    process = start_search(toy_file, tmp_path, "4")
    while not list(tmp_path.glob("search/trials/trial_2")) and process.poll() is None:
        time.sleep(0.05)
    time.sleep(0.3)  # the third trial is running
    process.kill()
    log = process.communicate()[1]
    finished = len(re.findall(r"^Trial ", log, re.MULTILINE))
    assert 2 <= finished < 4, log
    assert wait_for_trial_numbers(start_search(toy_file, tmp_path, "4")) == list(
        range(finished + 1, 5)
    )
    assert (tmp_path / "search" / "trials.png").read_bytes().startswith(b"\x89PNG")


def test_two_workers_share_one_search(toy_file, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    oracle = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": port}
    processes = [
        start_search(toy_file, tmp_path, "6", KERASTUNER_TUNER_ID=name, **oracle)
        for name in ("chief", "tuner0", "tuner1")
    ]
    try:
        chief, one, other = map(wait_for_trial_numbers, processes)
    finally:
        for process in processes:
            process.kill()
    assert not chief and one and other and sorted(one + other) == [1, 2, 3, 4, 5, 6]
    assert kerassent.load(tmp_path).path.name == "1"


def test_search_continues_after_three_diverged_trials(toy_data, toy_recipe, tmp_path, capsys):
    trials = search("lstm", toy_data, toy_recipe, tmp_path, [DivergenceError()] * 3, max_trials=7)
    assert sorted(trial.number for trial in trials) == [4, 5, 6, 7]
    assert "Traceback" not in capsys.readouterr().err


def test_search_raises_if_every_trial_diverges(toy_data, toy_recipe, tmp_path):
    with pytest.raises(KerassentError, match="Every trial diverged"):
        search("lstm", toy_data, toy_recipe, tmp_path, [DivergenceError()], max_trials=1)


def test_other_errors_stop_the_search_and_keep_the_trial(toy_data, toy_recipe, tmp_path):
    arguments = ("lstm", toy_data, toy_recipe, tmp_path)
    search(*arguments, max_trials=1)
    with pytest.raises(MemoryError):
        search(*arguments, [MemoryError()], max_trials=2)
    assert sorted(trial.number for trial in search(*arguments, max_trials=2)) == [1, 2]


def test_data_checksum_of_starter_corpus_is_stable():
    """A stored search resumes only if the same data has the same checksum."""
    assert (
        compute_data_checksum(load_splits("starter"))
        == "b40340789c06795590071619be1c57907fec3b1ff3ea9e8deaa450923ce87672"
    )
