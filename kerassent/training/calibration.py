"""Logit adjustment and temperature scaling, folded into a model's output layer."""

import keras
import numpy as np
from scipy.special import log_softmax

# Bounded, because the optimum is infinite on a validation set with no errors.
_INVERSE_TEMPERATURES = np.geomspace(0.25, 2.5, 101)


def calibrate_logits(
    layer: keras.layers.Dense,
    logits: np.ndarray,
    targets: np.ndarray,
    class_priors: np.ndarray,
    balance: float,
) -> np.ndarray:
    """Adjust the logits for class priors, then fit a temperature, by updating `layer` in place.

    Args:
        layer: The dense layer that produced `logits`.
        logits: Validation logits, of shape (examples, classes).
        targets: One-hot validation targets, of the same shape.
        class_priors: Each class's fraction of the training data.
        balance: The fraction of the log prior to subtract, from 0 to 1.

    Returns:
        The calibrated log probabilities of the validation examples.
    """
    adjustment = -balance * np.log(np.maximum(class_priors, 1e-3))
    candidates = log_softmax(_INVERSE_TEMPERATURES[:, None, None] * (logits + adjustment), axis=2)
    best_index = (candidates * targets).sum(axis=(1, 2)).argmax()
    layer.kernel.assign(layer.kernel * _INVERSE_TEMPERATURES[best_index])
    layer.bias.assign((layer.bias.numpy() + adjustment) * _INVERSE_TEMPERATURES[best_index])
    return candidates[best_index]
