"""Type aliases for the public functions' signatures.

Aliases are evaluated lazily, so `inspect.signature` works without importing TensorFlow or pandas.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import keras

    from kerassent.data import datasets
    from kerassent.evaluation import metrics
    from kerassent.training import runs

type Callbacks = Sequence[keras.callbacks.Callback]
type Data = datasets.Data
type PathLike = str | os.PathLike[str]
type Scores = metrics.Scores
type TrainedPredictor = runs.TrainedPredictor
