import numpy as np
import pytest

from kerassent.experiments.phrase_vectors import _SENTIMENT_WORDS, retrofit_vectors
from kerassent.experiments.theme_evaluation import score_themes, select_examples
from kerassent.inference.phrase_encoder import UNKNOWN_TOKEN, normalize_rows
from kerassent.schema.documents import Annotation, Document, Span

THEME_NAMES = {"meal": "food", "crew": "staff"}


def make_document(term, category):
    return Document(term, (Annotation(Span(0, len(term)), category=category),))


DOCUMENTS = [
    make_document("pizza", "MEAL#QUALITY"),
    make_document("pizza", "MEAL#PRICES"),
    make_document("pizza", "CREW#GENERAL"),
    make_document("employees", "CREW#GENERAL"),
    make_document("burger", "OTHER#GENERAL"),
    Document("So good", (Annotation(opinions=(Span(3, 7),), category="MEAL#QUALITY"),)),
    Document("No words", (Annotation(category="MEAL#QUALITY"),)),
]


def test_scores_count_unassigned_mentions_as_errors():
    scores = score_themes(DOCUMENTS, THEME_NAMES)
    assert scores.recalls == pytest.approx({"food": 2 / 3, "staff": 1 / 2})
    assert scores[:4] == pytest.approx((5, 7 / 12, 3 / 4, 3 / 5))


def test_each_example_belongs_to_its_most_frequent_theme():
    assert select_examples(DOCUMENTS, THEME_NAMES, 5) == {"food": ["pizza"], "staff": ["employees"]}


def test_retrofitting_moves_only_synonyms_and_category_names():
    words = (
        _SENTIMENT_WORDS + " staff crew timeliness punctuality late cleanliness dirty water waiter"
    )
    vocabulary = [UNKNOWN_TOKEN, *words.split()]
    vectors = normalize_rows(np.random.default_rng(0).normal(size=(len(vocabulary), 128)))
    documents = [make_document("late", "timeliness"), make_document("dirty", "cleanliness")]
    result = retrofit_vectors(vocabulary, vectors, np.ones(len(vocabulary)), documents)

    def compute_similarity(*words):
        first, second = normalize_rows(result[list(map(vocabulary.index, words))])
        return first @ second

    assert compute_similarity("staff", "crew") > 0.7
    assert compute_similarity("punctuality", "late") > 0.4
    assert abs(compute_similarity("water", "waiter")) < 0.3
