"""Reading unlabelled text, and generating candidate aspects for a teacher to label."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import make_pipeline

from kerassent.data.corpora import CORPUS_NAMES, load_documents
from kerassent.data.datasets import NAMED, load_splits
from kerassent.errors import raise_row_errors
from kerassent.io.columns import to_examples
from kerassent.io.options import Columns, ReadOptions
from kerassent.io.readers import Source, open_table
from kerassent.preprocessing.matching import MAX_TERM_TOKENS, TermMatcher
from kerassent.preprocessing.sentences import split_sentences
from kerassent.schema.examples import Example

_MAX_TERM_WORDS = 3
_MAX_TERMS_PER_SENTENCE = 3

log = logging.getLogger(__name__)


def read_unlabelled(source: Source, read_options: ReadOptions) -> list[Example]:
    """Read a data set's training texts, a table's text column or a text file's lines.

    Terms are kept. Labels and categories are discarded.
    """
    if isinstance(source, str) and source in NAMED:
        splits = load_splits(source)
        examples = splits.train + splits.validation
    elif isinstance(source, str) and source in CORPUS_NAMES:
        examples = [Example(document.text) for document in load_documents(source)["train"]]
    else:
        has_terms = not isinstance(source, pd.DataFrame) and ".xml" in Path(source).name.lower()
        text_options = replace(read_options, columns=Columns(text=read_options.columns.text))
        table = open_table(source, text_options, "both" if has_terms else "texts")
        roles, examples, errors = table.find_roles(required=()), [], []
        for chunk in table.iter_chunks():
            rows = to_examples(chunk.frame, roles, table.name)
            errors += [f"{rows[index].origin}: {error}" for index, error in chunk.errors.items()]
            examples += rows
        raise_row_errors(errors)
        log.info("%s", table.describe([roles["text"]]))
    return [replace(row, label="", category="") for row in examples if row.text.strip()]


def add_candidate_aspects(rows: list[Example], train_examples: list[Example]) -> list[Example]:
    """Give unlabelled `rows` the kinds of aspect that `train_examples` have.

    A row that has a term keeps it. Other texts are split into sentences and searched for the
    training data's terms. Categories are predicted by naive Bayes; a wrong one is harmless,
    because the teacher labels the aspect that it is given.
    """
    term_counts = Counter(row.aspect.casefold() for row in train_examples if row.aspect)
    candidates = [row for row in rows if term_counts and row.has_term]
    texts = dict.fromkeys(row.text for row in rows)
    for row in candidates:
        texts.pop(row.text, None)
    has_implicit_aspects = any(not row.aspect for row in train_examples)
    # A term that was labelled only once is often an ordinary word elsewhere.
    matcher = TermMatcher(
        term for term, count in term_counts.items() if count > 1 and _is_searchable_term(term)
    )
    for sentence in dict.fromkeys(split_sentences(list(texts))):
        spans = matcher.find_spans(sentence)[:_MAX_TERMS_PER_SENTENCE]
        candidates += [
            Example(sentence, sentence[start:end], "", start, end) for start, end in spans
        ]
        if has_implicit_aspects and not spans:
            candidates.append(Example(sentence))
    return _add_categories(candidates, train_examples)


def _is_searchable_term(term: str) -> bool:
    word_count = len(re.findall(r"[^\W_]+", term))
    return 0 < word_count <= _MAX_TERM_WORDS and len(term) <= MAX_TERM_TOKENS


def _add_categories(rows: list[Example], train_examples: list[Example]) -> list[Example]:
    categorized = [example for example in train_examples if example.category]
    if not categorized or not rows:
        return rows
    classifier = make_pipeline(TfidfVectorizer(analyzer=_extract_features), ComplementNB())
    classifier.fit(categorized, [example.category for example in categorized])
    # If most training examples have no category, only rows without a term receive one.
    is_category_usual = len(categorized) > len(train_examples) / 2
    return [
        replace(row, category=str(category)) if is_category_usual or not row.has_term else row
        for row, category in zip(rows, classifier.predict(rows), strict=True)
    ]


def _extract_features(example: Example) -> list[str]:
    """Return the text's words, the term's words with triple weight, and a constant feature."""
    term_words = re.findall(r"\w+", example.aspect.casefold())
    text_words = re.findall(r"\w+", example.text.casefold())
    return [*text_words, *(f"#{word}" for word in term_words * 3), "#"]
