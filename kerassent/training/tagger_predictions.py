"""A tagger's probabilities in the form of targets, for distillation and calibration."""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from kerassent.layers.tagging import pool_categories, score_links
from kerassent.models.tagger import OUTSIDE, AspectTagger
from kerassent.training.tagger_data import (
    TAG_HEADS,
    EncodedPassages,
    TaggerTargets,
    assemble_inputs,
    get_word_grid,
    plan_batches,
)

_BATCH_WORDS = 2000
_MIN_WEIGHT = 0.05  # of words outside every span, since `predict` may be asked about any word
_MIN_OPINION_PROBABILITY = 0.1
_MIN_LINK_PROBABILITY = 0.02


def predict_targets(teacher: AspectTagger, passages: EncodedPassages) -> TaggerTargets:
    """The teacher's probabilities for every head of its served convention."""
    labels = replace(teacher.labels, conventions=teacher.labels.conventions[:1])
    by_word, by_passage = TaggerTargets.allocate(passages, labels)
    by_passage["category_mask"][:] = by_word["clause_weights"][:] = 1
    signature = {
        name: tf.TensorSpec(each.shape, each.dtype) for name, each in teacher.model.input.items()
    }
    predict = tf.function(
        lambda inputs: _to_probabilities(teacher.model(inputs), inputs["shapes"]),
        input_signature=[signature],
        autograph=False,
    )
    links, link_probabilities = [], []
    for rows in plan_batches(passages, _BATCH_WORDS):
        grid, mask = get_word_grid(passages, rows)
        batch = tf.nest.map_structure(np.asarray, predict(assemble_inputs(passages, rows)))
        for name in by_word.keys() & batch.keys():
            by_word[name][grid[mask]] = batch[name][mask]
        for name in by_passage.keys() & batch.keys():
            by_passage[name][rows] = batch[name]
        is_pair = ((batch["link_weights"] > 0) & mask)[:, :, None] & mask[:, None, :]
        row, opinion, term = np.nonzero(is_pair & (batch["links"] > _MIN_LINK_PROBABILITY))
        links.append(np.stack([grid[row, opinion], grid[row, term]], axis=1))
        link_probabilities.append(batch["links"][row, opinion, term].astype(np.float16))
    pairs = np.concatenate(links)
    order = np.argsort(pairs[:, 0], kind="stable")
    return TaggerTargets(
        by_word, by_passage, pairs[order], np.concatenate(link_probabilities)[order]
    )


def _to_probabilities(outputs: dict[str, tf.Tensor], shapes: tf.Tensor) -> dict[str, tf.Tensor]:
    mentions = tf.nn.softmax(outputs["mention_tags"])
    terms, opinions = (tf.nn.softmax(outputs[head][:, :, 0]) for head in TAG_HEADS[1:])
    is_term = 1 - tf.minimum(mentions[..., OUTSIDE], terms[..., OUTSIDE])
    is_opinion = 1 - opinions[..., OUTSIDE]
    weights = tf.maximum(tf.maximum(is_term, is_opinion / 2), _MIN_WEIGHT)
    presence, polarity = pool_categories(outputs, tf.cast(shapes > 0, tf.float32))
    presence = tf.sigmoid(presence)
    return {
        "mention_tags": mentions,
        "term_tags": terms,
        "opinion_tags": opinions,
        "polarity": tf.nn.softmax(outputs["polarity"]) * weights[..., None],
        "categories": tf.sigmoid(outputs["categories"]),
        "category_weights": weights,
        "clause_starts": tf.sigmoid(outputs["clause_starts"][..., 0]),
        "link_weights": tf.where(is_opinion > _MIN_OPINION_PROBABILITY, is_opinion, 0.0),
        "links": tf.sigmoid(score_links(outputs)),
        "category_presence": presence,
        "category_polarity": tf.nn.softmax(polarity) * presence[..., None],
    }
