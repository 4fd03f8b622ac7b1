"""The LSTM baseline of Wang et al. 2018."""

import keras

from kerassent.layers.pooling import pool
from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.graph import Graph


def build_lstm_mean(graph: Graph, *, units: int) -> keras.Model:
    """The mean state represents the sentence, regardless of the aspect."""
    lstm = PackedLSTM(units, return_sequences=True, split_batch=True, name="lstm")
    states = lstm([graph.words], graph.mask)
    return graph.classify(graph.drop(pool(states, graph.mask)[0]))
