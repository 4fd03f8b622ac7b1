"""Extraction and explanations with trained exports."""

import copy
import json
import pickle

import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import kerassent
from kerassent import KerassentError
from kerassent.evaluation.evaluator import evaluate
from kerassent.preprocessing.preprocessor import MAX_CHARACTERS
from kerassent.schema.examples import Example

TEXT = "The soup was superb, but the waiter was cold."


def test_terms_have_categories_and_the_polarity_of_predict(predictor):
    aspects, blank, missing = predictor.analyze([TEXT, " ", None])
    assert [(each.aspect, each.category, each.polarity) for each in aspects] == [
        ("soup", "food", "positive"),
        ("waiter", "service", "negative"),
    ]
    assert blank == missing == [] == predictor.analyze([])
    for aspect in aspects:
        prediction = predictor.predict(TEXT, start=aspect.start, end=aspect.end)
        # The tagger and the classifier are separate networks, so their confidences differ.
        assert aspect.polarity == prediction.polarity and aspect.confidence > 0.9
        assert aspect.evidence == prediction.evidence


@pytest.mark.parametrize(("terms", "count"), [((), 1500), (["soup", "waiter"], 100)])
def test_long_review_is_not_truncated(predictor, terms, count):
    text = "😀 " + f"{TEXT} " * count
    (aspects,) = predictor.analyze([text], terms)
    actual = [text[each.start : each.end] for each in aspects if each.aspect]
    assert actual[-2 * (count - 1) :] == ["soup", "waiter"] * (count - 1)
    with pytest.raises(KerassentError, match=r"texts\[1\]: the text is longer"):
        predictor.analyze([TEXT, "a" * (MAX_CHARACTERS + 1)], terms)


@given(st.lists(st.text(max_size=20), min_size=1, max_size=4), st.sampled_from([(), ["tea"]]))
def test_any_text_has_one_result_with_valid_offsets(predictor, contexts, terms):
    texts = [f"{each} {TEXT.replace('soup', 'tea') * (len(each) % 2)} {each}" for each in contexts]
    results = predictor.analyze(texts, terms)
    assert len(results) == len(texts)
    for text, aspects in zip(texts, results, strict=True):
        assert all(each.evidence in text for each in aspects)
        assert all(text[each.start : each.end] == each.aspect for each in aspects if each.aspect)
        assert not terms or len(aspects) == text.count(" tea ")


def test_signature_accepts_any_bytes_and_isolates_row_errors(predictor):
    texts = [b"\xff\xfe " + TEXT.encode(), b"a" * (MAX_CHARACTERS + 1), b""]
    outputs = predictor.export.signatures["analyze"](text=tf.constant(texts))
    assert b"waiter" in outputs["aspect"].numpy()[0]
    assert outputs["count"].numpy()[1:].tolist() == [0, 0]
    assert [bool(error) for error in outputs["error"].numpy()] == [False, True, False]


def test_named_aspects_need_no_tagger(toy_run):
    model = kerassent.load(toy_run("td-lstm").path)
    text = f"{TEXT} Two Soups, ice tea and a teapot."
    (aspects,) = model.analyze([text], ["soup", "tea", "ice tea", "waiters"])
    assert [each.aspect for each in aspects] == ["soup", "waiter", "Soups", "ice tea"]
    assert [each.polarity for each in aspects[:2]] == ["positive", "negative"]
    with pytest.raises(KerassentError, match="without `find_aspects`"):
        model.analyze([text])


def test_terms_are_scored_by_exact_span(predictor):
    other = TEXT.replace("soup", "tea")
    examples = [
        Example(TEXT, "soup", "food", label="negative"),
        Example(TEXT, "the waiter", "service", label="negative"),
        Example(other, "tea", "drinks"),  # the label was `conflict`
        Example(other, "waiter", "ambience", label="negative"),
    ]
    scores = evaluate(predictor, examples).scores
    assert scores["examples"] == 3
    assert scores["terms"]["f1"] == scores["categories"]["f1"] == 0.75
    assert scores["terms_with_polarity"]["f1"] == pytest.approx(1 / 3)


def test_analyze_command_writes_json_lines_and_tables(command, predictor, tmp_path):
    (file := tmp_path / "a.csv").write_text(f'id,review,category\n007,"{TEXT}",NA\n008,,x\n')
    result = command("analyze", file, "--model", predictor.path)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["id"], first["category"], second["aspects"]) == ("007", "NA", [])
    fields = ["aspect", "start", "end", "category", "polarity", "confidence", "evidence"]
    fields += ["opinions", "aspect_group"]
    assert list(first["aspects"][0]) == fields and "waiter" in result.stderr
    result = command("analyze", file, "--model", predictor.path, "-o", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert list(table) == ["id", "review", "category_input", "source_row", *fields, "error"]
    assert table["aspect"].tolist() == ["soup", "waiter", ""] and "mentions" in result.stdout


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("category", [(None, None, "food"), (None, None, "service")]),
        ("aspect", [("soup", 4, None), ("waiter", 29, None)]),
    ],
)
def test_training_on_only_categories_or_terms(command, toy_examples, tmp_path, column, expected):
    rows = [{"text": e.text, column: getattr(e, column), "label": e.label} for e in toy_examples]
    pd.DataFrame(rows).to_csv(file := tmp_path / "a.csv", index=False)
    options = ["--model", "lstm", "--vectors", "random", "--epochs", 1, "--out", tmp_path]
    assert command("train", "--data", file, "--find-aspects", *options).returncode == 0
    (aspects,) = kerassent.load(tmp_path).analyze([TEXT])
    assert [(each.aspect, each.start, each.category) for each in aspects] == expected


def test_prediction_pickles_and_copies_and_predictor_pickles_as_its_path(predictor):
    prediction = predictor.predict(TEXT, "waiter")
    assert pickle.loads(pickle.dumps(prediction)) == prediction
    assert copy.copy(prediction) == copy.deepcopy(prediction) == prediction
    assert len(serialized := pickle.dumps(predictor)) < 1000
    assert pickle.loads(serialized).predict(TEXT, "waiter") == prediction


def test_explanations_show_weights_and_escape_text(command, predictor, tmp_path):
    prediction = predictor.predict(f"<script>x</script> {TEXT}", "waiter")
    page = prediction._repr_html_()
    assert "<script>" not in page and "&lt;" in page and f"waiter: {prediction.polarity}" in page
    (file := tmp_path / "a.csv").write_text(f'text,aspect\n"{TEXT}",waiter\n"{TEXT}",pie\n')
    lines = command("predict", predictor.path, file, "--explain").stdout.splitlines()
    weights, clauses = zip(*(line.strip().split("%  ") for line in lines[1:3]), strict=True)
    assert " ".join(clauses) == TEXT and sum(map(int, weights)) == pytest.approx(100, abs=1)
    assert lines[0].startswith("waiter: negative") and "pie: the aspect is not" in "".join(lines)


def test_removing_the_evidence_lowers_confidence_most(command, toy_run, toy_file):
    result = command(
        "evaluate", toy_run("td-lstm").path, "--data", toy_file, "--evidence", "--json"
    )
    drops = json.loads(result.stdout)["evidence"]
    assert drops["examples"] > 300
    assert drops["without_evidence"] > 0.1 + abs(drops["without_another_clause"])
