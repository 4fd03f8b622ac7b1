"""The multilingual preset, and routing by language. They need the hub's vectors."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kerassent
from kerassent.preprocessing.preprocessor import RowError

GERMAN = "Das Essen war schrecklich."
GREEK = "Το φαγητό ήταν κρύο και ο σερβιτόρος αγενής."


@pytest.fixture(scope="module")
def multilingual(load_ready_model):
    return load_ready_model("multilingual")


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (GERMAN, "de", {"Essen": "negative"}),
        ("房间很干净，但是服务员态度很差。", "zh", {"房间": "positive", "服务员": "negative"}),
        ("الطعام لذيذ لكن الخدمة بطيئة", "ar", {"الطعام": "positive", "الخدمة": "negative"}),
    ],
)
def test_terms_are_found_in_other_scripts(multilingual, text, language, expected):
    (aspects,) = multilingual.analyze([text])
    assert {text[each.start : each.end]: each.polarity for each in aspects} == expected
    assert {each.language for each in aspects} == {language}


def test_english_model_gives_no_polarity_for_another_language(load_ready_model):
    prediction = load_ready_model("bundled").predict(GERMAN, "Essen")
    assert (prediction.polarity, prediction.error) == (None, RowError.UNSUPPORTED_LANGUAGE.value)


def test_mixed_file_gives_one_table_and_one_report(multilingual, load_ready_model, tmp_path):
    reviews = pd.DataFrame({"text": ["The waiter was rude.", GERMAN, GREEK, "pizza 10/10"]})
    paths = {"output": tmp_path / "aspects.csv", "report": tmp_path / "report.html"}
    kerassent.analyze_file(reviews, model=load_ready_model(None), **paths)
    table = pd.read_csv(paths["output"]).fillna("")
    assert table[["language", "aspect", "polarity"]].to_numpy().tolist() == [
        ["en", "waiter", "negative"],
        ["de", "Essen", "negative"],
        ["und", "", ""],
        ["en", "pizza", "positive"],
    ]
    assert table["error"][2] == RowError.UNSUPPORTED_LANGUAGE.value
    assert paths["report"].stat().st_size > 0


@given(st.text(max_size=6), st.text(max_size=6))
def test_offsets_count_code_points_in_any_text(multilingual, left, right):
    text = f"{left} Das Essen war schrecklich und der Kellner war sehr unfreundlich. {right}"
    prediction = multilingual.predict(text, "Kellner")
    assert text[prediction.start : prediction.end] == "Kellner"
    for aspect in multilingual.analyze([text])[0]:
        assert aspect.aspect is None or text[aspect.start : aspect.end] == aspect.aspect
        assert all(text[each.start : each.end] == each.text for each in aspect.opinions)
