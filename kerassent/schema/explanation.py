"""The attention weights of one prediction, and their HTML rendering."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np


class WeightedSpan(NamedTuple):
    """A span of code points and its attention weight."""

    start: int
    end: int
    weight: float


class Segment(NamedTuple):
    """A word, or the characters between two words."""

    text: str
    intensity: float  # the weight divided by the maximum word weight
    is_term: bool


@dataclass(frozen=True)
class Explanation:
    """Attention over one text. The weights of `clauses` sum to 1, and so do those of `words`."""

    text: str
    heading: str
    term: range
    clauses: list[WeightedSpan]
    words: list[WeightedSpan]

    def iter_clauses(self) -> Iterator[tuple[float, list[Segment]]]:
        """Yield each clause's weight and its segments."""
        max_weight = max((word.weight for word in self.words), default=0) or 1
        for clause in self.clauses:
            segments, offset = [], clause.start
            for start, end, weight in self.words:
                if offset <= start < end <= clause.end:
                    is_term = start < self.term.stop and end > self.term.start
                    segments.append(Segment(self.text[offset:start], 0, False))
                    segments.append(Segment(self.text[start:end], weight / max_weight, is_term))
                    offset = end
            yield clause.weight, segments

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><td>{weight:.0%}</td><td style="text-align:left">'
            f"{''.join(map(_render_segment, segments))}</td></tr>"
            for weight, segments in self.iter_clauses()
        )
        # These classes disable MathJax, which would typeset text between two dollar signs.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f"<caption>{escape(self.heading)}</caption>{rows}</table>"
        )


def _render_segment(segment: Segment) -> str:
    style = f"background:rgba(255,170,0,{0.8 * segment.intensity:.2f})"
    style += ";font-weight:bold;text-decoration:underline" * segment.is_term
    return f'<span style="{style}">{escape(segment.text)}</span>'


def decode_explanation(text: str, aspect: str, row: Mapping[str, np.ndarray]) -> Explanation:
    """Build an `Explanation` from one row of the `detailed` signature's outputs."""

    def decode_spans(unit: str) -> list[WeightedSpan]:
        columns = (row[f"{unit}_{name}"].tolist() for name in ("starts", "ends", "attention"))
        return [WeightedSpan(*values) for values in zip(*columns, strict=True) if values[0] >= 0]

    term = range(row["start"], row["end"])
    error, polarity = (np.asarray(row[name]).item().decode() for name in ("error", "polarity"))
    result = error or f"{polarity} ({row['confidence']:.0%})"
    heading = f"{text[term.start : term.stop] or aspect}: {result}"
    return Explanation(text, heading, term, decode_spans("clause"), decode_spans("word"))
