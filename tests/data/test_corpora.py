import json
import zipfile

import pytest

from kerassent import KerassentError
from kerassent.data import corpora
from kerassent.data.corpora import load_documents, load_ratings, load_translations
from kerassent.data.datasets import load_splits
from kerassent.data.sources import get_sources
from kerassent.data.supplement_corpus import parse_supplement_line
from kerassent.io.conversion import flatten_documents
from kerassent.io.triplets import parse_triplet_line
from kerassent.schema.documents import AnnotationScheme, Document


def extract_tuples(document):
    return [
        (
            a.aspect and document.text[slice(*a.aspect)],
            *(document.text[slice(*span)] for span in a.opinions),
            a.category,
            a.polarity,
        )
        for a in document.annotations
    ]


@pytest.fixture
def write_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("KERASSENT_DATA", str(tmp_path))

    def write_files(name, get_content):
        for path in get_sources(name):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(get_content(path), "utf-8")

    return write_files


def test_dmaste_spans_are_first_and_last_words(write_data_set):
    line = (
        "The dog bed fell to bits . Avoid####[([1, 2], [3, 5], 'NEG'), ([-1], [7], 'NEG')]####Pet"
    )
    write_data_set("dmaste_pet", lambda path: line)
    splits = load_documents("dmaste_pet")
    assert splits["train"] == []
    assert splits["test"][0].scheme == AnnotationScheme("opinionated", "dmaste")
    assert extract_tuples(splits["test"][0]) == [
        ("dog bed", "fell to bits", "", "negative"),
        (None, "Avoid", "", "negative"),
    ]


def test_memd_spans_are_half_open(write_data_set):
    quadruple = {
        "aspect": {"from": 1, "to": 3},
        "opinion": {"from": -1, "to": -1},
        "category": "Content#Plot",
        "sentiment": "NEU",
    }
    entries = [{"raw_words": "A plot twist occurs", "quadruples": [quadruple]}]
    write_data_set("memd_books", lambda path: json.dumps(entries))
    (document,) = load_documents("memd_books")["validation"]
    assert extract_tuples(document) == [("plot twist", "Content#Plot", "neutral")]


def test_oats_joins_sentences_and_repairs_offsets(write_data_set):
    content = """<Reviews><Review><sentence><text>We stayed .</text></sentence>
    <sentence><text>Tidy lobby .</text><Opinion category="HOTEL#CLEANLINESS" polarity="Positive"
    target="lobb" target_from="6" opinion_phrase="Tidy" opinion_phrase_from="0"/></sentence>
    </Review><Review><sentence><text>Never labelled .</text></sentence></Review></Reviews>"""
    write_data_set("oats_hotels", lambda path: content)
    splits = load_documents("oats_hotels")
    assert splits.pop("unlabeled") == [Document("Never labelled .", language="en")]
    (document,) = (document for documents in splits.values() for document in documents)
    assert document.text == "We stayed . Tidy lobby ."
    assert extract_tuples(document) == [("lobby", "Tidy", "HOTEL#CLEANLINESS", "positive")]


def test_opener_keeps_discontinuous_opinions(write_data_set):
    opinion = {
        "Target": [["pool"], ["6:10"]],
        "Polar_expression": [["at all", "No"], ["11:17", "0:2"]],
        "Polarity": "Negative",
    }
    entries = [{"text": "No -- pool at all", "opinions": [opinion]}]
    write_data_set("opener_en", lambda path: json.dumps(entries))
    (document,) = load_documents("opener_en")["train"]
    assert extract_tuples(document) == [("pool", "No", "at all", "", "negative")]


def test_mabsa_skips_invalid_lines_and_held_out_translations(write_data_set):
    english = "a####[]\nb####[]\nThe soup arrived completely cold####[]\nGood ice####[]\n"
    german = (
        "a####[['x'y']]\nb####[['fehlt', 'food quality', 'negative']]\nKalte Suppe####[]\n"
        "Reis und gutes Eis####[['eis', 'food quality', 'positive']]\n"
    )
    write_data_set("mabsa_de", lambda path: english if "/en/" in path else german)
    assert {d.text for d in load_documents("mabsa_de")["train"]} == {
        "Kalte Suppe",
        "Reis und gutes Eis",
    }
    held_out = [Document("Sadly, the soup arrived completely cold!")]
    (document,) = set(load_translations("de", held_out)["train"])
    assert document.language == "de"
    assert extract_tuples(document) == [("Eis", "food quality", "positive")]


def test_unlabeled_texts_align_with_ratings(write_data_set, tmp_path):
    content = 'score_overall,pros,cons,advice_to_management\n2,"Pay\nTeam",Hours,NA\n'
    write_data_set("unlabeled_employers", lambda path: content)
    assert [d.text for d in load_documents("unlabeled_employers")["train"]] == [
        "Pay\nTeam",
        "Hours",
    ]
    assert load_ratings("unlabeled_employers") == ["2", "2"]
    with zipfile.ZipFile(tmp_path / "unlabelled/pros_cons.zip", "w") as archive:
        for tag in ("Pros", "Cons"):
            archive.writestr(f"pros_cons/Integrated{tag}.txt", f"<{tag}>{tag} &amp; more</{tag}>")
    assert load_documents("unlabeled_pros_cons")["train"][1].text == "Pros & more"
    assert load_ratings("unlabeled_pros_cons") == ["0", "1"]


def test_supplement_markup_links_opinions_to_terms():
    document = parse_supplement_line(
        r"{Kind|1,2} [vets|service|+], [staff|service|+]\n[Desk|design|0]. {Late|timeliness|-}"
    )
    assert document.text == "Kind vets, staff\nDesk. Late"
    assert extract_tuples(document) == [
        ("vets", "Kind", "service", "positive"),
        ("staff", "Kind", "service", "positive"),
        ("Desk", "design", "neutral"),
        (None, "Late", "timeliness", "negative"),
    ]
    with pytest.raises(KerassentError, match="line 3: invalid markup"):
        parse_supplement_line("{Kind|2} [vets|service|+]", "line 3")


def test_flattening_clears_the_label_of_a_term_with_conflicting_opinions():
    line = "Hot weak tea####[([2], [0], 'POS'), ([2], [1], 'NEG'), ([-1], [1], 'NEG')]"
    (example,) = flatten_documents([Document(*parse_triplet_line(line, ""))])
    assert (example.aspect, example.label) == ("tea", "")


def test_unknown_name_lists_the_data_sets():
    with pytest.raises(KerassentError, match="dmaste_pet"):
        load_documents("dmaste")


@pytest.mark.public_data
@pytest.mark.parametrize(
    ("prefix", "count"), [("aste_", 5989), ("dmaste_", 7524), ("memd_", 18104), ("oats_", 5547)]
)
def test_public_sets_have_the_published_sizes(prefix, count):
    names = [name for name in corpora.CORPUS_NAMES if name.startswith(prefix)]
    assert sum(len(split) for name in names for split in load_documents(name).values()) == count


@pytest.mark.public_data
def test_test_option_removes_translations():
    splits = load_splits("mabsa_de", test="semeval15_restaurants")
    texts = {example.text for example in splits.test}
    translations = corpora.find_translations("mabsa_de", texts)
    assert len(translations) > 500
    assert translations.isdisjoint(document.text for document in splits.documents["train"])
