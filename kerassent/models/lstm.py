"""The target-independent LSTM (Tang et al. 2016, section 2.1)."""

import keras

from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.graph import Graph


def build_lstm(graph: Graph, *, units: int) -> keras.Model:
    """The last state represents the sentence, regardless of the aspect."""
    last = PackedLSTM(units, split_batch=True, name="lstm")([graph.words], graph.mask)
    return graph.classify(graph.drop(last))
