"""Adversarial training (Miyato et al. 2017): word vectors are perturbed along the loss gradient."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.layers.encoder import Encoder

_REFERENCE_DIMENSION = 384


def build_adversarial_model(
    inputs: Any,
    outputs: Any,
    word_layer: keras.Layer,
    epsilon: float,
    loss_model: keras.Model | None = None,
) -> keras.Model:
    """Build a model whose training step adds a pass over perturbed word vectors.

    Args:
        inputs: The functional model's inputs.
        outputs: The outputs that the loss applies to.
        word_layer: The `StaticVectors` or `Encoder` layer between them.
        epsilon: The perturbation norm, relative to the norm of the word vectors.
        loss_model: A model whose `compute_loss` replaces the compiled loss.

    Returns:
        A model that shares the original's weights. Inference is unchanged.
    """
    if isinstance(word_layer, Encoder):
        mean_norm = float(
            np.linalg.norm(word_layer.token_embedding.embeddings.numpy(), axis=1).mean()
        )
        return AdversarialEncoderModel(inputs, outputs, word_layer, epsilon * mean_norm, loss_model)
    # The norm of a static vector grows with the square root of its dimension.
    scale = (word_layer.size / _REFERENCE_DIMENSION) ** 0.5
    return AdversarialVectorModel(inputs, outputs, word_layer, epsilon * scale, loss_model)


class AdversarialModel(keras.Model):
    def __init__(
        self,
        inputs: Any,
        outputs: Any,
        word_layer: keras.Layer,
        epsilon: float,
        loss_model: keras.Model | None,
    ) -> None:
        super().__init__(inputs, outputs)
        self.word_layer, self.epsilon, self.loss_model = word_layer, epsilon, loss_model
        self.head = keras.Model([inputs, *word_layer.output], outputs)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tf.Tensor:
        if self.loss_model is not None:
            return self.loss_model.compute_loss(x, y, y_pred, sample_weight, training)
        return super().compute_loss(x, y, y_pred, sample_weight, training)

    def run_head(self, batch: tuple, *word_outputs: tf.Tensor) -> tuple[Any, tf.Tensor]:
        """Return the predictions and the loss, given the outputs of the word layer."""
        inputs, targets, sample_weight = batch
        predictions = self.head([inputs, *word_outputs], training=True)
        return predictions, self.compute_loss(inputs, targets, predictions, sample_weight)

    def train_step(self, data: Any) -> dict[str, Any]:
        inputs, targets, sample_weight = batch = keras.utils.unpack_x_y_sample_weight(data)
        predictions, loss, gradients = self.compute_gradients(batch)
        self.optimizer.apply(gradients, self.trainable_weights)
        self._loss_tracker.update_state(loss)
        return self.compute_metrics(inputs, targets, predictions, sample_weight)


class AdversarialVectorModel(AdversarialModel):
    """Trains on the perturbed pass only, so the clean pass needs no weight gradients."""

    def compute_gradients(self, batch: tuple) -> tuple[Any, tf.Tensor, list]:
        vectors, *other_outputs = self.word_layer(batch[0])
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(vectors)
            predictions, loss = self.run_head(batch, vectors, *other_outputs)
        gradient = tf.convert_to_tensor(tape.gradient(loss, vectors))
        # Words with the largest gradients move by almost `epsilon`, the others proportionally.
        norms = tf.norm(gradient, axis=1, keepdims=True)
        perturbation = self.epsilon * tf.math.divide_no_nan(gradient, norms + tf.reduce_mean(norms))
        with tf.GradientTape() as tape:
            vectors, *other_outputs = self.word_layer(batch[0])
            _, adversarial_loss = self.run_head(batch, vectors + perturbation, *other_outputs)
        return predictions, loss, tape.gradient(adversarial_loss, self.trainable_weights)


class AdversarialEncoderModel(AdversarialModel):
    """Perturbs the embedding matrix by a total norm of `epsilon`, and trains on both passes."""

    def compute_gradients(self, batch: tuple) -> tuple[Any, tf.Tensor, list]:
        embeddings = self.word_layer.token_embedding.embeddings.value
        with tf.GradientTape() as tape:
            tape.watch(embeddings)
            predictions, loss = self.run_head(batch, *self.word_layer(batch[0], training=True))
        token_gradient, clean_gradients = tape.gradient(loss, (embeddings, self.trainable_weights))
        token_ids, indices = tf.unique(token_gradient.indices)
        gradient = tf.math.unsorted_segment_sum(token_gradient.values, indices, tf.size(token_ids))
        direction = tf.math.divide_no_nan(gradient, tf.norm(gradient))
        perturbation = tf.gather(self.epsilon * direction, indices)
        with tf.GradientTape() as tape:
            word_outputs = self.word_layer(batch[0], training=True, perturbation=perturbation)
            _, adversarial_loss = self.run_head(batch, *word_outputs)
        adversarial_gradients = tape.gradient(adversarial_loss, self.trainable_weights)
        pairs = zip(clean_gradients, adversarial_gradients, strict=True)
        return predictions, loss, [tf.add(*pair) for pair in pairs]
