"""ATAE-LSTM: attention with aspect embedding (Wang, Huang, Zhao and Zhu 2016)."""

import keras

from kerassent.layers.pooling import AdditiveScores, pool
from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.graph import Graph


def build_atae_lstm(graph: Graph, *, units: int) -> keras.Model:
    """The aspect vector is concatenated to every word, and is the attention query."""
    lstm = PackedLSTM(units, return_sequences=True, return_last=True, split_batch=True, name="lstm")
    states, last = lstm([graph.words, graph.aspect], graph.mask)
    scores = AdditiveScores(units, name="attention")(states, graph.aspect)
    attended, weights = pool(states, graph.mask, scores)
    concatenated = keras.layers.Concatenate()([attended, last])  # (batch, 2 * units)
    features = keras.layers.Dense(units, "tanh", use_bias=False, name="projection")(concatenated)
    return graph.classify(graph.drop(features), word_attention=weights)
