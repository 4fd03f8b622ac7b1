import hashlib
import json
from dataclasses import asdict

import pandas as pd
import pytest

from kerassent import KerassentError
from kerassent.data import builders
from kerassent.data.datasets import load_splits, load_test, load_test_documents
from kerassent.data.overlap import split_by_text
from kerassent.data.starter_corpus import read_starter
from kerassent.preprocessing.pipeline import encode_examples
from kerassent.preprocessing.preprocessor import Preprocessor
from kerassent.preprocessing.tokenizer import Tokenizer
from kerassent.schema.documents import AnnotationScheme, Span
from kerassent.schema.examples import Example, make_sentence_key


def find_unscorable_examples(examples, train):
    preprocessor = Preprocessor(Tokenizer(), sorted({example.category for example in train}))
    errors = encode_examples(preprocessor, examples).errors
    return [(example, error) for example, error in zip(examples, errors, strict=True) if error]


def test_starter_is_large_and_well_formed():
    examples = [example for example in read_starter() if not example.is_bare]
    assert len({example.text for example in examples}) >= 1500 and len(examples) >= 2500
    assert not any(set("[]|") & set(example.text) for example in examples)
    assert all(e.text[e.start : e.end] == e.aspect for e in examples if e.aspect)
    assert find_unscorable_examples(examples, examples) == []


def test_split_by_text_is_independent_of_order():
    examples = [Example(f"Text {n}{mark}", label="a") for n in range(50) for mark in ("", "!", " ")]
    train, validation = split_by_text(examples)
    assert len(validation) == 15
    assert {make_sentence_key(e.text) for e in train}.isdisjoint(
        make_sentence_key(e.text) for e in validation
    )
    assert split_by_text(examples[::-1])[1] == validation[::-1]


@pytest.mark.parametrize("role", ["validation", "test"])
def test_held_out_files_are_removed_from_training(role, toy_file, tmp_path):
    (held_out := tmp_path / "held.csv").write_text("\n".join(toy_file.read_text().splitlines()[:9]))
    splits = load_splits(str(toy_file), **{role: str(held_out)})
    assert len(getattr(splits, role)) == 8
    assert {e.text for e in splits.train}.isdisjoint(e.text for e in getattr(splits, role))


def test_pooled_files_share_no_held_out_text(toy_file, tmp_path):
    lines = toy_file.read_text().splitlines()
    (part := tmp_path / "part.csv").write_text("\n".join([*lines[:81], "We came at noon.,,,"]))
    splits = load_splits(f"{toy_file},{part}")
    assert len(splits.train + splits.validation) == len(lines) - 1
    assert {e.text for e in splits.train}.isdisjoint(e.text for e in splits.validation)
    assert [e.text for rows in splits.unrated.values() for e in rows] == ["We came at noon."]


@pytest.mark.public_data
def test_pooled_public_sets_exclude_test_sentences():
    splits = load_splits("semeval16_restaurants,mams_terms")
    seen = {
        make_sentence_key(e.text)
        for e in splits.get_examples("train") + splits.get_examples("validation")
    }
    tested = load_test("semeval15_restaurants,mams_categories")
    assert seen.isdisjoint(make_sentence_key(e.text) for e in tested)


def test_a_file_cannot_be_its_own_test(toy_file):
    with pytest.raises(KerassentError, match="apart from the test data"):
        load_splits(str(toy_file), test=str(toy_file))


@pytest.mark.public_data
@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("twitter", 6248, 692),
        ("semeval14_restaurants", 3602, 1120),
        ("semeval14_laptops", 2313, 638),
        ("semeval15_restaurants", 1654, 845),
        ("semeval15_laptops", 1974, 949),
        ("semeval16_restaurants", 2507, 859),
        ("semeval16_laptops", 2909, 801),
        ("semeval16_restaurants_es", 1936, 731),
        ("mams_terms", 11186 + 1332, 1336),
        ("mams_categories", 7090 + 888, 901),
    ],
)
def test_benchmark_sets_have_the_published_sizes(name, train, test):
    splits = load_splits(name)
    seen = splits.train + splits.validation
    assert (len(seen), len(splits.test)) == (train, test)
    assert splits.labels == ["negative", "neutral", "positive"]
    assert find_unscorable_examples(seen + splits.test, seen) == []


@pytest.mark.public_data
@pytest.mark.parametrize(("name", "size"), [("arts_restaurants", 3530), ("arts_laptops", 1877)])
def test_arts_has_the_published_size(name, size):
    examples = load_test(name)
    assert len(examples) == size and find_unscorable_examples(examples, []) == []


@pytest.mark.public_data
def test_amazon_reviews_load():
    assert len(builders.load_records("amazon_reviews")["train"]) == 8000


def make_frame(aspect, labels, template):
    rows = [(template.format(index), aspect, labels[index % 2]) for index in range(40)]
    return pd.DataFrame(rows, columns=["text", "aspect", "label"])


def test_starter_matches_the_checksum_in_stored_searches():
    splits = load_splits("starter")
    rows = [asdict(row) | {"origin": ""} for row in splits.train + splits.validation]
    assert hashlib.sha256(json.dumps(rows).encode()).hexdigest().startswith("b4034078")


def test_paths_and_data_frames_give_the_same_splits(toy_file):
    expected = load_splits(str(toy_file)).train
    for data in (toy_file, [toy_file], pd.read_csv(toy_file)):
        assert load_splits(data).train == expected


def test_pooled_sources_keep_their_schemes_and_share_labels():
    terms = make_frame("tea", ("pos", "neg"), "Their Tea, cup {}.")
    categories = make_frame("ice", ("positive", "negative"), "Service, visit {}.")
    splits = load_splits([terms, categories])
    assert splits.labels == ["negative", "positive"]
    documents = splits.documents["train"]
    assert {d.text for d in documents} == {e.text for e in splits.train}
    assert {(d.scheme, a.aspect, a.category) for d in documents for a in d.annotations} == {
        (AnnotationScheme("all"), Span(6, 9), ""),
        (AnnotationScheme(categories=True), None, "ice"),
    }
    assert {a.polarity for d in documents for a in d.annotations} == set(splits.labels)


def test_test_documents_keep_opinions_and_are_disjoint_from_training():
    documents = load_test_documents("supplement")
    assert {d.text for d in documents} == {e.text for e in load_test("supplement")}
    assert any(a.opinions for d in documents for a in d.annotations)
    assert set(documents).isdisjoint(load_splits("supplement").documents["train"])


@pytest.mark.parametrize(
    ("data", "message"), [([], "Expected"), ("unlabeled_apps", "no aspects"), ("x", "neither")]
)
def test_invalid_data_is_rejected(data, message):
    with pytest.raises(KerassentError, match=message):
        load_splits(data)
