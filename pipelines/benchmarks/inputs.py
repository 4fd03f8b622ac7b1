"""The benchmark's texts."""

import re
from dataclasses import asdict
from typing import Any

import pandas as pd

from kerassent.runtime import start_tensorflow


def load_inputs(data: str, review_data: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Return the training examples of `data`, and the whole reviews of `review_data`."""
    start_tensorflow()
    from kerassent.data.corpora import load_documents
    from kerassent.data.datasets import load_splits

    texts = (" ".join(document.text.split()) for document in load_documents(review_data)["train"])
    # Only the time is measured, so a review's longest word serves as its aspect.
    reviews = [
        {"text": text, "aspect": max(re.findall("[A-Za-z]+", text), key=len, default="")}
        for text in texts
    ]
    return list(map(asdict, load_splits(data).train)), reviews


def make_frame(rows: list[dict[str, Any]], row_count: int) -> pd.DataFrame:
    """Repeat `rows` to `row_count`. Each text is numbered, since a repeated text costs less."""
    repeated = (rows[index % len(rows)] for index in range(row_count))
    pairs = [(f"{row['text']} {index}", row["aspect"]) for index, row in enumerate(repeated)]
    return pd.DataFrame(pairs, columns=["text", "aspect"])


def add_review_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame`'s texts with an id, and with dates, ratings and groups in fixed cycles."""
    index = pd.RangeIndex(len(frame))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(index % 730, "D")
    return frame[["text"]].assign(
        id=index,
        date=dates.strftime("%Y-%m-%d"),
        rating=index % 5 + 1,
        store=[f"Store {row % 7}" for row in index],
    )
