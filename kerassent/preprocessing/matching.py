"""The one term matcher: occurrences of given terms in a text, compared by term key."""

from collections.abc import Iterable
from itertools import pairwise

import regex

from kerassent.errors import KerassentError
from kerassent.text.normalization import make_term_key

MAX_TERM_TOKENS = 64

# A token is one character of a script written without spaces, one symbol or emoji, or a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TOKEN = regex.compile(rf"(?V1)(?=[{_UNSPACED}\p{{S}}])\X|[\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]+")
# The characters that may separate two tokens of one term. A clause boundary may not.
_SEPARATOR = regex.compile(r"[^\S\r\n]*|[-‐‑–_/.'’]| ?[-&] ?|['’] ")


class TermMatcher:
    """Finds whole-word occurrences of terms, ignoring case, accents, plurals and hyphens.

    Args:
        terms: The terms to search for.

    Example:
        >>> TermMatcher(["wifi", "toe"]).find_spans("Easy to join the Wi-Fi.")
        [(17, 22)]
    """

    def __init__(self, terms: Iterable[str]) -> None:
        self._keys: set[str] = set()
        self._key_prefixes: set[str] = set()
        self._separators: set[str] = set()
        for term in terms:
            tokens = list(_TOKEN.finditer(term))
            if not 0 < len(tokens) <= MAX_TERM_TOKENS:
                raise KerassentError(
                    f"The term {term!r:.80} in `aspects` has {len(tokens)} words; "
                    f"expected 1 to {MAX_TERM_TOKENS}."
                )
            keys = [make_term_key(term[tokens[0].start() : token.end()]) for token in tokens]
            self._keys.add(keys[-1])
            self._key_prefixes.update(keys, (keys[-1][:end] for end in range(1, len(keys[-1]))))
            self._separators.update(term[a.end() : b.start()] for a, b in pairwise(tokens))

    def find_spans(self, text: str) -> list[tuple[int, int]]:
        """Return the start and end of each occurrence in `text`, in order and without overlaps.

        Of two terms that start at one word, the longer one is returned.
        """
        tokens = [token.span() for token in _TOKEN.finditer(text)]
        spans: list[tuple[int, int]] = []
        for index, (start, end) in enumerate(tokens):
            if make_term_key(text[start:end]) not in self._key_prefixes:
                continue
            if spans and start < spans[-1][1]:
                continue
            if match_end := self._find_match_end(text, tokens[index : index + MAX_TERM_TOKENS]):
                spans.append((start, match_end))
        return spans

    def _find_match_end(self, text: str, tokens: list[tuple[int, int]]) -> int | None:
        """Return the end of the longest term that starts at `tokens[0]`."""
        match_key = match_end = None
        previous_end = term_start = tokens[0][0]
        for start, end in tokens:
            separator = text[previous_end:start]
            if separator not in self._separators and not _SEPARATOR.fullmatch(separator):
                break
            key = make_term_key(text[term_start:end])
            if key not in self._key_prefixes:
                break
            if key in self._keys and key != match_key:  # a possessive suffix keeps the key
                match_key, match_end = key, end
            previous_end = end
        return match_end
