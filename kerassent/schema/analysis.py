"""The columnar result of analyzing a batch of reviews, and its conversions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerassent.schema.predictions import Aspect, Opinion, append_prediction_columns

OPINION_TYPE = pa.struct([("text", pa.string()), ("start", pa.int32()), ("end", pa.int32())])
MENTION_SCHEMA = pa.schema(
    [
        ("review", pa.int32()),
        ("column", pa.string()),
        ("aspect", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("category", pa.string()),
        ("polarity", pa.string()),
        ("confidence", pa.float64()),
        ("evidence", pa.string()),
        ("opinions", pa.list_(OPINION_TYPE)),
    ]
)
GROUPED_MENTION_SCHEMA = MENTION_SCHEMA.append(pa.field("aspect_group", pa.string()))
OPINION_SEPARATOR = "; "


@dataclass(frozen=True)
class Analysis:
    """The mentions of aspects in a batch of reviews.

    Attributes:
        texts: For each text column, every review's text.
        mentions: One row for each mention, ordered by review, column and position. It has the
            columns of `MENTION_SCHEMA`, then `aspect_group` if terms were grouped and `theme` if
            themes were given. `review` is an index into this batch, and offsets count code
            points of `texts[column][review]`.
        errors: For each review, why it could not be analyzed.
        languages: Each review's ISO 639-1 code, or `None` if the model detects no languages.
    """

    texts: dict[str, list[str]]
    mentions: pa.Table
    errors: list[str | None]
    languages: list[str | None] | None = None

    def __len__(self) -> int:
        return len(self.errors)

    def count_mentions(self) -> np.ndarray:
        """Return the number of mentions in each review."""
        return np.bincount(self.mentions["review"].to_numpy(), minlength=len(self))

    def to_aspects(self) -> list[list[Aspect]]:
        """Return each review's mentions as `Aspect` records."""
        aspects: list[list[Aspect]] = [[] for _ in range(len(self))]
        for row in self.mentions.to_pylist():
            review = row["review"]
            row["opinions"] = [Opinion(**opinion) for opinion in row["opinions"]]
            row["language"] = self.languages[review] if self.languages else None
            aspects[review].append(Aspect(*map(row.get, Aspect.__match_args__)))
        return aspects

    def to_review_frame(self, frame: pd.DataFrame, *, source_rows: bool = False) -> pd.DataFrame:
        """Return one row for each review: `frame`'s columns, a list `aspects`, and `error`.

        Args:
            frame: The reviews, in this batch's order.
            source_rows: Whether to copy `frame`'s index to a column `source_row`.
        """
        mentions = self._select_output_columns()
        structs = pa.StructArray.from_arrays(
            [column.combine_chunks() for column in mentions.columns], mentions.column_names
        )
        aspects = pd.arrays.ArrowExtensionArray(make_list_array(self.count_mentions(), structs))
        return self._join_columns(frame, np.arange(len(self)), {"aspects": aspects}, source_rows)

    def to_mention_frame(self, frame: pd.DataFrame, *, source_rows: bool = False) -> pd.DataFrame:
        """Return one row for each mention, and one for each review that has no mention.

        Args:
            frame: The reviews, in this batch's order. Its columns and index are repeated.
            source_rows: Whether to copy `frame`'s index to a column `source_row`.
        """
        counts = self.count_mentions()
        reviews = np.repeat(np.arange(len(self)), np.maximum(counts, 1))
        has_mention = counts[reviews] > 0
        mentions = self._select_output_columns()
        mentions = replace_columns(mentions, opinions=join_opinions(mentions["opinions"]))
        mentions = mentions.take(pa.array(np.cumsum(has_mention) - 1, mask=~has_mention))
        table = mentions.to_pandas(types_mapper={pa.int32(): pd.Int64Dtype()}.get)
        columns = {name: table[name].array for name in mentions.column_names}
        return self._join_columns(frame.iloc[reviews], reviews, columns, source_rows)

    def _select_output_columns(self) -> pa.Table:
        return self.mentions.drop_columns(["review"] + ["column"] * (len(self.texts) == 1))

    def _join_columns(
        self, frame: pd.DataFrame, reviews: np.ndarray, columns: dict[str, Any], source_rows: bool
    ) -> pd.DataFrame:
        leading = {"source_row": frame.index.to_flat_index().array} if source_rows else {}
        if self.languages is not None:
            leading["language"] = pd.array(self.languages, "str").take(reviews)
        errors = pd.array(self.errors, "str").take(reviews)
        return append_prediction_columns(frame, leading | columns | {"error": errors})


def make_list_array(lengths: np.ndarray, values: pa.Array) -> pa.ListArray:
    """Split `values` into consecutive lists of `lengths`."""
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), values)


def replace_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Return `table` with the values of existing columns replaced."""
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def replace_empty_strings(strings: pa.Array) -> pa.Array:
    """Return `strings` with null in place of each empty string."""
    return pc.if_else(pc.equal(strings, ""), None, strings)


def join_opinions(opinions: pa.ChunkedArray) -> pa.Array:
    """Join the texts of each list of opinions. An empty list gives null."""
    lists = opinions.combine_chunks()
    texts = make_list_array(lists.value_lengths().to_numpy(), lists.flatten().field("text"))
    return replace_empty_strings(pc.binary_join(texts, OPINION_SEPARATOR))
