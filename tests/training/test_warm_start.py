"""Warm starts: the targets that corrections give, their scores, and whole runs."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import kerassent
from kerassent import KerassentError
from kerassent.data.datasets import load_splits
from kerassent.evaluation.changes import Change, compare_outcomes
from kerassent.models.tagger import TaggerLabels
from kerassent.preprocessing.tokenizer import Tokenizer
from kerassent.schema.documents import Annotation, AnnotationScheme, Document, Span
from kerassent.training.correction_targets import apply_corrections
from kerassent.training.corrections import prepare_corrections
from kerassent.training.suggestions import make_sheet, select_candidates
from kerassent.training.tagger_data import encode_passages, encode_targets
from kerassent.training.warm_start import load_start_vectors
from kerassent.training.warm_start_run import run_warm_start

TEXT = "The soup was superb, but the waiter was dull."
COLUMNS = ["text", "aspect", "label"]


def prepare_rows(start, rows, columns=COLUMNS):
    splits = load_splits(pd.DataFrame(rows, columns=columns), hold_out=False)
    return prepare_corrections(splits, start)


@pytest.mark.parametrize(
    ("is_exhaustive", "expected_tags"), [(False, [0, 2, 0, 0, 0, 1]), (True, [0, 2, 0, 0, 0, 0])]
)
def test_corrections_overwrite_only_the_terms_that_they_overlap(is_exhaustive, expected_tags):
    text, labels = "green tea and soup and bread", TaggerLabels(("bad", "good"), ("",), ("toy",))
    green_tea, tea, soup, bread = Span(0, 9), Span(6, 9), Span(14, 18), Span(23, 28)
    own = tuple(Annotation(span, polarity="good") for span in (green_tea, soup, bread))
    passages = encode_passages(Tokenizer(), [text, text])
    targets = encode_targets(
        [Document(text, own, AnnotationScheme("all", "toy"))] * 2, passages, labels
    )
    corrected = Document(
        text,
        (Annotation(tea, polarity="bad"),),
        AnnotationScheme("all", is_exhaustive=is_exhaustive),
        rejected=(Annotation(soup),),
    )
    targets, has_correction = apply_corrections(
        targets, [corrected, Document(text)], passages, labels, weight=2
    )
    assert has_correction.tolist() == [True, False]
    assert targets.by_word["term_tags"][:, 1].tolist() == [*expected_tags, 1, 0, 0, 1, 0, 1]
    assert targets.by_word["term_tags"][[0, 3], 0].tolist() == [2, 2]
    assert targets.by_word["mention_tags"][3].tolist() == [2, 0, 0]
    assert targets.by_word["polarity"][[1, 5]].tolist() == [[2, 0], [0, 1]]


def test_change_interval_is_paired_by_text():
    before = {"found": np.array([[0, 2], [1, 2]] * 20), "removed": np.zeros((40, 2))}
    after = before | {"found": before["found"] + [1, 0]}
    changes = compare_outcomes(before, after, ["found", "removed", "pair_f1"])
    assert changes == {"found": pytest.approx(Change(0.25, 0.75, 0.5, 0.5, 80))}


def test_subset_of_labels_keeps_the_label_set(predictor):
    corrections = prepare_rows(predictor, [(TEXT, "soup", "neg")])
    assert (corrections.labels, corrections.label_mapping) == (["negative", "positive"], None)
    assert corrections.documents["train"][0].annotations[0].polarity == "negative"


def test_other_labels_replace_the_label_set(predictor):
    corrections = prepare_rows(predictor, [(TEXT, "soup", "tasty"), (TEXT, "waiter", "yuck")])
    assert corrections.labels == ["tasty", "yuck"]
    assert corrections.label_mapping.round().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((TEXT, "soup", "tasty"), "index 0: the label 'tasty' is not among"),
        ((TEXT, "bread", "not an aspect"), "index 0: a term that is labelled 'not an aspect'"),
    ],
)
def test_invalid_correction_is_refused_by_row(predictor, row, message):
    with pytest.raises(KerassentError, match=message):
        prepare_rows(predictor, [row])


def test_large_data_has_a_validation_split(predictor):
    rows = [(f"{TEXT} Visit {index}.", "soup", "positive") for index in range(1000)]
    corrections = prepare_rows(predictor, rows)
    assert [len(each) for each in corrections.documents.values()] == [900, 100, 0]


def test_pooled_single_row_is_trained_on(toy_file):
    frame = pd.DataFrame([("The bread was stale.", "bread", "negative")], columns=COLUMNS)
    assert "bread" in {row.aspect for row in load_splits([toy_file, frame]).train}


def test_other_model_or_vectors_are_refused(predictor, toy_file, tmp_path):
    with pytest.raises(KerassentError, match="is hierarchical over random"):
        kerassent.train(toy_file, start=predictor, model="lstm", out=tmp_path)
    (tmp_path / "vectors.txt").write_text("soup 1 2\ntea 2 1\n")
    with pytest.raises(KerassentError, match="`vectors` must be"):
        load_start_vectors(predictor.export, str(tmp_path / "vectors.txt"))


def test_classifier_export_keeps_its_tagger_labels_and_categories(predictor, toy_data, tmp_path):
    text = "The patio was cold, but the tea was lovely."
    rows = [(text, "patio", "positive", "weather"), (TEXT, "waiter", "negative", "Service")]
    corrections = prepare_rows(predictor, rows, [*COLUMNS, "category"])
    vectors, overrides = (
        replace(toy_data.vectors, is_random=False),
        {"learning_rate": 0.01, "epochs": 20},
    )
    run = run_warm_start(predictor, vectors, corrections, tmp_path, overrides=overrides)
    model = kerassent.load(run.path)
    assert model.record["categories"] == [*predictor.record["categories"], "weather"]
    assert model.predict(text, "patio").polarity == "positive"
    assert model.predict(TEXT, "waiter").polarity == "negative"
    assert model.predict(TEXT, "service").error is None
    corrected, other = model.analyze([text, TEXT])
    assert (corrected[0].category, corrected[0].polarity) == ("weather", "positive")
    assert [(each.aspect, each.polarity) for each in other] == [
        ("soup", "positive"),
        ("waiter", "negative"),
    ]
    assert run.changes["corrections"]["found"][:2] == (0.5, 1)


def test_selection_prefers_uncertain_frequent_and_varied_terms():
    candidates = pd.DataFrame(
        {
            "text": list("abcde"),
            "aspect": ["rare", "bed", "Bed", "bed", "certain"],
            "entropy": [1.0, 1.0, 0.9, 0.2, 0.01],
        }
    )
    assert select_candidates(candidates, 9)["text"].tolist() == list("bacde")


def test_sheet_locates_a_later_mention():
    text = "Nice ice, but the ice melted."
    selected = pd.DataFrame({"start": [5, 18], "end": [8, 21], "label": ["positive", "negative"]})
    sheet = make_sheet(selected.assign(text=text, aspect="ice", confidence=0.5))
    (document,) = load_splits(sheet, hold_out=False).documents["train"]
    assert [each.aspect for each in document.annotations] == [Span(5, 8), Span(18, 21)]


SERVING_SCRIPT = """
import sys, tensorflow as tf, tensorflow_text
loaded = tf.saved_model.load(sys.argv[1])
print(loaded.signatures["analyze"](text=tf.constant(["The waiter was rude."]))["aspect"].numpy())
assert "kerassent" not in sys.modules
"""


def test_edited_sheet_corrects_the_bundled_model(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    terms = [
        "bed",
        "shower",
        "lobby",
        "pool",
        "breakfast",
        "lift",
        "gym",
        "view",
        "carpet",
        "balcony",
    ]
    reviews = pd.DataFrame({"review": [f"The {term} was unreal." for term in terms]})
    reviews.to_csv("reviews.csv", index=False)
    run = command("suggest", "reviews.csv", "-n", 10, "-o", "to_check.xlsx")
    assert run.returncode == 0, run.stderr
    workbook = openpyxl.load_workbook("to_check.xlsx")
    rows = list(workbook.active.iter_rows(min_row=2))
    assert len(rows) == 10
    expected = {}
    for _, aspect, label, *_ in rows:
        expected[aspect.value] = label.value = "positive"
    workbook.active.append(["The weather was awful.", "weather", "not an aspect"])
    workbook.save("to_check.xlsx")

    run = command("train", "--data", "to_check.xlsx", "--start", "bundled")
    assert run.returncode == 0, run.stderr
    assert "cross-validation" in run.stdout and "general" in run.stdout
    start, model = kerassent.load("bundled"), kerassent.load("saved_models/hierarchical")
    for key in ("labels", "categories", "found_categories", "languages", "tagger_heads"):
        assert model.record[key] == start.record[key]
    *results, weather = model.analyze([*reviews["review"], "The weather was awful."])
    assert expected.items() <= {(a.aspect, a.polarity) for each in results for a in each}
    assert not any(each.aspect for each in weather)
    assert model.predict("Great pizza, but the waiter was rude.", "waiter").polarity == "negative"
    served = subprocess.run([sys.executable, "-c", SERVING_SCRIPT, model.path], capture_output=True)
    assert served.stdout.split() == [b"[[b'waiter']]"], served.stderr
