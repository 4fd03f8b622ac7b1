"""Awkward texts and aspects, through the export."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import kerassent
from kerassent.preprocessing.preprocessor import MAX_CHARACTERS, TERM_WINDOW, RowError
from kerassent.schema.examples import Example

TWICE = "The soup at noon was superb, but the soup at night was cold."


def run_detailed(predictor, texts, aspects):
    blank, unset = tf.constant([""] * len(texts), tf.string), tf.fill([len(texts)], -1)
    texts, aspects = tf.constant(texts, tf.string), tf.constant(aspects, tf.string)
    outputs = predictor.export.signatures["detailed"](
        text=texts, aspect=aspects, category=blank, start=unset, end=unset
    )
    return {name: value.numpy() for name, value in outputs.items()}


@pytest.mark.parametrize(
    ("text", "aspect", "span"),
    [
        (TWICE, "soup", (4, 8)),
        ("The steak was dry but the tea was lovely.", "tea", (26, 29)),
        ("Decor-wonderful, portions tiny.", "decor", (0, 5)),
        ("The USB-C charging port feels loose.", "USB-C charging port", (4, 23)),
        ("The bread was warm.  \tThe\u00a0butter was stale.\r\n", "butter", (26, 32)),
        ("   ## NOTE ## The patio was charming.", "patio", (18, 23)),
        (
            "👩\u200d🍳🎉 5/5: the cre\u0300me bru\u0302le\u0301e was perfect.",
            "crème brûlée",
            (14, 29),
        ),
        ("None of the NA beers were cold.", "NA", (12, 14)),
        ("=1+1 <b>the fan</b> is noisy <script>x</script>", "fan", (12, 15)),
        ("The kids’ menu was dull.", "kids' menu", (4, 14)),
        ("Loved the pizza😍😍", "PIZZA", (10, 15)),
        ("My Kindle™ died.", "kindle", (3, 9)),
        ("xqzt then wvvk", "wvvk", (10, 14)),  # both are unknown to the vocabulary
        ("Ice tea, ice  cream.", "ice cream", (9, 19)),
    ],
)
def test_term_is_found(predictor, text, aspect, span):
    prediction = predictor.predict(text, aspect)
    assert (prediction.start, prediction.end, prediction.error) == (*span, None)
    assert prediction.evidence in text


@pytest.mark.parametrize(
    ("row", "error"),
    [
        (Example("The strap is comfortable and the clasp is flimsy.", "speaker"), RowError.ABSENT),
        (Example("Fine tea", "tea time"), RowError.ABSENT),
        (Example(TWICE, "tea", "food"), RowError.ABSENT),
        (Example("", "lid"), RowError.EMPTY_TEXT),
        (Example(" \t\n", category="food"), RowError.EMPTY_TEXT),
        (Example(TWICE), RowError.NO_ASPECT),
        (Example(TWICE, category="parking"), RowError.UNKNOWN_CATEGORY),
        (Example(TWICE, "soup", start=4, end=7), RowError.WRONG_SPAN),
        (Example(TWICE, start=4), RowError.BAD_SPAN),
        (Example(TWICE, start=3, end=4), RowError.BAD_SPAN),
        (Example(TWICE, start=8, end=4), RowError.BAD_SPAN),
        (Example(TWICE, start=4, end=10**12), RowError.BAD_SPAN),
        (Example("tea " * 99, "tea " * 65), RowError.LONG_ASPECT),
        (Example("t" * (MAX_CHARACTERS + 1), "tea"), RowError.LONG_TEXT),
    ],
)
def test_a_bad_row_fails_alone(predictor, row, error):
    good = Example("time for soup", "soup")
    bad, neighbor = predictor.predict_examples([row, good])
    assert (bad.polarity, bad.probabilities, bad.error) == (None, None, error.value)
    assert neighbor.confidence == pytest.approx(
        predictor.predict(good.text, "soup").confidence, 1e-4
    )


def test_a_span_picks_the_occurrence(predictor):
    noon, night = (predictor.predict(TWICE, "soup", start=at, end=at + 4) for at in (4, 37))
    assert (night.start, night.end) == (37, 41)
    assert noon.probabilities != night.probabilities


def test_a_span_may_cut_a_word(predictor):
    prediction = predictor.predict("The teapot was cold.", start=4, end=7)
    assert (prediction.start, prediction.end, prediction.error) == (4, 7, None)


def test_an_absent_aspect_may_be_a_known_category(predictor):
    text = "The soup was superb, but the waiter was cold."
    prediction = predictor.predict(text, "Service")
    assert prediction.polarity and prediction.start is None
    assert prediction == predictor.predict(text, category="service")
    assert predictor.predict(text, "Drinks").error == RowError.NOT_MENTIONED.value


def test_white_space_changes_nothing(predictor):
    messy = predictor.predict("The bread was warm.  \tThe\u00a0butter was stale.\r\n", "butter")
    clean = predictor.predict("The bread was warm. The butter was stale.", "butter")
    assert messy.probabilities == clean.probabilities


def test_a_model_of_sentences_reads_the_terms_own_sentence(predictor):
    filler = "The patio was dull. " * 2000
    prediction = predictor.predict(f"{filler}The tea was lovely. {filler}", "tea")
    assert prediction.start == len(filler) + 4
    assert prediction.probabilities == predictor.predict("The tea was lovely.", "tea").probabilities


def test_a_long_sentence_is_read_around_the_aspect(predictor):
    filler = "and the dull patio " * 2000
    outputs = run_detailed(predictor, [f"{filler}the tea {filler}"], ["tea"])
    assert outputs["start"][0] == len(filler) + 4
    assert outputs["word_starts"].shape == (1, TERM_WINDOW)
    assert outputs["word_starts"][0, TERM_WINDOW // 2] == outputs["start"][0]


def test_attention_sums_to_one_over_the_clauses(predictor):
    text = "The soup was superb, but the waiter was cold."
    outputs = run_detailed(predictor, [text], ["waiter"])
    spans = zip(outputs["clause_starts"][0], outputs["clause_ends"][0], strict=True)
    assert [text[start:end] for start, end in spans] == [
        "The soup was superb,",
        "but the waiter was cold.",
    ]
    np.testing.assert_allclose(
        [outputs[f"{n}_attention"].sum() for n in ("word", "clause")], 1, 1e-5
    )


def test_evidence_without_attention_is_the_aspects_clause(toy_run):
    model = kerassent.load(toy_run("td-lstm").path)
    prediction = model.predict("The soup was superb, but the waiter was cold.", "waiter")
    assert prediction.evidence == "but the waiter was cold."


def test_an_empty_batch(predictor):
    assert all(len(output) == 0 for output in run_detailed(predictor, [], []).values())


@given(st.lists(st.tuples(st.binary(max_size=30), st.binary(max_size=4)), min_size=1, max_size=4))
def test_any_bytes_give_one_result_a_row(predictor, rows):
    outputs = run_detailed(predictor, *zip(*rows, strict=True))
    assert all(len(output) == len(rows) for output in outputs.values())
    assert np.isfinite(outputs["probabilities"]).all()


@given(st.lists(st.tuples(st.text(max_size=20), st.text(max_size=20)), min_size=1, max_size=4))
def test_offsets_count_code_points_in_any_text(predictor, contexts):
    rows = [Example(f"{left} zürich tea. {right}", "Zurich tea") for left, right in contexts]
    for row, prediction in zip(rows, predictor.predict_examples(rows), strict=True):
        assert row.text[prediction.start : prediction.end] == "zürich tea"
        assert prediction.evidence in row.text
