import keras
import numpy as np

from kerassent.training.optimizers import FusedAdam


def test_fused_adam_equals_keras_adam():
    initial, *gradients = np.random.default_rng(0).normal(size=(5, 3, 2)).astype("float32")
    results = []
    for optimizer in (FusedAdam(0.1), keras.optimizers.Adam(0.1)):
        weight = keras.Variable(initial)
        for gradient in gradients:
            optimizer.apply([keras.ops.convert_to_tensor(gradient)], [weight])
        results.append(weight.numpy())
    np.testing.assert_allclose(*results, atol=1e-5)
