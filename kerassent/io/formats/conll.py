"""One token per line with an IOB tag: CoNLL, and PyABSA's ATEPC."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from kerassent.errors import KerassentError
from kerassent.io.formats.annotated import (
    AnnotatedText,
    make_annotated_reader,
    make_span_annotation,
)
from kerassent.io.formats.lines import iter_valid_lines
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, RowUnit
from kerassent.schema.labels import get_polarity_names, normalize_label

_CONLL_LINE = re.compile(r"(?P<word>\S+)\s+(\S+\s+){0,2}?(O|(?P<prefix>[BIESLUT])-(?P<label>.+))")
_ATEPC_LINE = re.compile(r"(?P<word>\S+)\s+(O|(?P<prefix>[BI])-ASP)\s+(?P<label>(?![BI]-|O$)\S+)")
_ATEPC_FILLERS = ("-999", "-100")


class Token(NamedTuple):
    word: str
    prefix: str | None  # `None` outside a term
    label: str | None


def parse_token(line: str) -> Token | None:
    """Parse a token line; return `None` if it is not one."""
    match = _ATEPC_LINE.fullmatch(line.strip()) or _CONLL_LINE.fullmatch(line.strip())
    return Token(*match.group("word", "prefix", "label")) if match else None


def open_conll(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read tagged sentences. The text of a sentence is its tokens, joined by spaces."""

    def iter_texts() -> Iterator[AnnotatedText]:
        # ATEPC repeats a sentence once per aspect.
        for text, group in groupby(_iter_sentences(file), key=lambda sentence: sentence.text):
            copies = list(group)
            annotations = {
                (cells["start"], cells["end"], cells["label"]): cells
                for copy in copies
                for cells in copy.annotations or ()
            }
            yield AnnotatedText(copies[0].number, text, list(annotations.values()))

    columns = ("aspect", "start", "end", "label")
    return make_annotated_reader(iter_texts, options, unit, "IOB tags", "line", columns)


def _iter_sentences(file: InputFile) -> Iterator[AnnotatedText]:
    lines = (each for each in iter_valid_lines(file) if not each[1].startswith("-DOCSTART-"))
    # Within a sentence, line numbers are consecutive.
    for _, group in groupby(enumerate(lines), key=lambda item: item[1][0] - item[0]):
        numbered_lines, tokens = [line for _, line in group], []
        for number, line in numbered_lines:
            if token := parse_token(line):
                tokens.append(token)
            elif not line.startswith("# "):
                raise KerassentError(
                    f"{file}, line {number}: expected a token and a tag such as O or B-POS; "
                    f"got {line!r:.60}."
                )
        if tokens:
            text = " ".join(token.word for token in tokens)
            yield AnnotatedText(numbered_lines[0][0], text, _decode_tags(text, tokens))


def _decode_tags(text: str, tokens: list[Token]) -> list[dict[str, Any]]:
    spans: list[tuple[int, int, str]] = []
    start, previous = 0, Token("", None, None)
    for token in tokens:
        end = start + len(token.word)
        is_open = previous.prefix in ("B", "I", "T") and token.label in (
            previous.label,
            *_ATEPC_FILLERS,
        )
        if is_open and token.prefix in ("I", "E", "L", "T"):
            spans[-1] = (spans[-1][0], end, spans[-1][2])
        elif token.prefix:
            spans.append((start, end, token.label or ""))
        start, previous = end + 1, token
    annotations = []
    for start, end, tag in spans:
        if tag not in _ATEPC_FILLERS:
            label = "" if tag == "ASP" else normalize_label(tag)
            name = get_polarity_names([label])[label] if label.isalpha() else label
            annotations.append(make_span_annotation(text, start, end, name))
    return annotations
