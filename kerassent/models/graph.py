"""The inputs and the output layer that all classifier architectures share."""

from typing import Any

import keras

from kerassent.layers.aspects import AspectVector, SplitAtAspect
from kerassent.layers.encoder import Encoder
from kerassent.layers.static_vectors import StaticVectors

# The aspect vector is an input at every time step. Unscaled, it dominates the word vectors early in
# training, and the network learns each aspect's prior polarity instead of the text's.
_ASPECT_SCALE = 0.25
_INPUT_SHAPES = {
    "pieces": (None, None),
    "category": (2, None),
    "clauses": (None,),
    "positions": (None,),
    "term": (None,),
}


class Graph:
    """One functional model under construction: its inputs, their word vectors, and its output.

    `words` is a (table, index) pair, which `PackedLSTM` accepts directly. `aspect` and `category`
    are (batch, size); `mask`, `clauses` and `positions` are (batch, time).

    Args:
        representation: A `StaticVectors` or `Encoder` layer.
        num_classes: The number of labels.
        dropout: The rate that `drop` applies.
    """

    def __init__(
        self, representation: StaticVectors | Encoder, num_classes: int, dropout: float
    ) -> None:
        self.inputs = {
            name: keras.Input(shape, dtype="int32", name=name)
            for name, shape in _INPUT_SHAPES.items()
        }
        self.num_classes, self.dropout = num_classes, dropout
        self.clauses, self.positions = self.inputs["clauses"], self.inputs["positions"]
        self.mask = keras.ops.sign(self.clauses)
        table, index, category = representation(self.inputs)
        self.words = (self.drop(table), index)
        self.category = self.drop(category)
        aspect = AspectVector()(*self.words, self.inputs["term"], self.category)
        self.aspect = _ASPECT_SCALE * aspect

    def drop(self, values: Any) -> Any:
        """Apply dropout to `values`, at the configured rate."""
        return keras.layers.Dropout(self.dropout)(values)

    def split_at_aspect(self) -> tuple[tuple[Any, Any], dict[str, Any]]:
        """Return the words plus the category, and the `left`, `target` and `right` masks."""
        split = SplitAtAspect()(*self.words, self.category, self.inputs)
        return (split.pop("table"), split.pop("index")), split

    def classify(self, features: Any, **attention: Any) -> keras.Model:
        """Return the model. `word_attention` and `clause_attention` become its evidence."""
        logits = keras.layers.Dense(self.num_classes, name="polarity")(features)
        return keras.Model(self.inputs, {"logits": logits, **attention})
