import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerassent.data.detokenization import detokenize
from kerassent.io.triplets import find_word_spans
from kerassent.schema.documents import Annotation, Document, Span

TOKENS = """tea was n't aren 't ' s re - -test f /u / , . ! $ 5 000 ( ) " `` '' é 😀""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was n't , they aren 't , it ' s ok ! !", "It wasn't, they aren't, it's ok!!"),
        ("a re -test and f /u for $ 5", "a re-test and f/u for $5"),
        ("tea -LRB- hot -RRB- ( 8 . 5 )", "tea (hot) (8.5)"),
        ("a `` cheap '' one , a ' new ' one", "a \"cheap\" one, a 'new' one"),
        ("Good - but .5 kg, 'tis true :)", "Good - but .5 kg, 'tis true :)"),
    ],
)
def test_detokenize_restores_spacing(text, expected):
    assert detokenize(Document(text)).text == expected


@given(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=14))
def test_spans_select_the_same_letters(tokens):
    def extract_letters(document):
        spans = [span for a in document.annotations for span in (a.aspect, *a.opinions)]
        return [re.sub(r"\W", "", document.text[slice(*span)]) for span in spans]

    words = find_word_spans(text := " ".join(tokens))
    annotations = tuple(Annotation(word, (Span(word.start, len(text)),)) for word in words)
    document = Document(text, annotations)
    assert extract_letters(detokenize(document)) == extract_letters(document)
