"""Theme assignment, term groups and theme files."""

import pickle

import pyarrow as pa
import pytest

from kerassent import KerassentError
from kerassent.inference import grouping
from kerassent.inference.grouping import TermGrouper
from kerassent.inference.theme_matching import ThemeMatcher
from kerassent.inference.themes import Theme, Themes, load_themes
from kerassent.schema.analysis import MENTION_SCHEMA

AIRLINE_THEMES = ["punctuality", "staff", "food", "seats"]
AIRLINE_MENTIONS = {
    (None, "two hours late"): "punctuality",
    ("flight", "delayed"): "punctuality",
    ("Cabin crew", "rude"): "staff",
    ("waiters", None): "staff",
    ("sandwich", "stale"): "food",
    ("legroom", "cramped"): "seats",
    ("password", "rejected"): None,
    (None, "great"): None,
    (None, None): None,
    ("😀", None): None,
}


def assign_themes(matcher, mentions, language=None):
    rows = [
        {"aspect": term, "opinions": [{"text": opinion}] if opinion else []}
        for term, opinion in mentions
    ]
    languages = pa.array([language] * len(rows), pa.string())
    return matcher.assign_themes(pa.Table.from_pylist(rows, MENTION_SCHEMA), languages).to_pylist()


def assign_groups(grouper, terms, languages=None):
    languages = pa.array(languages or [None] * len(terms), pa.string())
    return grouper.assign_groups(pa.array(terms, pa.string()), languages).to_pylist()


def test_mentions_get_the_closest_theme_or_none():
    actual = assign_themes(ThemeMatcher(load_themes(AIRLINE_THEMES)), AIRLINE_MENTIONS)
    assert dict(zip(AIRLINE_MENTIONS, actual, strict=True)) == AIRLINE_MENTIONS


def test_examples_define_a_theme_and_override_similarity():
    themes = load_themes({"T1": ["suitcase", "lost bags"], "T2": ["Sandwich"], "food": []})
    mentions = [("luggage", "missing"), ("sandwiches", "tasty food"), ("meal", "tasty")]
    assert assign_themes(ThemeMatcher(themes), mentions) == ["T1", "T2", "food"]


def test_saved_refined_themes_give_the_same_result_on_any_partition(tmp_path):
    mentions = [*AIRLINE_MENTIONS, ("dinner", "cold"), ("pilot", "kind"), ("chair", None)] * 20
    matcher = ThemeMatcher(load_themes(AIRLINE_THEMES))
    assert assign_themes(matcher, []) == [] and matcher.themes.refine
    expected = assign_themes(matcher, mentions)
    assert "dinner" in matcher.themes.items[2].related and not matcher.themes.refine
    matcher.themes.save(tmp_path / "themes.toml")
    loaded = load_themes(tmp_path / "themes.toml")
    assert loaded == matcher.themes == pickle.loads(pickle.dumps(loaded))
    assert [assign_themes(ThemeMatcher(loaded), [m])[0] for m in mentions[:13]] == expected[:13]


def test_theme_file_accepts_lists_and_any_name(tmp_path):
    (path := tmp_path / "a.toml").write_text('[themes]\nstaff = ["crew"]\nfood = []', "utf-8-sig")
    assert load_themes(str(path)) == Themes((Theme("staff", ("crew",)), Theme("food")))
    themes = Themes((Theme('a.b "c"]\n早餐', ("\\",)), Theme("refine")), refine=False)
    themes.save(path)
    assert load_themes(path) == themes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[themes\n", "not valid TOML.*line 1"),
        ('staff = ["crew"]', r"the line \[themes\]"),
        ("[themes]", "has no theme"),
        ('[themes]\nstaff = "crew"', "expected a list of strings"),
        ("[themes.staff]\nexample = []", "has the key 'example'"),
        ('[themes]\na = ["seat"]\nb = ["Seats"]', "an example of both 'a' and 'b'"),
    ],
)
def test_invalid_theme_file_is_reported(tmp_path, content, message):
    (path := tmp_path / "a.toml").write_text(content)
    with pytest.raises(KerassentError, match=f"a.toml.*{message}"):
        load_themes(path)


@pytest.mark.parametrize("themes", [[], ["a", "a"], [" "], [3], "staff,food"])
def test_invalid_themes_argument_is_reported(themes):
    with pytest.raises(KerassentError, match="`themes`"):
        load_themes(themes)


def test_terms_are_grouped_by_meaning_under_the_most_frequent():
    expected = {
        **dict.fromkeys(["crew", "cabin crew", "Staff"], "staff"),
        **dict.fromkeys(["cost", "Prices", "price"], "price"),
        **dict.fromkeys(["WiFi", "wi-fi"], "wi-fi"),
        **{term: term for term in ("water", "waiters", "dog", "cat", "🍕", "🍺", None)},
    }
    terms = [*expected, "staff", "price", "wi-fi", *["water"] * 9]
    assert dict(zip(terms, assign_groups(TermGrouper(), terms), strict=True)) == expected | {
        "staff": "staff"
    }
    assert assign_groups(TermGrouper(merge_synonyms=False), ["crew", "Staff"]) == ["crew", "staff"]


def test_later_batches_keep_group_names_and_saved_groups_reproduce_them(monkeypatch):
    monkeypatch.setattr(grouping, "_MAX_OPEN_GROUPS", 2)
    grouper = TermGrouper()
    assert assign_groups(grouper, []) == []
    assert assign_groups(grouper, ["staff", "price"]) == ["staff", "price"]
    terms, expected = ["crew", "soup", "crew", "cost"], ["staff", "soup", "staff", "price"]
    assert assign_groups(grouper, terms) == expected
    assert grouper.to_themes().items[0] == Theme("staff", ("crew", "staff"))
    assert assign_themes(ThemeMatcher(grouper.to_themes()), [(t, "bad") for t in terms]) == expected


@pytest.mark.public_data  # also downloads the multilingual embedding matrix
def test_themes_and_groups_span_languages():
    mentions = [("Frühstück", "lecker"), ("Kellner", "unfreundlich"), ("Preis", "zu teuer")]
    for names in (["food", "staff", "price"], ["comida", "empleados", "precio"]):
        assert assign_themes(ThemeMatcher(load_themes(names)), mentions, "de") == names
    terms, languages = ["room", "room", "Zimmer", "房间", "Suppe"], ["en", "en", "de", "zh", "de"]
    assert assign_groups(TermGrouper(), terms, languages) == ["room"] * 4 + ["suppe"]
