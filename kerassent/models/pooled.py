"""The linear sentence-pair head, for encoders."""

import keras

from kerassent.models.graph import Graph


def build_pooled(graph: Graph, *, units: int) -> keras.Model:
    """A linear layer on the `[CLS]` state of the sentence pair (text, aspect)."""
    return graph.classify(graph.category)
