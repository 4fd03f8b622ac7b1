"""Conversion of pre-tokenized text to the spacing that people type."""

import re
from bisect import bisect_right
from dataclasses import replace
from typing import NamedTuple

from kerassent.schema.documents import Document, Span

_ESCAPES = {
    **{"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"},
    **{"``": '"', "''": '"', "&quot;": '"', "&#34;": '"', "&amp;": "&"},
}
_ESCAPE = re.compile(r"-[lr][rsc]b-|` ?`|' ?'|& ?(?:amp|quot|# ?34) ?;", re.IGNORECASE)
_CLITIC = r"(?:s|t|m|d|re|ve|ll)\b"
_QUOTATION = re.compile(
    rf"""" ?([^"\n]*?) ?"|(?<!\S)' (?!{_CLITIC})(\w[^'\n]*?) '(?!\S| {_CLITIC})""", re.IGNORECASE
)
_EXTRA_SPACE = re.compile(
    rf"""[ ](?:
        (?![:;]\))(?=[.,!?;:%]+(?![^\s"')\]]))      # good . (but not an emoticon)
      | (?=[)\]}}]) | (?<=[(\[{{][ ])               # ( good )
      | (?<=[$£€\#][ ])(?=\d)                       # $ 5
      | (?<=\w[ ])(?=n[ ]?['’][ ]?t\b|['’][ ]?{_CLITIC})  # was n't, aren 't, it ' s
      | (?:(?<=\w[ ]['’][ ])|(?<=n['’][ ]))(?={_CLITIC})  # it ' s
      | (?<=\w[ ])(?=-\w|/[ ]?\w) | (?<=\w[ ]/[ ])(?=\w)  # re -test, f /u, a / c
      | (?<=\d[ ])(?=[.,:]\d|[.:-][ ]\d|,[ ]\d\d\d\b)     # 8 .5, 5 - 8, 1 , 000
      | (?<=\d[ ][.:-][ ])(?=\d) | (?<=\d[ ],[ ])(?=\d\d\d\b)
      | (?<=-[ ])(?=-)                              # - -
      | (?<=\bgon[ ]|\bwan[ ])(?=na\b) | (?<=\bgot[ ])(?=ta\b)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_HYPHENATED_PREFIX = re.compile(
    r"\b(?:anti|co|e|mid|multi|non|pre|re|self|semi|wi)( )-( )(?=\w)", re.IGNORECASE
)


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: str = ""


def detokenize(document: Document) -> Document:
    """Undo pre-tokenization, moving every span with the text.

    Apart from escapes such as `-LRB-` and `&amp;`, only spaces and quotation marks change. A
    hyphen with a space on each side is ambiguous, and is joined only in a number range or after a
    common prefix.

    Args:
        document: Any document. Text with ordinary spacing rarely changes.

    Returns:
        A document whose spans select the same words.

    Example:
        >>> detokenize(Document("It was n't worth $ 5 ( sadly ) .")).text
        "It wasn't worth $5 (sadly)."
    """
    for find_edits in (_find_escapes, _find_quotation_spaces, _find_prefix_spaces, _find_spaces):
        if edits := find_edits(document.text):
            document = _apply_edits(document, edits)
    return document


def _find_escapes(text: str) -> list[_Edit]:
    return [
        _Edit(*match.span(), _ESCAPES[match[0].lower().replace(" ", "")])
        for match in _ESCAPE.finditer(text)
    ]


def _find_quotation_spaces(text: str) -> list[_Edit]:
    edits = []
    for match in _QUOTATION.finditer(text):
        start, end = match.span(match.lastindex or 0)
        if not text[: match.start()][-1:].isalnum():  # After a digit, the mark means inches.
            edits += [_Edit(match.start() + 1, start), _Edit(end, match.end() - 1)]
    return [edit for edit in edits if edit.start < edit.end]


def _find_prefix_spaces(text: str) -> list[_Edit]:
    return [_Edit(*match.span(i)) for match in _HYPHENATED_PREFIX.finditer(text) for i in (1, 2)]


def _find_spaces(text: str) -> list[_Edit]:
    return [_Edit(*match.span()) for match in _EXTRA_SPACE.finditer(text)]


def _apply_edits(document: Document, edits: list[_Edit]) -> Document:
    """Apply sorted, disjoint `edits`, none of which lengthens the text."""
    pieces, new_ends, cursor, length = [], [], 0, 0
    for start, end, replacement in edits:
        pieces += [document.text[cursor:start], replacement]
        length += start - cursor + len(replacement)
        new_ends.append(length)
        cursor = end

    def move_offset(offset: int, is_start: bool) -> int:
        index = bisect_right(edits, offset - 1, key=lambda edit: edit.start) - 1
        if index < 0:
            return offset
        if offset < edits[index].end:  # The offset is inside an escape: select all of it.
            return new_ends[index] - is_start * len(edits[index].replacement)
        return new_ends[index] + offset - edits[index].end

    def move_span(span: Span) -> Span:
        return Span(move_offset(span.start, True), move_offset(span.end, False))

    annotations = tuple(
        replace(
            annotation,
            aspect=annotation.aspect and move_span(annotation.aspect),
            opinions=tuple(map(move_span, annotation.opinions)),
        )
        for annotation in document.annotations
    )
    return replace(document, text="".join(pieces) + document.text[cursor:], annotations=annotations)
