"""A tagger's own probabilities as its targets, overwritten where the documents correct them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kerassent.export.tagging import MAX_OUTSIDE
from kerassent.models.tagger import BEGIN, INSIDE, OUTSIDE, TaggerLabels
from kerassent.schema.documents import Document
from kerassent.training.tagger_data import (
    TAG_HEADS,
    EncodedPassages,
    TaggerTargets,
    encode_targets,
)

_SERVED = "served"  # a name for the served convention, whose own name may be empty
_MIN_STALE_PROBABILITY = 0.3


def find_span_ids(tags: np.ndarray, min_probability: float) -> np.ndarray:
    """Decode (words, 3) BIO probabilities into each word's span id from 1, or 0 outside spans."""
    is_inside = 1 - tags[:, OUTSIDE] > min_probability
    is_first = is_inside & ~(np.roll(is_inside, 1) & (tags[:, INSIDE] > tags[:, BEGIN]))
    is_first[:1] = is_inside[:1]
    return np.cumsum(is_first) * is_inside


def apply_corrections(
    targets: TaggerTargets,
    documents: Sequence[Document],
    passages: EncodedPassages,
    labels: TaggerLabels,
    weight: float,
) -> tuple[TaggerTargets, np.ndarray]:
    """Overwrite `targets`, whose arrays are modified, with what `documents` annotate or reject.

    Args:
        targets: `predict_targets` of `passages`.
        documents: One for each text of `passages`. Replayed texts have no annotations.
        weight: The loss weight of a correction, relative to an uncorrected word.

    Returns:
        The targets, and whether each passage has a correction.
    """
    has_opinions = bool(labels.conventions[0])
    labels = replace(labels, conventions=(_SERVED,))
    gold = encode_targets([_select_annotated(each) for each in documents], passages, labels)
    rejected = encode_targets([_select_rejected(each) for each in documents], passages, labels)
    word_counts = np.diff(passages.text_splits)
    annotates_opinions = [has_opinions and bool(each.scheme.convention) for each in documents]
    gold.by_word["opinion_tags"][~np.repeat(annotates_opinions, word_counts)] = 0

    is_corrected = np.zeros(passages.splits[-1], bool)
    is_marked = {
        head: np.any([each.by_word[head][:, OUTSIDE + 1 :] for each in (gold, rejected)], (0, 2))
        for head in TAG_HEADS
    }
    # `analyze` gives the union of the term heads, so a wrong term must leave both.
    is_opinionated = gold.by_word["term_tags"][:, OUTSIDE + 1 :].any(axis=1)
    is_marked["mention_tags"] = is_marked["term_tags"] = (
        is_marked["mention_tags"] | is_marked["term_tags"]
    )
    if has_opinions:  # the term head takes precedence, so the mention head can stay as it is
        marks_mentions = [d.scheme.is_exhaustive and d.scheme.terms == "all" for d in documents]
        is_skipped = is_opinionated & ~np.repeat(marks_mentions, word_counts)
        is_marked["mention_tags"] = is_marked["mention_tags"] & ~is_skipped
        gold.by_word["mention_tags"][is_skipped] = 0
    for head in TAG_HEADS:
        tags, gold_tags = targets.by_word[head], gold.by_word[head]
        span_ids = find_span_ids(tags, _MIN_STALE_PROBABILITY)
        is_stale = is_marked[head] | (np.isin(span_ids, span_ids[is_marked[head]]) & (span_ids > 0))
        is_known = gold_tags.any(axis=1)
        tags[:] = _sharpen_tags(tags.astype(np.float32), MAX_OUTSIDE[head])
        tags[is_stale] = np.eye(3)[OUTSIDE]
        tags[is_known] = gold_tags[is_known]
        tags[is_stale] *= weight
        is_corrected |= is_stale | is_known

    has_polarity = gold.by_word["polarity"].any(axis=1)
    targets.by_word["polarity"][has_polarity] = weight * gold.by_word["polarity"][has_polarity]
    has_category = gold.by_word["category_weights"] > 0
    targets.by_word["categories"][has_category] = gold.by_word["categories"][has_category]
    targets.by_word["category_weights"][has_category] = weight

    is_present, is_absent = (each.by_passage["category_presence"] > 0 for each in (gold, rejected))
    is_stated = is_present | is_absent
    targets.by_passage["category_presence"][is_stated] = is_present[is_stated]
    targets.by_passage["category_mask"][is_stated] = weight
    has_correction = np.logical_or.reduceat(is_corrected, passages.splits[:-1])
    has_correction |= is_stated.any(axis=1)
    # A category's polarity is pooled from its words, so the old one would oppose a correction.
    category_polarity = weight**2 * gold.by_passage["category_polarity"]
    targets.by_passage["category_polarity"][has_correction] = category_polarity[has_correction]
    return _overwrite_links(targets, gold), has_correction


def _sharpen_tags(tags: np.ndarray, max_outside: float) -> np.ndarray:
    """Square the odds of being in a span, relative to the decoding threshold.

    Corrections raise every term's probability. This margin keeps other decisions from flipping.
    """
    outside = tags[:, [OUTSIDE]]
    inside = np.maximum(tags.sum(axis=1, keepdims=True) - outside, 1e-6)
    sharpened = tags * inside * max_outside**2
    sharpened[:, [OUTSIDE]] = (outside * (1 - max_outside)) ** 2
    return sharpened / sharpened.sum(axis=1, keepdims=True)


def _select_annotated(document: Document) -> Document:
    return replace(document, scheme=replace(document.scheme, convention=_SERVED))


def _select_rejected(document: Document) -> Document:
    """A rejected term keeps its opinion and its category, which may belong to another term."""
    annotations = tuple(
        replace(each, opinions=(), category="") if each.aspect else each
        for each in document.rejected
    )
    scheme = replace(document.scheme, terms="all", convention=_SERVED, is_exhaustive=False)
    return replace(document, annotations=annotations, scheme=scheme)


def _overwrite_links(targets: TaggerTargets, gold: TaggerTargets) -> TaggerTargets:
    is_opinion = gold.by_word["link_weights"] > 0
    targets.by_word["link_weights"][is_opinion] = gold.by_word["link_weights"][is_opinion]
    is_kept = ~is_opinion[targets.links[:, 0]]
    links = np.concatenate([targets.links[is_kept], gold.links])
    probabilities = np.concatenate([targets.link_probabilities[is_kept], gold.link_probabilities])
    order = np.argsort(links[:, 0], kind="stable")
    return replace(targets, links=links[order], link_probabilities=probabilities[order])
