"""Mentions in texts, decoded from an export's signatures into Arrow columns."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from kerassent.preprocessing.matching import TermMatcher
from kerassent.schema.analysis import (
    MENTION_SCHEMA,
    OPINION_TYPE,
    make_list_array,
    replace_columns,
    replace_empty_strings,
)

if TYPE_CHECKING:
    from kerassent.inference.saved_model import Export

_TEXT_OUTPUTS = ("count", "error", "language")
_OPINION_OUTPUTS = ("opinion", "opinion_start", "opinion_end")
_MENTION_OUTPUTS = ("aspect", "start", "end", "category", "polarity", "confidence", "evidence")
_SCORE_OUTPUTS = ("polarity", "confidence", "evidence")
# The context on each side of a named term. It bounds the cost of a mention in a long text.
_CONTEXT_CHARACTERS = 500

type Arrays = dict[str, np.ndarray]


class Extraction(NamedTuple):
    """The result for a list of texts.

    Attributes:
        mentions: Rows of `MENTION_SCHEMA` in reading order. `review` is the text's index, and
            `column` is null.
        errors: An object array with each text's error, or `None`.
        languages: An object array with each text's language, if the export detects languages.
    """

    mentions: pa.Table
    errors: np.ndarray
    languages: np.ndarray | None


def has_output(export: Export, signature: str, name: str) -> bool:
    """Return whether `export` has `signature` and that signature has the output `name`."""
    signatures = export.signatures
    return signature in signatures and name in signatures[signature].structured_outputs


def extract_mentions(
    export: Export, texts: Sequence[str], terms: Sequence[str] | None = None
) -> Extraction:
    """Run the `analyze` signature on `texts`.

    Args:
        export: The loaded model.
        texts: The texts.
        terms: Each text's term convention: "all", "opinionated", or "" for their union. It is
            ignored if the export has no `analyze_terms` signature.
    """
    signature, inputs = "analyze", {"text": texts}
    if terms is not None and "analyze_terms" in export.signatures:
        signature, inputs = "analyze_terms", inputs | {"terms": terms}
    errors = np.full(len(texts), None)
    languages = errors.copy() if has_output(export, signature, "language") else None
    if not texts:
        return Extraction(MENTION_SCHEMA.empty_table(), errors, languages)
    # Padding is removed batch by batch, and the conversion to Arrow is done once.
    batch_rows, batches = zip(*export.run(signature, inputs), strict=True)
    rows, outputs = np.concatenate(batch_rows), _concatenate(map(_remove_padding, batches))
    errors[rows] = _decode_strings(outputs["error"]).to_pylist()
    if languages is not None:
        languages[rows] = _decode_strings(outputs["language"]).to_pylist()
    opinions = _decode_opinions(outputs) if "opinion" in outputs else None
    mentions = _make_mentions(np.repeat(rows, outputs["count"]), outputs, opinions)
    # The sort is stable, so each text's mentions stay in reading order.
    return Extraction(mentions.sort_by("review"), errors, languages)


def score_terms(export: Export, texts: Sequence[str], matcher: TermMatcher) -> Extraction:
    """Run the `detailed` signature on each occurrence of `matcher`'s terms in `texts`."""
    from kerassent.preprocessing.preprocessor import MAX_CHARACTERS, RowError  # imports TensorFlow

    errors = np.full(len(texts), None)
    errors[[len(text) > MAX_CHARACTERS for text in texts]] = RowError.LONG_TEXT.value
    languages = np.full(len(texts), None) if has_output(export, "detailed", "language") else None
    spans = [
        (row, start, end, *_find_context(text, start, end))
        for row, text in enumerate(texts)
        if not errors[row]
        for start, end in matcher.find_spans(text)
    ]
    if not spans:
        return Extraction(MENTION_SCHEMA.empty_table(), errors, languages)
    rows, starts, ends, context_starts, _ = np.array(spans).T
    inputs = {
        "text": [texts[row][start:end] for row, _, _, start, end in spans],
        "aspect": [""] * len(spans),
        "category": [""] * len(spans),
        "start": (starts - context_starts).tolist(),
        "end": (ends - context_starts).tolist(),
    }
    names = [*_SCORE_OUTPUTS, "error", *["language"] * (languages is not None)]
    outputs = run_signature(export, "detailed", inputs, names)
    if languages is not None:
        languages[rows] = _decode_strings(outputs["language"]).to_pylist()
    is_scored = outputs["error"] == b""
    errors[rows[~is_scored]] = _decode_strings(outputs["error"][~is_scored]).to_pylist()
    terms = [texts[row][start:end].encode("utf-8", "replace") for row, start, end, *_ in spans]
    columns = {"aspect": np.array(terms, object), "start": starts, "end": ends}
    columns["category"] = np.full(len(spans), b"", object)
    mentions = _make_mentions(rows, outputs | columns).filter(is_scored)
    if has_output(export, "analyze", "opinion"):
        mentions = _add_opinions(mentions, export, texts)
    return Extraction(mentions, errors, languages)


