"""IAN: interactive attention networks (Ma, Li, Zhang and Wang 2017)."""

import keras

from kerassent.layers.pooling import BilinearScores, pool
from kerassent.layers.recurrence import PackedLSTM
from kerassent.models.graph import Graph


def build_ian(graph: Graph, *, units: int) -> keras.Model:
    """Context and target are encoded separately; each one's mean is the other's query."""
    words, masks = graph.split_at_aspect()
    context_lstm = PackedLSTM(units, return_sequences=True, split_batch=True, name="context")
    context = context_lstm([graph.words], graph.mask)
    target = PackedLSTM(units, return_sequences=True, name="target")([words], masks["target"])
    context_scores = BilinearScores(name="context_attention")(
        context, pool(target, masks["target"])[0]
    )
    target_scores = BilinearScores(name="target_attention")(target, pool(context, graph.mask)[0])
    context_vector, weights = pool(context, graph.mask, context_scores)  # (batch, units)
    target_vector, _ = pool(target, masks["target"], target_scores)
    features = keras.layers.Concatenate()([target_vector, context_vector])
    return graph.classify(graph.drop(features), word_attention=weights)
