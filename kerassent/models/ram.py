"""RAM: recurrent attention on memory (Chen, Sun, Bing and Yang 2017)."""

import keras
from keras import ops

from kerassent.layers.pooling import AdditiveScores, pool
from kerassent.layers.recurrence import bidirectional_lstm
from kerassent.models.graph import Graph


def build_ram(graph: Graph, *, units: int, hops: int = 3) -> keras.Model:
    """A GRU combines `hops` attention reads of a memory weighted by distance from the aspect.

    The paper's score is linear, so the aspect and the episode cancel in the softmax. Here the
    score has a hidden layer, so both affect it.
    """
    states = bidirectional_lstm(units, [graph.words], graph.mask, name="memory")
    length = ops.maximum(ops.sum(graph.mask, axis=1, keepdims=True), 1)
    offset = ops.expand_dims(ops.cast(graph.positions, "float32") / ops.cast(length, "float32"), -1)
    memory = ops.concatenate([states * (1 - ops.abs(offset)), offset], axis=-1)

    cell = keras.layers.GRUCell(units, name="episode_cell")
    episode = ops.zeros_like(states[:, 0, :units])  # (batch, units)
    hop_weights = []
    for hop in range(hops):
        query = keras.layers.Concatenate()([episode, graph.aspect])
        scores = AdditiveScores(units, name=f"attention_{hop}")(memory, query)
        attended, weights = pool(memory, graph.mask, scores)
        episode, _ = cell(attended, [episode])
        hop_weights.append(weights)
    return graph.classify(graph.drop(episode), word_attention=sum(hop_weights[1:], hop_weights[0]))
