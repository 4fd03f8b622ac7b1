"""The tagger from documents to the export's signatures."""

from itertools import permutations, product
from random import Random

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kerassent
from kerassent.distillation.tagger_augmentation import (
    add_typing_noise,
    join_documents,
    substitute_phrases,
)
from kerassent.evaluation.tagging_metrics import score_tagging
from kerassent.export import signatures, versions
from kerassent.layers.static_vectors import StaticVectors
from kerassent.preprocessing.preprocessor import Preprocessor, RowError
from kerassent.preprocessing.tokenizer import Tokenizer
from kerassent.preprocessing.vectors import load_vectors
from kerassent.schema.documents import Annotation, AnnotationScheme, Document, Span
from kerassent.schema.examples import Example
from kerassent.schema.metadata import TAGGER_MODEL, ExportMetadata
from kerassent.training.config import TrainingConfig
from kerassent.training.tagger import calibrate_tagger, create_tagger, fit_tagger
from kerassent.training.tagger_data import encode_passages, encode_targets, infer_labels
from kerassent.training.tagger_predictions import predict_targets

POLARITIES = ("negative", "neutral", "positive")
SCHEME = AnnotationScheme("all", "toy", categories=True)
TERMS = {"soup": "food", "green tea": "drinks", "waiter": "service"}
OPINIONS = {"superb": "positive", "very good": "positive", "cold": "negative", "dull": "negative"}
CONFIG = TrainingConfig(learning_rate=0.02, dropout=0.05, units=24, epochs=24, batch_size=24)


def find_span(text, phrase):
    return Span(text.index(phrase), text.index(phrase) + len(phrase))


def make_document(text, *annotations):
    """Each annotation is (term or None, opinion or None, category, polarity)."""
    return Document(
        text,
        tuple(
            Annotation(term and find_span(text, term), (find_span(text, o),) if o else (), *labels)
            for term, o, *labels in annotations
        ),
        SCHEME,
    )


@pytest.fixture(scope="module")
def documents():
    documents = []
    for (a, b), (x, y) in product(permutations(TERMS, 2), permutations(OPINIONS, 2)):
        first, second = (a, x, TERMS[a], OPINIONS[x]), (b, y, TERMS[b], OPINIONS[y])
        documents += [
            make_document(f"The {a} was {x}, but the {b} was {y}.", first, second),
            make_document(f"We had the {a}. It was {x}.", first),
            make_document(
                f"We had the {b}. We waited hours.",
                (b, None, TERMS[b], "neutral"),
                (None, "waited hours", "timeliness", "negative"),
            ),
        ]
    return documents


@pytest.fixture(scope="module")
def trained(documents):
    vectors = load_vectors("random", [Example(each.text) for each in documents], size=16)
    labels = infer_labels(documents, POLARITIES)
    passages = encode_passages(vectors.tokenizer, [each.text for each in documents])
    targets = encode_targets(documents, passages, labels)
    keras.utils.set_random_seed(0)
    tagger = create_tagger(StaticVectors(vectors.table), labels, CONFIG)
    fit_tagger(tagger, passages, targets, CONFIG, seed=0)
    return calibrate_tagger(tagger, vectors.tokenizer, documents), vectors, passages, targets


@pytest.fixture(scope="module")
def model(trained, tmp_path_factory):
    tagger, vectors, *_ = trained
    path = tmp_path_factory.mktemp("tagger") / "1"
    preprocessor = Preprocessor(vectors.tokenizer, tagger.category_names)
    signatures.save(None, preprocessor, POLARITIES, path, tagger)
    metadata = ExportMetadata(model=TAGGER_MODEL, labels=list(POLARITIES), **tagger.get_metadata())
    versions.write_metadata(path, metadata)
    return kerassent.load(path)


def summarize(aspects):
    return [(a.aspect, [o.text for o in a.opinions], a.category, a.polarity) for a in aspects]


def test_analyze_links_each_opinion_to_its_term(model):
    text = "The green tea was cold, but the waiter was very good."
    (aspects,) = model.analyze([text])
    assert summarize(aspects) == [
        ("green tea", ["cold"], "drinks", "negative"),
        ("waiter", ["very good"], "service", "positive"),
    ]
    assert [each.evidence for each in aspects] == [text[:23], text[24:]]
    assert (aspects[1].opinions[0].start, aspects[1].opinions[0].end) == (43, 52)


def test_opinion_in_a_later_sentence_links_to_the_term(model):
    (aspects,) = model.analyze(["We had the soup. It was dull."])
    assert summarize(aspects) == [("soup", ["dull"], "food", "negative")]
    assert aspects[0].evidence == "It was dull."


def test_bare_mention_and_implicit_aspect(model):
    assert summarize(model.analyze(["We had the soup. We waited hours."])[0]) == [
        ("soup", [], "food", "neutral"),
        (None, ["waited hours"], "timeliness", "negative"),
    ]


def test_predict_agrees_with_analyze(model):
    text = "The soup was superb, but the waiter was dull."
    for aspect in model.analyze([text])[0]:
        prediction = model.predict(text, aspect.aspect)
        assert (prediction.polarity, prediction.evidence) == (aspect.polarity, aspect.evidence)
        assert prediction.confidence == pytest.approx(aspect.confidence, abs=1e-4)


