"""Splitting by text, and removal of held-out text from training data."""

import logging
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import compress

from kerassent.schema.documents import Document
from kerassent.schema.examples import Example, make_sentence_key

VALIDATION_FRACTION = 0.1
_MIN_SUBSTRING_LENGTH = 20  # A shorter sentence occurs inside unrelated texts by chance.
_SCAN_STRIDE = 6
_NGRAM_LENGTH = _MIN_SUBSTRING_LENGTH - _SCAN_STRIDE + 1
# Tokenizers and scrapers write some punctuation with letters: `-LRB-`, `&amp;`, `& # 39 ;`.
_ESCAPED_PUNCTUATION = re.compile(r"-[lr][rsc]b-|& ?(?:amp|quot|apos|lt|gt|# ?\d+) ?;")
_NON_ALPHANUMERIC = re.compile(r"[\W_]+")

logger = logging.getLogger(__name__)


def _split_rows[T: (Example, Document)](
    rows: list[T], is_labeled: Iterable[bool]
) -> tuple[list[T], list[T]]:
    keys = (make_sentence_key(row.text) for row in rows)
    ranks = [(zlib.crc32(key.encode()), key) for key in keys]
    labeled_ranks = sorted(set(compress(ranks, is_labeled)))
    validation_count = max(1, round(VALIDATION_FRACTION * len(labeled_ranks)))
    threshold = max(labeled_ranks[:validation_count], default=(0, ""))
    return (
        [row for row, rank in zip(rows, ranks, strict=True) if rank > threshold],
        [row for row, rank in zip(rows, ranks, strict=True) if rank <= threshold],
    )


def split_by_text(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Return training and validation rows, holding out a tenth of the labelled texts.

    The split depends on a hash of each text, not on a seed or on the order of `examples`.
    """
    return _split_rows(examples, (bool(example.label) for example in examples))


def split_documents(documents: list[Document]) -> tuple[list[Document], list[Document]]:
    """Return training and validation documents, split as by `split_by_text`."""
    return _split_rows(documents, (any(a.polarity for a in d.annotations) for d in documents))


def remove_shared_texts(held_out: list[Example], examples: list[Example]) -> list[Example]:
    """Return the `examples` whose text is not in `held_out`."""
    keys = {make_sentence_key(example.text) for example in held_out}
    kept = [example for example in examples if make_sentence_key(example.text) not in keys]
    if removed_count := len(examples) - len(kept):
        logger.info("Left out %d rows whose text is in the validation or test data.", removed_count)
    return kept


def _find_substrings(patterns: Iterable[str], texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield `(pattern, text)` for each occurrence of a pattern of the minimum length or more.

    Each pattern is indexed by its first `_SCAN_STRIDE` n-grams, so a text is probed only at
    multiples of `_SCAN_STRIDE`.
    """
    index: dict[str, list[tuple[str, int]]] = {}
    for pattern in patterns:
        if len(pattern) >= _MIN_SUBSTRING_LENGTH:
            for offset in range(_SCAN_STRIDE):
                ngram = pattern[offset : offset + _NGRAM_LENGTH]
                index.setdefault(ngram, []).append((pattern, offset))
    for text in texts:
        for position in range(0, len(text) - _NGRAM_LENGTH + 1, _SCAN_STRIDE):
            for pattern, offset in index.get(text[position : position + _NGRAM_LENGTH], ()):
                if offset <= position and text.startswith(pattern, position - offset):
                    yield pattern, text


def _find_superstrings(keys: Collection[str], held_out_keys: set[str]) -> set[str]:
    """Return `held_out_keys` and the `keys` that contain one."""
    return held_out_keys | {key for _, key in _find_substrings(held_out_keys, set(keys))}


def mask_unseen_examples(rows: list[Example], held_out: list[Example]) -> list[bool]:
    """Return for each row whether its text neither equals nor contains a held-out text."""
    keys = [make_sentence_key(row.text) for row in rows]
    seen = _find_superstrings(keys, {make_sentence_key(example.text) for example in held_out})
    return [key not in seen for key in keys]


def remove_overlapping_examples(rows: list[Example], held_out: list[Example]) -> list[Example]:
    """Return the `rows` whose text neither equals nor contains a held-out text."""
    return list(compress(rows, mask_unseen_examples(rows, held_out)))


def _make_overlap_key(text: str) -> str:
    return _NON_ALPHANUMERIC.sub("", _ESCAPED_PUNCTUATION.sub("", text.casefold())) or text


def mask_unseen_texts(texts: Iterable[str], held_out: Iterable[str]) -> list[bool]:
    """Return for each text whether `remove_overlapping_documents` would keep it."""
    keys = list(map(_make_overlap_key, texts))
    held_out_keys = set(map(_make_overlap_key, held_out))
    seen = _find_superstrings(keys, held_out_keys)
    seen |= {key for key, _ in _find_substrings(set(keys) - seen, held_out_keys)}
    return [key not in seen for key in keys]


def remove_overlapping_documents(
    documents: Sequence[Document], held_out: Iterable[Document]
) -> list[Document]:
    """Remove the documents that equal, contain or are contained in a held-out text.

    Texts are compared by their letters and digits alone, ignoring case. The contained text must
    have at least 20 of them.

    Args:
        documents: The candidate training documents.
        held_out: The validation and test documents.

    Returns:
        The remaining documents, in order.

    Example:
        >>> remove_overlapping_documents([Document("It was n't .")], [Document("It wasn't.")])
        []
    """
    mask = mask_unseen_texts((d.text for d in documents), (d.text for d in held_out))
    return list(compress(documents, mask))
