"""The records that a predictor returns, and their columns in a user's table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from kerassent.schema.explanation import Explanation

_COLUMN_DTYPES = {
    "confidence": "float64",
    "start": "Int64",
    "end": "Int64",
    "probabilities": "object",
}


@dataclass
class Prediction:
    """The polarity of one aspect in one text.

    Attributes:
        polarity: The most probable label.
        confidence: The probability of `polarity`.
        probabilities: The probability of each label.
        start: The code-point offset of the scored span; `None` for a category.
        end: The exclusive end offset of that span.
        evidence: The clause with the most attention.
        error: Why the row could not be scored. If it is set, `polarity` is `None`.
    """

    polarity: str | None
    confidence: float | None
    probabilities: dict[str, float] | None
    start: int | None
    end: int | None
    evidence: str | None
    error: str | None

    def set_explainer(self, explain: Callable[[], Explanation]) -> None:
        """Make a notebook render this prediction as the result of `explain`."""
        self._repr_html_ = lambda: explain()._repr_html_()

    def __getstate__(self) -> dict[str, Any]:
        # The explainer references the model, so it is neither pickled nor copied.
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(slots=True)
class Opinion:
    """An opinion phrase, with its code-point offsets in the whole text."""

    text: str
    start: int
    end: int


@dataclass(slots=True)
class Aspect:
    """One mention of an aspect in a text.

    Attributes:
        aspect: The term as written; `None` for an implicit aspect.
        start: The term's code-point offset in the whole text.
        end: The term's exclusive end offset.
        category: The model's category for the mention, if it has one.
        polarity: The most probable label.
        confidence: The probability of `polarity`.
        evidence: The clause that determined `polarity`.
        opinions: The opinion phrases about this aspect, in reading order.
        theme: The assigned theme; `None` without `themes`, or if none is similar enough.
        language: The text's ISO 639-1 code, if the model detects languages.
    """

    aspect: str | None
    start: int | None
    end: int | None
    category: str | None
    polarity: str
    confidence: float
    evidence: str
    opinions: list[Opinion] = field(default_factory=list)
    theme: str | None = None
    language: str | None = None


def append_prediction_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return `frame` with `columns` appended by position.

    Args:
        frame: The input rows. A column whose name is in `columns` gets the suffix `_input`.
        columns: A list or a typed pandas array for each new column.
    """
    for name in columns:
        unused_name = name
        while unused_name in frame.columns:
            unused_name += "_input"
        frame = frame.rename(columns={name: unused_name})
    return frame.assign(
        **{
            name: pd.Series(values, dtype=_COLUMN_DTYPES.get(name, "str")).array
            if isinstance(values, list)
            else values
            for name, values in columns.items()
        }
    )
