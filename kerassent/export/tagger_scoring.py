"""The graph that answers a given term or category with the tagger."""

from typing import NamedTuple

import tensorflow as tf

from kerassent.export.tagger_runner import TaggedWords, TaggerRunner, Tensors, find_segment_argmax
from kerassent.layers.tagging import compute_link_logits
from kerassent.models.tagger import OUTSIDE
from kerassent.preprocessing.passages import split_passages
from kerassent.preprocessing.preprocessor import ResolvedAspects, pad_rows

_TERM_ATTENTION = 0.1  # so that a term without an opinion has its own clause as evidence


class TaggedRows(NamedTuple):
    tagged: TaggedWords
    anchors: tf.Tensor  # (rows,) the position in `tagged` of the term, or of the category's peak
    presence: tf.Tensor  # (rows,) the probability that the text mentions the category


def tag_rows(
    run_tagger: TaggerRunner, aspects: ResolvedAspects, category_ids: tf.Tensor, mask: tf.Tensor
) -> TaggedRows:
    """Tag each term's passage, and each category's whole text, for the rows in `mask`."""
    words, is_term = aspects.words, aspects.word_counts > 0
    firsts = tf.where(is_term, aspects.first_words, tf.gather(words.splits, aspects.text_ids))
    stops = tf.where(is_term, firsts + 1, tf.gather(words.splits, aspects.text_ids + 1))
    candidates = tf.ragged.range(firsts, tf.where(mask, stops, firsts), row_splits_dtype=tf.int32)
    passages = split_passages(words)
    selected = tf.sort(tf.unique(tf.gather(passages.passage_ids, candidates.values)).y)
    tagged = run_tagger(words, *(tf.gather(passages.splits, selected + step) for step in (0, 1)))

    positions, row_ids = (
        tf.searchsorted(tagged.indices, candidates.values),
        candidates.value_rowids(),
    )
    cells = tf.stack([positions, tf.gather(category_ids, row_ids)], axis=1)
    logits = tf.gather_nd(tagged.logits["categories"], cells)
    peaks = find_segment_argmax(logits, row_ids, tf.size(mask))
    return TaggedRows(
        tagged,
        tf.gather(tf.concat([positions, [tf.size(tagged.indices)]], axis=0), peaks),
        tf.gather(tf.pad(tf.sigmoid(logits), [[0, 1]]), peaks),
    )


def score_rows(
    rows: TaggedRows, aspects: ResolvedAspects, category_ids: tf.Tensor, mask: tf.Tensor
) -> tuple[Tensors, Tensors]:
    """The word grids and outputs that a classifier would give, over each anchor's passage.

    A term's attention is on the opinion words that link to it, and a category's is on the words
    that show it. Rows outside `mask` have no words.
    """
    tagged, row_count = rows.tagged, tf.size(mask)
    passage_ids = tf.gather(tf.pad(tagged.passage_ids, [[0, 1]]), rows.anchors)
    splits = tf.pad(tagged.splits, [[0, 1]])
    firsts = tf.gather(splits, passage_ids)
    stops = tf.where(mask, tf.gather(splits, passage_ids + 1), firsts)
    windows = tf.ragged.range(firsts, stops, row_splits_dtype=tf.int32)
    positions, row_ids = windows.values, windows.value_rowids()

    def gather_head(name: str) -> tf.Tensor:
        return tf.gather(tagged.logits[name], positions)

    def repeat_by_word(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, row_ids)

    def sum_by_row(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, row_ids, row_count)

    offsets, counts = positions - repeat_by_word(rows.anchors), repeat_by_word(aspects.word_counts)
    term_weights = tf.cast((offsets >= 0) & (offsets < counts), tf.float32)
    cells = tf.stack([positions, repeat_by_word(category_ids)], axis=1)
    category_logits = tf.gather_nd(tagged.logits["categories"], cells)
    weights = tf.where(counts > 0, term_weights, tf.exp(tf.minimum(category_logits, 50.0)))
    weights = tf.math.divide_no_nan(weights, repeat_by_word(sum_by_row(weights)))[:, None]

    keys = repeat_by_word(sum_by_row(weights * gather_head("link_keys")))
    products = tf.reduce_sum(gather_head("link_queries") * keys, axis=1)
    links = tf.sigmoid(compute_link_logits(products, (counts - 1) // 2 - offsets, tagged.link_bias))
    is_opinion = 1 - tf.nn.softmax(gather_head("opinion_tags"))[:, OUTSIDE]
    attention = tf.where(counts > 0, links * is_opinion, 0.0) + _TERM_ATTENTION * weights[:, 0]
    indices = tf.gather(tagged.indices, positions)
    first_clauses = tf.gather(tagged.clause_ids, repeat_by_word(firsts))
    by_word = {
        "clauses": tf.gather(tagged.clause_ids, positions) - first_clauses + 1,
        "starts": tf.gather(aspects.words.starts, indices),
        "ends": tf.gather(aspects.words.ends, indices),
        "word_attention": attention,
    }
    grids = pad_rows(by_word, windows.row_splits[:-1], windows.row_splits[1:])
    logits = sum_by_row(weights * gather_head("polarity"))
    return grids, {"logits": logits, "word_attention": grids.pop("word_attention")}
