"""TD-LSTM with attention (Tang et al. 2016, section 3.5)."""

import keras

from kerassent.layers.pooling import AdditiveScores, pool
from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.graph import Graph


def build_td_lstm_attention(graph: Graph, *, units: int) -> keras.Model:
    """Each side's states are averaged, with weights from a feed-forward network."""
    words, masks = graph.split_at_aspect()
    sides = []
    for side in ("left", "right"):
        lstm = PackedLSTM(units, return_sequences=True, go_backwards=side == "right", name=side)
        states = lstm([words], masks[side])  # (batch, time + 2, units)
        scores = AdditiveScores(units, name=f"{side}_attention")(states)
        sides.append(pool(states, masks[side], scores))
    (left, left_weights), (right, right_weights) = sides
    weights = (left_weights + right_weights)[:, 1:-1]  # without the category's two steps
    return graph.classify(
        graph.drop(keras.layers.Concatenate()([left, right])), word_attention=weights
    )