def test_absent_category_is_refused_unless_explicit(model):
    text = "The soup was superb, but the waiter was dull."
    assert model.predict(text, "service").polarity == "negative"
    assert model.predict(text, "food").polarity == "positive"
    assert model.predict(text, "drinks").error == RowError.NOT_MENTIONED.value
    assert model.predict(text, category="drinks").error is None
    assert model.predict(text, category="parking").error == RowError.UNKNOWN_CATEGORY.value


def test_classifier_export_refuses_an_absent_category(toy_run):
    model, text = (
        kerassent.load(toy_run("td-lstm").path),
        "The soup was cold, but the tea was dull.",
    )
    assert not model.finds_aspects
    assert model.predict(text, "service").error == RowError.NOT_MENTIONED.value
    assert model.predict(text, "drinks").error is None


def test_category_is_found_at_the_end_of_a_long_text(model):
    text = "We had the soup. It was superb. " * 200 + "We had the waiter. It was cold."
    prediction = model.predict(text, "service")
    assert prediction.polarity == "negative"
    assert text.rindex(prediction.evidence) >= text.index("We had the waiter")


def test_scores_count_exact_spans(model):
    text = "The soup was superb, but the waiter was dull."
    wrong_opinion = ("waiter", "was dull", "service", "negative")
    scores = score_tagging(
        model, [make_document(text, ("soup", "superb", "food", "positive"), wrong_opinion)]
    )
    assert {name: values["f1"] for name, values in scores.items()} == {
        "terms": 1.0,
        "terms_with_polarity": 1.0,
        "triplets": 0.5,
        "categories": 1.0,
    }


FRAGMENTS = st.sampled_from(
    ["The soup was cold.", "<br>", "\n", "&amp;", "waiter", "😍", " ", "dull"]
)


@given(st.lists(st.lists(FRAGMENTS | st.text(max_size=8)).map("".join), max_size=4))
def test_offsets_index_the_given_text_in_any_batch(model, texts):
    for text, aspects in zip(texts, model.analyze(texts), strict=True):
        assert summarize(aspects) == summarize(model.analyze([text])[0])
        for aspect in aspects:
            assert aspect.evidence in text
            assert aspect.aspect is None or text[aspect.start : aspect.end] == aspect.aspect
            assert all(text[o.start : o.end] == o.text for o in aspect.opinions)


def test_tagger_survives_keras_serialization(trained, tmp_path):
    model = trained[0].model
    model.save(tmp_path / "tagger.keras")
    inputs = {"pieces": np.array([[[2], [3], [0]]]), "shapes": np.array([[2, 1, 0]])}
    reloaded = keras.models.load_model(tmp_path / "tagger.keras")(inputs)
    for name, expected in model(inputs).items():
        np.testing.assert_allclose(reloaded[name], expected, atol=1e-6)


def test_teacher_targets_match_the_labels_that_it_learned(trained):
    tagger, _, passages, gold = trained
    predicted = predict_targets(tagger, passages)
    for head in ("mention_tags", "term_tags", "opinion_tags"):
        np.testing.assert_allclose(predicted.by_word[head], gold.by_word[head], atol=0.4)
    likely_links = predicted.links[predicted.link_probabilities > 0.5]
    assert sorted(likely_links.tolist()) == gold.links.tolist()


@pytest.mark.parametrize(
    ("scheme", "expected_heads"),
    [
        (SCHEME, {"mention_tags", "term_tags", "opinion_tags"}),
        (AnnotationScheme("all"), {"mention_tags"}),
        (AnnotationScheme("opinionated", "toy"), {"term_tags", "opinion_tags"}),
        (AnnotationScheme(categories=True), set()),
    ],
)
def test_document_trains_only_the_heads_of_its_scheme(scheme, expected_heads):
    labeled = make_document("Cold green tea.", ("green tea", "Cold", "drinks", "negative"))
    document = Document(labeled.text, labeled.annotations, scheme)
    passages = encode_passages(Tokenizer(), [document.text])
    targets = encode_targets([document], passages, infer_labels([labeled], POLARITIES))
    expected_tags = {
        "mention_tags": [0, 1, 2, 0],
        "term_tags": [0, 1, 2, 0],
        "opinion_tags": [1, 0, 0, 0],
    }
    for head, tags in expected_tags.items():
        expected = np.eye(3)[tags] * (head in expected_heads)
        np.testing.assert_array_equal(targets.by_word[head], expected)
    assert targets.by_passage["category_mask"].any() == scheme.categories


def get_phrases(document):
    spans = [s for each in document.annotations for s in (each.aspect, *each.opinions) if s]
    return [document.text[slice(*span)] for span in spans]


def test_augmentation_moves_spans_with_the_text(documents):
    joined = list(join_documents(documents, Random(0)))
    expected = sorted(phrase for each in documents for phrase in get_phrases(each))
    assert sorted(phrase for each in joined for phrase in get_phrases(each)) == expected
    random = Random(0)
    for document in joined:
        noisy = get_phrases(add_typing_noise(document, random))
        assert [each[0].lower() for each in noisy] == [each[0] for each in get_phrases(document)]
        assert [each.count(" ") for each in noisy] == [e.count(" ") for e in get_phrases(document)]


def test_substituted_copies_have_no_labels(documents):
    copies = substitute_phrases(documents, 1, Random(0))
    assert copies and all(each.scheme == AnnotationScheme() for each in copies)
