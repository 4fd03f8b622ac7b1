"""Altered copies of documents: joined, typed loosely, or with their phrases exchanged."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from random import Random

from kerassent.schema.documents import Annotation, Document, Span

_SEPARATORS = (" ", " ", " ", "\n", "\n- ")
_TYPO_RATE = 0.04
_SUBSTITUTION_RATE = 0.4


def join_documents(documents: Sequence[Document], random: Random) -> Iterator[Document]:
    """Join random runs of two to four documents that share a scheme and a language.

    Most sources label single sentences, but the tagger reads passages.
    """
    for _, group in groupby(documents, lambda document: (document.scheme, document.language)):
        remaining = list(group)
        random.shuffle(remaining)
        while remaining:
            count, separator = random.randint(2, 4), random.choice(_SEPARATORS)
            parts, remaining[-count:] = remaining[-count:], []
            text, annotations = "", list[Annotation]()
            for part in parts:
                if text:
                    text += separator if separator != " " or not text[-1].isalnum() else ". "
                offsets = range(len(text), len(text) + len(part.text) + 1)
                annotations += _move_annotations(part, offsets)
                text += part.text
            yield replace(parts[0], text=text, annotations=tuple(annotations))


def add_typing_noise(document: Document, random: Random) -> Document:
    """Change case, drop punctuation and add typos. The annotations still hold."""
    case_functions: list[Callable[[str], str]] = [str, str.lower, str.upper]
    (change_case,) = random.choices(case_functions, [9, 10, 1])
    dropped = random.choices(["", "'’", "'’,", "'’,.!"], [3, 2, 2, 3])[0]
    characters = ["" if each in dropped else change_case(each) for each in document.text]
    for match in re.finditer(r"[,.!](?=\S)", document.text):  # it may separate two words
        characters[match.start()] = match[0]
    for match in re.finditer(r"[^\W\d_]{4,}", document.text):
        if random.random() < _TYPO_RATE:
            index = random.randrange(match.start() + 1, match.end() - 1)
            first, second = characters[index : index + 2]
            typos = [("", second), (second, first), (first * random.choice((2, 2, 4)), second)]
            characters[index : index + 2] = random.choice(typos)
    offsets = [0]
    for character in characters:
        offsets.append(offsets[-1] + len(character))
    annotations = _move_annotations(document, offsets)
    return replace(document, text="".join(characters), annotations=annotations)


def substitute_phrases(
    documents: Sequence[Document], copies: int, random: Random
) -> list[Document]:
    """Unlabelled copies in which some terms and opinions are replaced with other documents'.

    The meaning changes, so only a teacher can label them. They show a student each phrase in
    many contexts.
    """
    spans = [_get_spans(document) for document in documents]
    phrases: dict[tuple[bool, int], list[str]] = {}
    for document, document_spans in zip(documents, spans, strict=True):
        for span, key in document_spans:
            phrases.setdefault(key, []).append(document.text[slice(*span)])
    texts = {}
    for document, document_spans in list(zip(documents, spans, strict=True)) * copies:
        text, limit = document.text, len(document.text)
        for span, key in document_spans:
            if span.end <= limit and random.random() < _SUBSTITUTION_RATE:
                text = text[: span.start] + random.choice(phrases[key]) + text[span.end :]
                limit = span.start
        if text != document.text:
            texts[text] = document.language
    return [Document(text, language=language) for text, language in texts.items()]


def _get_spans(document: Document) -> list[tuple[Span, tuple[bool, int]]]:
    """Each span from last to first, with whether it is a term and its length class."""
    is_term = {span: False for each in document.annotations for span in each.opinions}
    is_term |= {each.aspect: True for each in document.annotations if each.aspect}
    return [
        (span, (is_term[span], min(document.text.count(" ", *span), 2)))
        for span in sorted(is_term, reverse=True)
    ]


def _move_annotations(document: Document, offsets: Sequence[int]) -> tuple[Annotation, ...]:
    """The annotations, with each offset replaced by its entry in `offsets`."""

    def move(span: Span) -> Span:
        return Span(offsets[span.start], offsets[span.end])

    return tuple(
        replace(
            each, aspect=each.aspect and move(each.aspect), opinions=tuple(map(move, each.opinions))
        )
        for each in document.annotations
    )
