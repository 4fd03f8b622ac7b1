"""The aspect tagger: terms, opinions, their links, polarity, categories and clauses in one pass."""

from dataclasses import dataclass, field
from typing import Any

import keras

from kerassent.layers.recurrence import bidirectional_lstm
from kerassent.layers.tagging import LINK_SIZE, DistanceBias, WordFeatures
from kerassent.schema.metadata import ExportMetadata

OUTSIDE, BEGIN, INSIDE = range(3)
# An untrained BIO head, whose kernel is zero, tags every word as OUTSIDE.
_TAG_BIAS = [2.0, 0.0, 0.0]


@dataclass(frozen=True)
class TaggerLabels:
    """The classes of the tagger's heads.

    Attributes:
        conventions: The annotation conventions, each with its own term and opinion head. An
            export serves the first; if its name is empty, it has no opinion spans.
    """

    polarities: tuple[str, ...]
    categories: tuple[str, ...]
    conventions: tuple[str, ...]


@dataclass(frozen=True)
class AspectTagger:
    """A trained tagger with everything that its export needs.

    Attributes:
        reported_categories: The subset of `labels.categories` that `analyze` assigns.
        category_aliases: Further names that `predict` accepts, with the category of each.
        presence_threshold: The probability below which a category counts as not mentioned.
        finds_aspects: False for a tagger that was trained to detect categories alone.
    """

    model: keras.Model
    labels: TaggerLabels
    reported_categories: tuple[str, ...]
    category_aliases: dict[str, str] = field(default_factory=dict)
    presence_threshold: float = 0.0
    finds_aspects: bool = True

    @property
    def category_names(self) -> list[str]:
        return [*filter(None, self.labels.categories), *self.category_aliases]

    def get_category_index(self, name: str) -> int:
        """The index of `name` in the category head, or -1."""
        name = self.category_aliases.get(name, name)
        return self.labels.categories.index(name) if name in self.labels.categories else -1

    def get_metadata(self) -> dict[str, Any]:
        """The fields of `ExportMetadata` that `restore_tagger` reads, settings aside."""
        return {
            "found_categories": list(self.reported_categories) if self.finds_aspects else [],
            "tagger_heads": {
                "categories": list(self.labels.categories),
                "conventions": list(self.labels.conventions),
                "category_aliases": self.category_aliases,
                "presence_threshold": self.presence_threshold,
                "finds_aspects": self.finds_aspects,
            },
        }


def restore_tagger(
    representation: keras.Layer, metadata: ExportMetadata, dropout: float = 0.0
) -> AspectTagger:
    """Rebuild the tagger that `metadata` describes, with newly initialized weights."""
    assert metadata.tagger_heads and metadata.tagger_settings
    heads, settings = dict(metadata.tagger_heads), metadata.tagger_settings
    names = (metadata.labels, heads.pop("categories"), heads.pop("conventions"))
    labels = TaggerLabels(*map(tuple, names))
    model = build_tagger(
        representation, labels, units=settings["units"], dropout=dropout, **settings["options"]
    )
    return AspectTagger(model, labels, tuple(metadata.found_categories), **heads)


def build_tagger(
    representation: keras.Layer,
    labels: TaggerLabels,
    *,
    units: int,
    dropout: float = 0.0,
    depth: int = 2,
    vocabulary_size: int = 0,
) -> keras.Model:
    """Build the tagger over static vectors or an encoder.

    Args:
        representation: The word representation layer.
        depth: The number of BiLSTM layers.
        vocabulary_size: If positive, the tagger also learns an embedding for each piece.

    Returns:
        A model with (batch, time, ...) logits for each head, and the factors of the link logits.
    """
    pieces = keras.Input((None, None), dtype="int32", name="pieces")
    shapes = keras.Input((None,), dtype="int32", name="shapes")
    mask = keras.ops.sign(shapes)
    table, index, _ = representation({"pieces": pieces})
    table, index = WordFeatures(vocabulary_size, name="features")(table, index, pieces, shapes)
    states = (keras.layers.Dropout(dropout)(table), index)
    for level in range(depth):  # (batch, time, 2 * units)
        new_states = bidirectional_lstm(units, [states], mask, name=f"context_{level}")
        states = keras.layers.Dropout(dropout)(new_states + states if level else new_states)

    def project(name: str, size: int, bias: float = 0.0) -> keras.KerasTensor:
        initializer = keras.initializers.Constant(bias)
        return keras.layers.Dense(size, bias_initializer=initializer, name=name)(states)

    def tag(name: str, count: int) -> keras.KerasTensor:
        bias = keras.initializers.Constant(_TAG_BIAS * count)
        dense = keras.layers.Dense(
            3 * count, kernel_initializer="zeros", bias_initializer=bias, name=name
        )
        return keras.layers.Reshape((-1, count, 3))(dense(states))

    outputs = {
        "mention_tags": tag("mention_tags", 1)[:, :, 0],
        "term_tags": tag("term_tags", len(labels.conventions)),
        "opinion_tags": tag("opinion_tags", len(labels.conventions)),
        "polarity": project("polarity", len(labels.polarities)),
        "categories": project("categories", len(labels.categories), bias=-4.0),
        "clause_starts": project("clause_starts", 1),
        "link_queries": project("link_queries", LINK_SIZE),
        "link_keys": project("link_keys", LINK_SIZE),
        "link_bias": DistanceBias(name="link_bias")(shapes),
    }
    return keras.Model({"pieces": pieces, "shapes": shapes}, outputs, name="tagger")
