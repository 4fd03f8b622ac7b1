"""The graph behind the `analyze` signature: the tagger's outputs decoded into aspects."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from kerassent.export.tagger_runner import TaggedWords, TaggerRunner, Tensors, find_segment_argmax
from kerassent.layers.tagging import compute_link_logits
from kerassent.models.tagger import BEGIN, INSIDE, OUTSIDE, AspectTagger
from kerassent.preprocessing.passages import slice_texts, split_passages
from kerassent.preprocessing.tokenizer import Words
from kerassent.schema.examples import NO_OFFSET

# Chosen on validation data. A word is in a span if P(OUTSIDE) is below its head's threshold.
MAX_OUTSIDE = {"mention_tags": 0.55, "term_tags": 0.55, "opinion_tags": 0.45}
_MIN_LINK = 0.3
_MIN_LINK_RATIO = 0.7  # to the opinion's likeliest link
_MIN_CATEGORY = 0.5
_MIN_IMPLICIT_CATEGORY = 0.7


class Spans(NamedTuple):
    ids: tf.Tensor  # (words,) each word's span, or -1
    firsts: tf.Tensor
    lasts: tf.Tensor

    def average(self, values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_mean(values, self.ids, tf.size(self.firsts))


class Links(NamedTuple):
    opinion_ids: tf.Tensor
    aspect_ids: tf.Tensor
    probabilities: tf.Tensor


def analyze_words(
    tagger: AspectTagger, run_tagger: TaggerRunner, text: tf.Tensor, words: Words, terms: tf.Tensor
) -> Tensors:
    """Each text's aspects and opinions, in reading order, as padded (texts, ...) grids.

    Args:
        terms: For each text, `"all"` or `"opinionated"` to use that term head alone, or an empty
            string for the union of both.
    """
    passages = split_passages(words)
    tagged = run_tagger(words, passages.splits[:-1], passages.splits[1:])
    logits = tagged.logits
    term_heads = tf.gather(terms, words.row_ids)
    term_spans, is_mention = _decode_terms(tagged, words, term_heads)
    opinion_spans = _decode_opinions(tagged, words)
    links = _link_opinions(tagged, opinion_spans, term_spans)
    if tagger.labels.conventions[0] and "neutral" in tagger.labels.polarities:
        # A bare mention is neutral. One with another polarity has usually borrowed a neighbour's.
        polarities = tf.argmax(term_spans.average(logits["polarity"]), axis=1)
        is_neutral = polarities == tagger.labels.polarities.index("neutral")
        is_optional = tf.gather(is_mention & (term_heads == ""), term_spans.firsts)
        is_linked = tf.math.bincount(links.aspect_ids, minlength=tf.size(is_neutral)) > 0
        term_spans, links = _select_terms(term_spans, links, is_linked | is_neutral | ~is_optional)

    # An aspect is a term, or else an implicit one, which is anchored at its opinion.
    term_count, opinion_ids = tf.size(term_spans.firsts), tf.range(tf.size(opinion_spans.firsts))
    link_counts = tf.math.bincount(links.opinion_ids, minlength=tf.size(opinion_ids))
    unlinked = opinion_ids[link_counts == 0]
    implicit_links = (
        unlinked,
        term_count + tf.range(tf.size(unlinked)),
        tf.ones(tf.shape(unlinked)),
    )
    links = Links(*(tf.concat(pair, axis=0) for pair in zip(links, implicit_links, strict=True)))
    by_term, by_opinion = (_summarize_spans(logits, each) for each in (term_spans, opinion_spans))
    implicit = {name: tf.gather(values, unlinked) for name, values in by_opinion.items()}
    if not tagger.labels.conventions[0]:
        implicit = _detect_implicit_categories(tagged, by_term)
    aspects = {name: tf.concat([by_term[name], implicit[name]], axis=0) for name in by_term}
    aspect_count = tf.size(aspects["first"])
    is_term = tf.range(aspect_count) < term_count
    probabilities = tf.nn.softmax(aspects["polarity"])
    label_ids = tf.argmax(probabilities, axis=1, output_type=tf.int32)

    # The evidence is the clause of the opinion that best supports the label, or the aspect's own.
    support = links.probabilities * tf.gather_nd(
        tf.nn.softmax(by_opinion["polarity"]),
        tf.stack([links.opinion_ids, tf.gather(label_ids, links.aspect_ids)], axis=1),
    )
    best_links = find_segment_argmax(support, links.aspect_ids, aspect_count)
    clause_words = tf.range(tf.size(tagged.clause_ids))
    row_ids = tf.gather(words.row_ids, aspects["first"])
    evidence_bounds = []
    for bound, reduce, offsets in (
        ("first", tf.math.segment_min, words.starts),
        ("last", tf.math.segment_max, words.ends),
    ):
        linked = tf.pad(tf.gather(by_opinion[bound], links.opinion_ids), [[0, 1]])
        anchors = tf.where(
            best_links < tf.size(support), tf.gather(linked, best_links), aspects[bound]
        )
        clause_bounds = reduce(clause_words, tagged.clause_ids)
        anchors = tf.gather(clause_bounds, tf.gather(tagged.clause_ids, anchors))
        evidence_bounds.append(tf.gather(offsets, anchors))

    starts, ends = tf.gather(words.starts, aspects["first"]), tf.gather(words.ends, aspects["last"])
    opinion_firsts, opinion_lasts = (
        tf.gather(by_opinion[bound], links.opinion_ids) for bound in ("first", "last")
    )
    opinion_row_ids = tf.gather(words.row_ids, opinion_firsts)
    opinion_starts = tf.gather(words.starts, opinion_firsts)
    opinion_ends = tf.gather(words.ends, opinion_lasts)
    term_texts, evidence, opinion_texts = tf.split(
        slice_texts(
            text,
            tf.concat([row_ids, row_ids, opinion_row_ids], axis=0),
            tf.concat([starts, evidence_bounds[0], opinion_starts], axis=0),
            tf.concat([ends, evidence_bounds[1], opinion_ends], axis=0),
        ),
        [aspect_count, aspect_count, tf.size(opinion_starts)],
    )
    aspect_grids, counts, columns = _pad_by_text(
        {
            "aspect": tf.where(is_term, term_texts, ""),
            "start": tf.where(is_term, starts, NO_OFFSET),
            "end": tf.where(is_term, ends, NO_OFFSET),
            "category": _name_categories(tagger, aspects["categories"]),
            "polarity": tf.gather(list(tagger.labels.polarities), label_ids),
            "confidence": tf.reduce_max(probabilities, axis=1),
            "evidence": evidence,
        },
        aspects["first"],
        row_ids,
        tf.size(text),
    )
    opinion_grids, *_ = _pad_by_text(
        {
            "opinion": opinion_texts,
            "opinion_start": opinion_starts,
            "opinion_end": opinion_ends,
            "opinion_aspect": tf.gather(columns, links.aspect_ids),
        },
        opinion_firsts,
        opinion_row_ids,
        tf.size(text),
    )
    return aspect_grids | opinion_grids | {"count": counts}


def _decode_tags(tagged: TaggedWords, head: str) -> tuple[tf.Tensor, tf.Tensor]:
    """Whether each word is in a span of `head`, and whether it starts one."""
    tags = tf.nn.softmax(tagged.logits[head])
    is_inside = tags[:, OUTSIDE] < MAX_OUTSIDE[head]
    is_first = tagged.is_boundary | ~tf.roll(is_inside, 1, 0) | (tags[:, BEGIN] > tags[:, INSIDE])
    return is_inside, is_inside & is_first


def _make_spans(is_inside: tf.Tensor, is_first: tf.Tensor) -> Spans:
    indices = tf.range(tf.size(is_inside))
    ids = tf.where(is_inside, tf.cumsum(tf.cast(is_first, tf.int32)) - 1, -1)
    firsts = indices[is_first]
    return Spans(ids, firsts, tf.math.unsorted_segment_max(indices, ids, tf.size(firsts)))


def _mask_spans_with(spans: Spans, mask: tf.Tensor) -> tf.Tensor:
    """Whether each word is in a span that has a word of `mask`."""
    shares = tf.pad(spans.average(tf.cast(mask, tf.float32)), [[1, 0]])
    return tf.gather(shares, spans.ids + 1) > 0


def _decode_opinions(tagged: TaggedWords, words: Words) -> Spans:
    """The opinion spans, each with the whole of any negative contraction that it overlaps."""
    is_inside, is_first = _decode_tags(tagged, "opinion_tags")
    is_apostrophe = (words.forms == "'") & tf.roll(words.forms == "t", -1, 0)
    is_suffix = (is_apostrophe | tf.roll(is_apostrophe, 1, 0)) & ~tagged.is_boundary
    is_inside = _mask_spans_with(_make_spans(tf.ones_like(is_suffix), ~is_suffix), is_inside)
    is_first = is_first | ~tf.roll(is_inside, 1, 0) | tagged.is_boundary
    return _make_spans(is_inside, is_inside & is_first & ~is_suffix)


def _decode_terms(tagged: TaggedWords, words: Words, terms: tf.Tensor) -> tuple[Spans, tf.Tensor]:
    """The terms of both heads, and which words are in a mention that no other term overlaps."""
    is_term, starts_term = _decode_tags(tagged, "term_tags")
    is_mention, starts_mention = _decode_tags(tagged, "mention_tags")
    is_term &= terms != "all"
    is_mention &= (terms != "opinionated") & ~_mask_spans_with(
        _make_spans(is_mention, starts_mention), is_term
    )
    is_inside = is_term | is_mention
    is_first = (is_term & starts_term) | (is_mention & starts_mention)
    # A number or a sign alone names nothing.
    indices = tf.where(is_inside)
    has_letter = tf.strings.regex_full_match(tf.gather_nd(words.forms, indices), r"(?s).*\pL.*")
    has_letter = tf.scatter_nd(indices, has_letter, tf.shape(is_inside, tf.int64))
    is_inside = _mask_spans_with(_make_spans(is_inside, is_first), has_letter)
    return _make_spans(is_inside, is_first & is_inside), is_mention


def _select_terms(terms: Spans, links: Links, mask: tf.Tensor) -> tuple[Spans, Links]:
    """Renumber the terms in `mask`, which must include every linked one."""
    new_ids = tf.where(mask, tf.cumsum(tf.cast(mask, tf.int32)) - 1, -1)
    ids = tf.gather(tf.concat([[-1], new_ids], axis=0), terms.ids + 1)
    links = links._replace(aspect_ids=tf.gather(new_ids, links.aspect_ids))
    return Spans(ids, terms.firsts[mask], terms.lasts[mask]), links


def _link_opinions(tagged: TaggedWords, opinions: Spans, terms: Spans) -> Links:
    """The likely pairs of an opinion and a term of the same passage."""
    term_passages, opinion_passages = (
        tf.gather(tagged.passage_ids, spans.firsts) for spans in (terms, opinions)
    )
    bounds = (tf.searchsorted(term_passages, opinion_passages, side) for side in ("left", "right"))
    pairs = tf.ragged.range(*bounds, row_splits_dtype=tf.int32)
    opinion_ids, term_ids = pairs.value_rowids(), pairs.values
    queries = tf.gather(opinions.average(tagged.logits["link_queries"]), opinion_ids)
    keys = tf.gather(terms.average(tagged.logits["link_keys"]), term_ids)
    distances = tf.gather(terms.firsts + terms.lasts, term_ids)
    distances -= tf.gather(opinions.firsts + opinions.lasts, opinion_ids)
    products = tf.reduce_sum(queries * keys, axis=1)
    probabilities = tf.sigmoid(compute_link_logits(products, distances // 2, tagged.link_bias))
    best = tf.gather(tf.math.segment_max(probabilities, opinion_ids), opinion_ids)
    is_linked = probabilities > tf.maximum(_MIN_LINK, _MIN_LINK_RATIO * best)
    return Links(opinion_ids[is_linked], term_ids[is_linked], probabilities[is_linked])


def _summarize_spans(logits: Tensors, spans: Spans) -> Tensors:
    averages = {name: spans.average(logits[name]) for name in ("polarity", "categories")}
    return averages | {"first": spans.firsts, "last": spans.lasts}


def _detect_implicit_categories(tagged: TaggedWords, by_term: Tensors) -> Tensors:
    """Without opinion spans, an implicit aspect is a category that no term in its passage has."""
    logits, passage_count = tagged.logits["categories"], tf.size(tagged.splits) - 1
    presence = tf.math.unsorted_segment_max(logits, tagged.passage_ids, passage_count)
    term_passages = tf.gather(tagged.passage_ids, by_term["first"])
    named = tf.math.unsorted_segment_max(by_term["categories"], term_passages, passage_count)
    is_implicit = (tf.sigmoid(presence) > _MIN_IMPLICIT_CATEGORY) & (named < 0)
    is_peak = logits == tf.gather(presence, tagged.passage_ids)
    peaks = tf.where(is_peak, tf.range(tf.shape(logits)[0])[:, None], -1)
    peaks = tf.math.unsorted_segment_max(peaks, tagged.passage_ids, passage_count)
    cells = tf.where(is_implicit)
    anchors = tf.gather_nd(peaks, cells)
    return {
        "first": anchors,
        "last": anchors,
        "polarity": tf.gather(tagged.logits["polarity"], anchors),
        "categories": tf.one_hot(cells[:, 1], logits.shape[1], 10.0, -10.0),
    }


def _name_categories(tagger: AspectTagger, logits: tf.Tensor) -> tf.Tensor:
    """The likeliest reported category, or an empty string if none is likely."""
    is_reported = np.isin(tagger.labels.categories, tagger.reported_categories)
    probabilities = tf.where(is_reported, tf.sigmoid(logits), 0.0)
    names = tf.gather(list(tagger.labels.categories), tf.argmax(probabilities, axis=1))
    return tf.where(tf.reduce_max(probabilities, axis=1) > _MIN_CATEGORY, names, "")


def _pad_by_text(
    fields: Tensors, first_words: tf.Tensor, row_ids: tf.Tensor, text_count: tf.Tensor
) -> tuple[Tensors, tf.Tensor, tf.Tensor]:
    """Padded grids in the order of `first_words`, each text's count, and each entry's column."""
    order = tf.argsort(first_words, stable=True)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(row_ids), row_ids, text_count)
    offsets = tf.cumsum(counts, exclusive=True)
    steps = tf.range(tf.maximum(tf.reduce_max(counts), 1))
    cells = tf.where(steps < counts[:, None], offsets[:, None] + steps, tf.size(order))
    cells = tf.gather(tf.concat([order, [tf.size(order)]], axis=0), cells)
    padding = {tf.string: "", tf.int32: NO_OFFSET, tf.float32: 0.0}
    grids = {
        name: tf.gather(tf.concat([values, [padding[values.dtype]]], axis=0), cells)
        for name, values in fields.items()
    }
    return grids, counts, tf.math.invert_permutation(order) - tf.gather(offsets, row_ids)
