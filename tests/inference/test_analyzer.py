"""Decoding of the signature's outputs, and reviews with several text columns."""

import copy
import pickle

import pandas as pd
import pytest
from fake_export import make_fake_predictor
from hypothesis import given
from hypothesis import strategies as st

from kerassent import KerassentError
from kerassent.schema.predictions import Opinion

PREDICTOR = make_fake_predictor()


def get_rows(frame, *columns):
    return frame[list(columns)].astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_opinions_are_attached_to_their_aspects_in_reading_order():
    texts = ["😀 Staff and crew: cold and rude. The view, two hours late.", "", "A great soup"]
    first, empty, (soup,) = PREDICTOR.analyze(texts)
    shared = [Opinion("cold", 18, 22), Opinion("rude", 27, 31)]
    assert [(each.aspect, each.start, each.opinions) for each in first] == [
        ("Staff", 2, shared),
        ("crew", 12, shared),
        ("view", 37, []),
        (None, None, [Opinion("two hours late", 43, 57)]),
    ]
    assert empty == [] and soup.opinions == [Opinion("great", 2, 7)]
    assert pickle.loads(pickle.dumps(soup)) == copy.deepcopy(soup) == copy.copy(soup) == soup


def test_export_without_opinion_outputs_gives_empty_lists():
    ((soup,),) = make_fake_predictor(has_opinions=False).analyze(["cold soup"], themes=["food"])
    assert (soup.polarity, soup.opinions, soup.theme) == ("negative", [], "food")


def test_named_aspects_get_the_opinions_of_overlapping_terms():
    texts = ["No match.", "The cabin crew was rude. A lamp. The Wi-Fi was great."]
    _, aspects = PREDICTOR.analyze(texts, ["crew", "lamp", "wifi"])
    assert [(each.aspect, [o.text for o in each.opinions]) for each in aspects] == [
        ("crew", ["rude"]),
        ("lamp", []),
        ("Wi-Fi", ["great"]),
    ]


def test_frame_has_a_row_for_every_review():
    texts = ["Fine.", "cold and rude staff, a view", None, "OVERSIZED soup"]
    frame = PREDICTOR.analyze_frame(pd.DataFrame({"text": texts}, index=[7, 5, 5, 1]))
    assert frame.index.tolist() == [7, 5, 5, 5, 1]
    assert get_rows(frame, "aspect", "start", "opinions", "error") == [
        [None, None, None, None],
        ["staff", 14, "cold; rude", None],
        ["view", 23, None, None],
        [None, None, None, None],
        [None, None, None, "the text is too long"],
    ]
    assert "column" not in frame and "theme" not in frame and "language" not in frame


@pytest.mark.parametrize("texts", [[], [""], ["Fine."]])
def test_frame_without_mentions_has_the_same_columns(texts):
    frame, expected = (
        PREDICTOR.analyze_frame(pd.DataFrame({"text": each}, dtype="str"), themes=["food"])
        for each in (texts, ["cold soup"])
    )
    assert len(frame) == len(texts) and frame.dtypes.equals(expected.dtypes)


@pytest.mark.parametrize(
    ("pros", "cons", "options"),
    [
        ("Positive_Review", "Negative_Review", {}),
        ("What did you like?", "What did you dislike?", {}),
        ("liked", "disliked", {"text": ["liked", "disliked"]}),
        ("a", "b", {"pros": "a", "cons": "b"}),
    ],
)
def test_bare_mentions_take_the_polarity_of_their_column(pros, cons, options):
    reviews = pd.DataFrame(
        {
            pros: ["The view, but cold soup", "Nothing!", "n/a"],
            cons: ["The shower", "No Negative", "Nothing, the staff was kind"],
            "likes": [3, 0, 12],
        }
    )
    frame = PREDICTOR.analyze_frame(reviews, **options)
    assert get_rows(frame, "column", "aspect", "polarity") == [
        [pros, "view", "positive"],
        [pros, "soup", "negative"],
        [cons, "shower", "negative"],
        [None, None, None],
        [cons, "staff", "positive"],
    ]


def test_main_column_is_read_beside_pros_and_keeps_neutral_mentions():
    reviews = pd.DataFrame({"review": ["The soup", "The view"], "pros": ["The staff", "OVERSIZED"]})
    assert get_rows(PREDICTOR.analyze_frame(reviews), "aspect", "polarity", "error") == [
        ["soup", "neutral", None],
        ["staff", "positive", None],
        ["view", "neutral", "pros: the text is too long"],
    ]
    with pytest.raises(KerassentError, match="both `pros_column` and `cons_column`"):
        PREDICTOR.analyze_frame(reviews, pros="pros", cons="pros")


@pytest.mark.parametrize(
    "text",
    [
        "(Translated by Google) The soup is cold.\n\n(Original)\nDas water ist great.",
        "Das water ist great.\n\n(Translated by Google)\nThe soup is cold.",
    ],
)
def test_only_the_translation_of_a_google_review_is_analyzed(text):
    _, (soup,) = PREDICTOR.analyze(["rude staff", text])
    (opinion,) = soup.opinions
    assert (text[soup.start : soup.end], text[opinion.start : opinion.end]) == ("soup", "cold")


def test_language_of_a_review_is_that_of_its_longest_text():
    reviews = pd.DataFrame({"title": ["Top", " war ", ""], "body": ["Es war gut", "A view", ""]})
    predictor = make_fake_predictor(has_languages=True)
    frame = predictor.analyze_frame(reviews, text=["title", "body"])
    assert get_rows(frame, "language") == [["de"], ["en"], [None]]
    assert predictor.analyze(["A view"])[0][0].language == "en"


_FRAGMENTS = st.sampled_from(
    ["soup", "cold", ",", "é😀", "staff", "(Translated by Google)", "none"]
)
_TEXTS = st.lists(_FRAGMENTS, max_size=6).map(" ".join)


@given(st.lists(st.tuples(_TEXTS, _TEXTS), min_size=1, max_size=5))
def test_offsets_index_the_named_column(rows):
    texts = {"a": [row[0] for row in rows], "b": [row[1] for row in rows]}
    mentions = PREDICTOR.create_analyzer().analyze(texts, {"b": "negative"}).mentions.to_pylist()
    cells = [(mention["review"], mention["column"]) for mention in mentions]
    assert cells == sorted(cells)
    for mention in mentions:
        text = texts[mention["column"]][mention["review"]]
        assert not mention["aspect"] or text[mention["start"] : mention["end"]] == mention["aspect"]
        assert all(text[o["start"] : o["end"]] == o["text"] for o in mention["opinions"])
