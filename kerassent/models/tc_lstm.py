"""TC-LSTM (Tang et al. 2016, section 2.3)."""

import keras

from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.graph import Graph


def build_tc_lstm(graph: Graph, *, units: int) -> keras.Model:
    """TD-LSTM with the target's vector concatenated to every word's."""
    words, masks = graph.split_at_aspect()
    parts = [words, graph.aspect]
    left = PackedLSTM(units, name="left")(parts, masks["left"])  # (batch, units)
    right = PackedLSTM(units, go_backwards=True, name="right")(parts, masks["right"])
    return graph.classify(graph.drop(keras.layers.Concatenate()([left, right])))
