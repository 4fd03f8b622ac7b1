"""The tagger's loss. Human labels and a teacher's probabilities are both valid targets."""

import tensorflow as tf

from kerassent.layers.tagging import pool_categories, score_links

type Tensors = dict[str, tf.Tensor]

# Relative to the BIO heads and word polarity. These heads have many targets for each word.
_LINK_WEIGHT = 0.5
_CATEGORY_WEIGHT = 0.3
_CLAUSE_WEIGHT = 0.2


def compute_tagger_loss(shapes: tf.Tensor, targets: Tensors, outputs: Tensors) -> tf.Tensor:
    """The weighted cross-entropy of every head, as a mean over the words of the batch."""
    mask = tf.cast(shapes > 0, tf.float32)
    convention = tf.cast(targets["convention"], tf.int32)
    loss = _sum_softmax_loss(targets["mention_tags"], outputs["mention_tags"])
    for head in ("term_tags", "opinion_tags"):
        logits = tf.gather(outputs[head], convention, axis=2, batch_dims=1)
        loss += _sum_softmax_loss(targets[head], logits)
    loss += _sum_softmax_loss(targets["polarity"], outputs["polarity"])

    link_weights = targets["link_weights"][:, :, None] * mask[:, None, :]
    loss += _LINK_WEIGHT * _sum_sigmoid_loss(targets["links"], score_links(outputs), link_weights)
    loss += _CLAUSE_WEIGHT * _sum_sigmoid_loss(
        targets["clause_starts"], outputs["clause_starts"][..., 0], targets["clause_weights"]
    )

    word_weights = targets["category_weights"][:, :, None] * targets["category_mask"][:, None, :]
    presence, polarity = pool_categories(outputs, mask)
    loss += _CATEGORY_WEIGHT * (
        _sum_sigmoid_loss(targets["categories"], outputs["categories"], word_weights)
        + _sum_sigmoid_loss(targets["category_presence"], presence, targets["category_mask"])
        + _sum_softmax_loss(targets["category_polarity"], polarity)
    )
    return loss / tf.reduce_sum(mask)


def _sum_softmax_loss(weighted_targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(weighted_targets * tf.nn.log_softmax(logits))


def _sum_sigmoid_loss(targets: tf.Tensor, logits: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(weights * (tf.nn.softplus(logits) - targets * logits))