def run_signature(
    export: Export, signature: str, inputs: dict[str, list], output_names: Sequence[str]
) -> Arrays:
    """Return unpadded outputs of `signature` in the order of `inputs`, which must have a row."""
    rows, batches = zip(*export.run(signature, inputs, output_names), strict=True)
    order = np.argsort(np.concatenate(rows))
    return {name: values[order] for name, values in _concatenate(batches).items()}


def _find_context(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the span around `text[start:end]` that the model reads, cut at spaces."""
    first, stop = start - _CONTEXT_CHARACTERS, end + _CONTEXT_CHARACTERS
    first = max(first, text.find(" ", first, start) + 1) if first > 0 else 0
    if stop < len(text) and (space := text.rfind(" ", end, stop)) >= 0:
        stop = space
    return first, stop


def _add_opinions(mentions: pa.Table, export: Export, texts: Sequence[str]) -> pa.Table:
    """Give each named mention the opinions of the extracted term that overlaps it."""
    rows, text_indices = np.unique(mentions["review"].to_numpy(), return_inverse=True)
    extracted = extract_mentions(export, [texts[row] for row in rows]).mentions
    extracted = extracted.filter(extracted["start"].is_valid())
    extracted = extracted.sort_by([("review", "ascending"), ("start", "ascending")])
    if not len(extracted):
        return mentions

    def get_positions(table: pa.Table, indices: np.ndarray) -> list[np.ndarray]:
        return [(indices.astype(np.int64) << 32) + table[n].to_numpy() for n in ("start", "end")]

    starts, ends = get_positions(mentions, text_indices)
    term_starts, term_ends = get_positions(extracted, extracted["review"].to_numpy())
    candidates = np.searchsorted(term_starts, ends) - 1
    overlaps = (candidates >= 0) & (term_ends[candidates] > starts)
    opinions = extracted["opinions"].take(pa.array(candidates, mask=~overlaps))
    return replace_columns(mentions, opinions=opinions.fill_null([]))


def _decode_strings(values: np.ndarray) -> pa.Array:
    return replace_empty_strings(pa.array(values, pa.string()))


def _concatenate(batches: Iterable[Arrays]) -> Arrays:
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _remove_padding(outputs: Arrays) -> Arrays:
    """Flatten the padded outputs of `analyze`, and add each text's `opinion_count`."""
    is_mention = np.arange(outputs["polarity"].shape[1]) < outputs["count"][:, None]
    arrays = {name: outputs[name] for name in _TEXT_OUTPUTS if name in outputs}
    arrays |= {name: outputs[name][is_mention] for name in _MENTION_OUTPUTS}
    if "opinion" in outputs:
        is_opinion = outputs["opinion_aspect"] >= 0
        arrays |= {
            name: outputs[name][is_opinion] for name in (*_OPINION_OUTPUTS, "opinion_aspect")
        }
        arrays["opinion_count"] = is_opinion.sum(axis=1)
    return arrays


def _decode_opinions(outputs: Arrays) -> pa.ListArray:
    """Return one list of opinions for each mention, from outputs without padding."""
    counts = outputs["count"]
    first_mention_ids = np.repeat(np.cumsum(counts) - counts, outputs["opinion_count"])
    mention_ids = first_mention_ids + outputs["opinion_aspect"]
    order = np.lexsort((outputs["opinion_start"], mention_ids))
    fields = [
        pa.array(outputs[name][order], field.type)
        for name, field in zip(_OPINION_OUTPUTS, OPINION_TYPE, strict=True)
    ]
    opinions = pa.StructArray.from_arrays(fields, fields=list(OPINION_TYPE))
    return make_list_array(np.bincount(mention_ids, minlength=counts.sum()), opinions)


def _make_mentions(
    rows: np.ndarray, columns: Arrays, opinions: pa.ListArray | None = None
) -> pa.Table:
    if opinions is None:
        opinions = make_list_array(np.zeros(len(rows)), pa.array([], OPINION_TYPE))
    strings = ("aspect", "category", "polarity")
    values = {name: _decode_strings(columns[name]) for name in strings}
    values |= {name: pa.array(columns[name], mask=columns[name] < 0) for name in ("start", "end")}
    values |= {
        "review": rows,
        "column": pa.nulls(len(rows), pa.string()),
        "confidence": columns["confidence"].astype(np.float64).round(6),
        "evidence": pa.array(columns["evidence"], pa.string()),
        "opinions": opinions,
    }
    return pa.table(values, MENTION_SCHEMA)
