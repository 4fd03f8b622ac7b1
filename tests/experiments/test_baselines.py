import importlib.util
from dataclasses import replace

import pytest

from kerassent.experiments.baselines.registry import BASELINES, run_baseline
from kerassent.experiments.papers import TABLES
from kerassent.models.registry import ARCHITECTURES
from kerassent.schema.examples import Example

needs_parser = pytest.mark.skipif(
    not importlib.util.find_spec("en_core_web_sm"), reason="spaCy's parser is not installed"
)
# Half of the toy texts hold opposite polarities, so over all examples, a model that ignores the
# aspect scores at most .75. These three have no feature that relates the aspect to the text.
ASPECT_BLIND_MIN_ACCURACIES = {"majority": 0.3, "svm-indep": 0.6, "sentiue": 0.6}
MIN_ACCURACIES = ASPECT_BLIND_MIN_ACCURACIES | {"svm-dep": 0.9, "adarnn-labels": 0.9}


@needs_parser
@pytest.mark.parametrize("name", BASELINES)
def test_baseline_learns_and_uses_the_aspect(name, toy_data):
    splits = toy_data.splits
    data = replace(toy_data, splits=replace(splits, test=splits.train + splits.validation))
    scores = run_baseline(name, data, 0)
    assert scores["validation"]["accuracy"] >= MIN_ACCURACIES.get(name, 0.6)
    assert (scores["test"]["accuracy"] >= 0.8) == (name not in ASPECT_BLIND_MIN_ACCURACIES)


@needs_parser
def test_tree_merges_the_target_last():
    from kerassent.experiments.baselines.language import parse_examples
    from kerassent.experiments.baselines.trees import build_binary_tree

    (row,) = parse_examples([Example("Pizza tastes great. Wow!", "Pizza", start=0, end=5)])
    merges = build_binary_tree(row)
    assert (merges[-1].right, merges[-1].relation) == (0, "nsubj")
    children = sorted(node for merge in merges for node in merge[:2])
    assert children == list(range(len(row.doc) + len(merges) - 1))


def test_tables_cover_all_published_systems():
    models = {
        cell.setup.model for table in TABLES.values() for row in table.rows for cell in row.cells
    }
    assert len(models) == 22 and models <= {*ARCHITECTURES, *BASELINES}


@pytest.mark.public_data
def test_reproduce_resumes_and_prints_the_published_result(command, tmp_path):
    options = ["--table", "wang-accuracy", "--model", "majority", "--vectors", "random"]
    assert "Run 2/2" in command("reproduce", *options, "--seeds", 1, "--out", tmp_path).stderr
    resumed = command("reproduce", *options, "--seeds", 2, "--out", tmp_path)
    assert "Run 2/2" in resumed.stderr and "seed 0" not in resumed.stderr
    assert "| `majority` | .537 | .537 ± .000 | .570 | .570 ± .000 | 2 |" in resumed.stdout
    assert (tmp_path / "wang-accuracy.png").exists()
