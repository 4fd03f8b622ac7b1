import pytest

from kerassent import KerassentError
from kerassent.preprocessing.matching import TermMatcher
from kerassent.preprocessing.sentences import split_sentences


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["toe"], "Easy to wear, but my toes hurt.", ["toes"]),
        (["shorts"], "The Shorts are too short.", ["Shorts"]),
        (["wifi"], "Wi-Fi, wi fi, WIFI, wife", ["Wi-Fi", "wi fi", "WIFI"]),
        (["Wi-Fi"], "the wifi", ["wifi"]),
        (["🍕"], "🍺🍕 and 😀", ["🍕"]),
        (["tea", "ice tea", "ice"], "Ice teas, ice. Tea, teapot", ["Ice teas", "ice", "Tea"]),
        (["batteries", "battery life"], "Battery\nlife; battery life", ["Battery", "battery life"]),
        (["waiter", "cafe"], "The café's waiter’s hat", ["café", "waiter"]),
        (["A/C", "C++"], "The AC, the a/c, C and C++", ["AC", "a/c", "C++"]),
        (["早餐"], "酒店的早餐很好", ["早餐"]),
    ],
)
def test_terms_match_whole_words_by_key(terms, text, expected):
    assert [text[start:end] for start, end in TermMatcher(terms).find_spans(text)] == expected


@pytest.mark.parametrize("term", [" ", "...", "tea " * 65])
def test_term_without_words_or_with_too_many_is_rejected(term):
    with pytest.raises(KerassentError, match="expected 1 to 64"):
        TermMatcher([term])


def test_sentences_are_bounded_and_cover_the_text():
    first, second, *parts = split_sentences(["The soup was hot. We left early.", "", "tea " * 300])
    assert (first, second) == ("The soup was hot.", "We left early.")
    lengths = [len(part.split()) for part in parts]
    assert sum(lengths) == 300 and max(lengths) <= 128
    assert list(split_sentences([])) == []
