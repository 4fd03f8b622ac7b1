"""Word-level and clause-level attention (Wang et al. 2018, section 3)."""

import keras

from kerassent.layers.aspects import PositionVectors
from kerassent.layers.pooling import AdditiveScores, SegmentMask, SegmentPooling, pool
from kerassent.layers.recurrence import bidirectional_lstm
from kerassent.models.graph import Graph


def build_hierarchical(
    graph: Graph,
    *,
    units: int,
    position_size: int = 32,
    word_attention: bool = True,
    clause_attention: bool = True,
) -> keras.Model:
    """A level whose attention is disabled takes the mean of its states.

    Equations 6 and 12 give a vector, so a learned vector scores it before the softmax.
    """
    aspect = graph.aspect  # equation 1
    positions = PositionVectors(position_size, name="position_vectors")(graph.positions)
    parts = [graph.words, positions, aspect]  # equation 2

    # Equations 3 to 8: each clause is encoded independently. (batch, time, 2 * units)
    word_states = bidirectional_lstm(units, parts, graph.clauses, name="words")
    word_scorer = AdditiveScores(units, name="word_attention")
    word_scores = word_scorer(word_states, aspect) if word_attention else None
    clauses, word_weights = SegmentPooling()(word_states, graph.clauses, word_scores)

    # Equations 9 to 14. (batch, clauses, 2 * units)
    mask = SegmentMask()(graph.clauses)
    clause_states = bidirectional_lstm(units, [clauses], mask, name="clauses")
    clause_scorer = AdditiveScores(units, name="clause_attention")
    clause_scores = clause_scorer(clause_states, aspect) if clause_attention else None
    sentence, clause_weights = pool(clause_states, mask, clause_scores)

    if clause_attention:
        return graph.classify(
            sentence, word_attention=word_weights, clause_attention=clause_weights
        )
    return graph.classify(sentence)
