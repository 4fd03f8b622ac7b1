"""The file-to-file workflow and its command."""

import io
import json

import pandas as pd
import pytest
from fake_export import make_fake_predictor

import kerassent
from kerassent import KerassentError
from kerassent.api import analysis

REVIEWS = """id,stars,pros,cons
007,5,"The view, kind staff",No Negative
008,1,Nothing,"=rude crew, two hours late"
009,3,,
010,2,OVERSIZED,
"""


@pytest.fixture
def reviews_path(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "load", lambda **_: make_fake_predictor(has_languages=True))
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "reviews.csv").write_text(REVIEWS)
    return path


@pytest.mark.parametrize("read_table", [pd.read_csv, pd.read_excel, pd.read_parquet])
def test_table_and_summary_account_for_every_row(reviews_path, read_table):
    output = "out." + read_table.__name__.removeprefix("read_").replace("excel", "xlsx")
    summary = kerassent.analyze_file(reviews_path, output=output, keep_columns=["stars"])
    table = read_table(output).fillna({"aspect_group": "", "opinions": ""})
    assert " ".join(table) == (
        "stars source_row language column aspect start end category polarity confidence evidence "
        "opinions aspect_group error"
    )
    assert table["source_row"].tolist() == [2, 2, 3, 3, 4, 5]
    assert table["aspect_group"].tolist() == ["view", "crew", "crew", "", "", ""]
    assert table["opinions"].tolist() == ["", "kind", "rude", "two hours late", "", ""]
    assert summary.describe().splitlines() == [
        "4 mentions in 4 reviews: 2 with aspects, 1 without, 1 with an `error`.",
        "Error in 1: pros: the text is too long.",
        "Reviews by language: en 3.",
    ]
    assert summary.rank_aspects().to_dict("index")["crew"] == {
        "mentions": 2,
        "positive": 1,
        "neutral": 0,
        "negative": 1,
    }


def test_offsets_follow_an_escaped_formula(reviews_path):
    kerassent.analyze_file(reviews_path, output="out.csv")
    row = pd.read_csv("out.csv").iloc[2]
    assert row["cons"].startswith("'=") and row["cons"][int(row.start) : int(row.end)] == "crew"


def test_command_pipes_json_lines_with_opinions_and_themes(command, reviews_path):
    options = ["--text-column", "pros", "--text-column", "cons", "--themes", "punctuality, staff"]
    result = command("analyze", reviews_path, *options)
    reviews = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(review["id"], len(review["aspects"])) for review in reviews] == [
        ("007", 2),
        ("008", 2),
        ("009", 0),
        ("010", 0),
    ]
    assert reviews[1]["aspects"][1] == {
        "column": "cons",
        **dict.fromkeys(("aspect", "start", "end", "category", "aspect_group")),
        "polarity": "negative",
        "confidence": 0.75,
        "evidence": "two hours late",
        "opinions": [{"text": "two hours late", "start": 12, "end": 26}],
        "theme": "punctuality",
    }
    assert "Read 4 rows" in result.stderr and "1 mentions fit no theme" in result.stderr


def test_saved_groups_can_be_edited_and_reused(command, reviews_path, tmp_path):
    assert command("analyze", reviews_path, "--save-themes", "themes.toml").returncode == 0
    path = tmp_path / "themes.toml"
    path.write_text(path.read_text().replace("[themes.crew]", "[themes.People]"))
    options = ["--report", "report.html", "--rating-column", "stars", "--group-column", "id"]
    assert (
        command("analyze", reviews_path, "--themes", path, "-o", "o.csv", *options).returncode == 0
    )
    assert pd.read_csv("o.csv")["theme"].tolist()[:3] == ["view", "People", "People"]
    assert (tmp_path / "report.html").exists()


def test_chunks_keep_their_order_and_their_groups(tmp_path):
    texts = ["kind staff"] + ["ok"] * 41_000 + ["rude crew"] * 2
    (path := tmp_path / "a.txt").write_text("\n".join(texts))
    predictor, row_counts = make_fake_predictor(), []
    predictor.export.batch_size = 5000
    output = tmp_path / "out.parquet"
    kerassent.analyze_file(path, model=predictor, output=output, on_progress=row_counts.append)
    table = pd.read_parquet(output)
    assert len(row_counts) > 1 and table["source_row"].tolist() == list(range(1, len(texts) + 1))
    assert table["aspect_group"].dropna().tolist() == ["staff"] * 3


def test_data_frame_is_written_to_a_stream():
    frame, stream = pd.DataFrame({"text": ["cold \ud800 soup"]}, ["a"], dtype=object), io.StringIO()
    kerassent.analyze_file(frame, model=make_fake_predictor(), output=stream)
    review = json.loads(stream.getvalue())
    assert (review["source_row"], review["aspects"][0]["start"]) == ("a", 7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "reviews.csv"}, "input"),
        ({"report": "report.pdf"}, "html"),
        ({"save_themes": "themes.txt"}, "toml"),
        ({"themes": "missing.toml"}, "no such file"),
        ({"rating_column": "stars"}, "require `report`"),
        ({"keep_columns": ["date"]}, "`keep_columns`"),
        ({"cons_column": "minus"}, "minus"),
    ],
)
def test_options_are_validated_before_the_model_is_loaded(reviews_path, options, message):
    with pytest.raises(KerassentError, match=message):
        kerassent.analyze_file(reviews_path, model="missing_model", **options)
    assert reviews_path.read_text() == REVIEWS
