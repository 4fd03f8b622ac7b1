"""The compressed data that the page's explorer filters. `templates/data.js` decodes it."""

import base64
import gzip
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kerassent.reports.dataset import TEXT_SEPARATOR, ReportDataset
from kerassent.reports.themes import UNRANKED_THEMES

MAX_PAYLOAD_BYTES = 29_500_000

_MIN_TEXT_SHARE = 0.2
_MAX_VOCABULARY_SIZE = 20_000
_SIZE_ESTIMATE_REVIEW_COUNT = 2000
_COMPRESSION_LEVEL = 5


@dataclass(frozen=True)
class Payload:
    """Base64-encoded gzip blocks by name, and the number of reviews whose text they include."""

    blocks: dict[str, str]
    text_count: int


def build_payload(dataset: ReportDataset, max_bytes: int = MAX_PAYLOAD_BYTES) -> Payload:
    """Encode every review's themes and attributes, and as many texts as fit in `max_bytes`.

    If not all texts fit, a seeded random sample is included. Texts get at least a fifth of
    `max_bytes`, so only a file whose counts alone need the rest exceeds it.
    """
    blocks = _encode_counts(dataset)
    budget = max(max_bytes - _get_size(blocks), _MIN_TEXT_SHARE * max_bytes)
    ranks = np.random.default_rng(0).permutation(len(dataset))
    text_count = len(dataset)
    if text_count > 2 * _SIZE_ESTIMATE_REVIEW_COUNT:
        sample_size = _get_size(_encode_texts(dataset, ranks < _SIZE_ESTIMATE_REVIEW_COUNT))
        capacity = int(budget / sample_size * _SIZE_ESTIMATE_REVIEW_COUNT)
        if capacity < 0.8 * text_count:  # Nearer than that, the estimate cannot decide.
            text_count = capacity
    while True:
        text_blocks = _encode_texts(dataset, ranks < text_count)
        if (size := _get_size(text_blocks)) <= budget or not text_count:
            return Payload(blocks | text_blocks, text_count)
        text_count = int(0.98 * text_count * budget / size)


def _encode_counts(dataset: ReportDataset) -> dict[str, str]:
    mentions, opinions = dataset.mentions, dataset.opinions
    arrays = {
        "mentionCount": np.bincount(mentions["review"], minlength=len(dataset)),
        "opinionCount": np.bincount(opinions["mention"], minlength=len(mentions)),
        "polarity": mentions["label"].to_numpy() + 1,
    }
    dimensions = {"polarity": {"title": "Polarity", "level": "mention", "names": dataset.labels}}

    def add_dimension(key: str, title: str, level: str, values: Any, limit: int | None) -> None:
        names = values.categories[:limit].tolist()
        arrays[key] = np.where(values.codes < len(names), values.codes.astype(np.int64) + 1, 0)
        dimensions[key] = {"title": title, "level": level, "names": names}

    add_dimension("theme", "Theme", "mention", mentions["theme"].array, None)
    add_dimension("category", "Category", "mention", mentions["category"].array, None)
    add_dimension("term", "Term", "mention", mentions["term"].array, _MAX_VOCABULARY_SIZE)
    add_dimension("phrase", "Phrase", "opinion", opinions["phrase"].array, _MAX_VOCABULARY_SIZE)
    for column, groups in dataset.groups.items():
        add_dimension(f"group:{column}", column, "review", groups, None)
    if dataset.ratings:
        add_dimension("rating", dataset.ratings.column, "review", dataset.ratings.levels, None)
    if dataset.languages is not None:
        add_dimension("language", "Language", "review", dataset.languages, None)
    metadata: dict[str, Any] = {
        "dimensions": dimensions,
        "textColumns": dataset.text_columns,
        "rowUnit": str(dataset.source_rows.name or "index"),
        "unrankedThemes": UNRANKED_THEMES,
    }
    if dataset.dates is not None:
        codes, days = pd.factorize(dataset.dates.astype("M8[s]"), sort=True)
        arrays["date"], metadata["dates"] = codes + 1, days.astype("M8[D]").astype(str).tolist()
    if periods := dataset.periods:
        arrays["period"] = periods.codes + 1
        metadata["periods"] = {"unit": periods.unit, "keys": periods.keys, "names": periods.names}
    metadata["sourceRows"] = [str(row) for row in dataset.source_rows.tolist()]
    return {"counts": _encode_arrays(arrays, metadata)}


def _encode_texts(dataset: ReportDataset, is_included: np.ndarray) -> dict[str, str]:
    """Encode the texts of the included reviews, and the offsets of their terms and opinions."""
    mentions, opinions = dataset.mentions, dataset.opinions
    has_text = is_included[mentions["review"]]
    opinion_has_text = has_text[opinions["mention"]]
    term_starts = mentions["start"].to_numpy(np.int64)
    # An opinion is near its term, so the distance compresses better than the offset.
    distances = opinions["start"].to_numpy(np.int64) - term_starts[opinions["mention"]]
    arrays = {
        "hasText": is_included,
        "column": mentions["column"].to_numpy() * has_text,
        "termStart": term_starts * has_text,
        "termLength": (mentions["end"].to_numpy() - term_starts) * has_text,
        "opinionDistance": (2 * np.abs(distances) + (distances < 0)) * opinion_has_text,
        "opinionLength": (opinions["end"] - opinions["start"]).to_numpy() * opinion_has_text,
    }
    texts = (dataset.texts[index] for index in np.flatnonzero(is_included))
    return {
        "spans": _encode_arrays(arrays, {}),
        "texts": _compress(TEXT_SEPARATOR.encode().join(texts)),
    }


def _encode_arrays(arrays: dict[str, np.ndarray], metadata: dict[str, Any]) -> str:
    """Encode a JSON line, then each unsigned array as byte planes, least significant first."""
    shapes, planes = [], []
    for name, array in arrays.items():
        width = (int(array.max(initial=0)).bit_length() + 7) // 8
        shapes.append((name, len(array), width))
        planes.append(array.astype("<u4").view(np.uint8).reshape(-1, 4).T[:width].tobytes())
    header = json.dumps({"arrays": shapes, **metadata}, separators=(",", ":")) + "\n"
    return _compress(b"".join([header.encode(), *planes]))


def _compress(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, _COMPRESSION_LEVEL, mtime=0)).decode()


def _get_size(blocks: dict[str, str]) -> int:
    return sum(map(len, blocks.values()))
