"""Running the tagger on any number of passages inside an export, in bounded memory."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from kerassent.layers.tagging import MAX_LINK_DISTANCE
from kerassent.models.tagger import AspectTagger
from kerassent.preprocessing.passages import get_tagger_inputs
from kerassent.preprocessing.preprocessor import pad_rows
from kerassent.preprocessing.tokenizer import Words

type Tensors = dict[str, tf.Tensor]

_BATCH_WORDS = 6000  # padded
_MIN_CLAUSE_LOGIT = -0.4


class TaggedWords(NamedTuple):
    """The tagger's outputs for the words of several passages, concatenated in the given order."""

    indices: tf.Tensor  # each word's index in `Words`
    passage_ids: tf.Tensor
    splits: tf.Tensor  # (passages + 1,) the position of each passage's first word
    is_boundary: tf.Tensor  # whether it starts a passage or a line, which no span crosses
    clause_ids: tf.Tensor
    logits: Tensors  # by head, for the served convention
    link_bias: tf.Tensor


type TaggerRunner = Callable[[Words, tf.Tensor, tf.Tensor], TaggedWords]


def make_tagger_runner(tagger: AspectTagger) -> TaggerRunner:
    """A function of words, and of each passage's first and stop index. It traces the model once."""
    sizes = {name: output.shape[-1] for name, output in tagger.model.output.items()}
    del sizes["link_bias"]

    @tf.function(
        input_signature=[tf.TensorSpec([None] * rank, tf.int32) for rank in (2, 1, 1, 1)],
        autograph=False,
    )
    def predict(
        pieces: tf.Tensor, shapes: tf.Tensor, firsts: tf.Tensor, stops: tf.Tensor
    ) -> tf.Tensor:
        lengths = stops - firsts
        order = tf.argsort(-lengths, stable=True)
        sorted_lengths = tf.pad(tf.gather(lengths, order), [[0, 1]], constant_values=1)

        def predict_batch(step: tf.Tensor, done: tf.Tensor, batches: tf.TensorArray) -> tuple:
            stop = done + _BATCH_WORDS // sorted_lengths[done]
            bounds = (tf.gather(each, order[done:stop]) for each in (firsts, stops))
            inputs = pad_rows({"pieces": pieces, "shapes": shapes}, *bounds)
            outputs = tagger.model(inputs, training=False)
            heads = [outputs[name] for name in sizes]
            logits = tf.concat([h[:, :, 0] if h.shape.rank == 4 else h for h in heads], axis=2)
            logits = tf.gather_nd(logits, tf.where(inputs["shapes"]))
            return step + 1, stop, batches.write(step, logits)

        width = sum(sizes.values())
        *_, batches = tf.while_loop(
            lambda step, done, _: (step == 0) | (done < tf.size(order)),
            predict_batch,
            (
                0,
                0,
                tf.TensorArray(tf.float32, 0, True, infer_shape=False, element_shape=[None, width]),
            ),
            parallel_iterations=1,
        )
        offsets = tf.cumsum(sorted_lengths, exclusive=True)
        offsets = tf.gather(offsets, tf.math.invert_permutation(order))
        return tf.gather(batches.concat(), tf.ragged.range(offsets, offsets + lengths).values)

    def run_tagger(words: Words, firsts: tf.Tensor, stops: tf.Tensor) -> TaggedWords:
        inputs = get_tagger_inputs(words)
        matrix = predict(inputs["pieces"], inputs["shapes"], firsts, stops)
        logits = dict(zip(sizes, tf.split(matrix, list(sizes.values()), axis=1), strict=True))
        passages = tf.ragged.range(firsts, stops, row_splits_dtype=tf.int32)
        indices, passage_ids = passages.values, passages.value_rowids()
        is_boundary = tf.gather(words.starts_line, indices)
        is_boundary |= indices == tf.gather(firsts, passage_ids)
        starts_clause = is_boundary | (logits["clause_starts"][:, 0] > _MIN_CLAUSE_LOGIT)
        link_bias = tagger.model.get_layer("link_bias").bias
        return TaggedWords(
            indices=indices,
            passage_ids=passage_ids,
            splits=passages.row_splits,
            is_boundary=is_boundary,
            clause_ids=tf.cumsum(tf.cast(starts_clause, tf.int32)) - 1,
            logits=logits,
            link_bias=tf.ensure_shape(link_bias, [2 * MAX_LINK_DISTANCE + 1]),
        )

    return run_tagger


def find_segment_argmax(values: tf.Tensor, segment_ids: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The index of each segment's first maximum; `tf.size(values)` for an empty segment."""
    is_maximum = values == tf.gather(
        tf.math.unsorted_segment_max(values, segment_ids, count), segment_ids
    )
    indices = tf.where(is_maximum, tf.range(tf.size(values)), tf.size(values))
    return tf.minimum(tf.math.unsorted_segment_min(indices, segment_ids, count), tf.size(values))
