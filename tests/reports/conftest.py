import pandas as pd
import pyarrow as pa
import pytest

from kerassent.io.readers import open_table
from kerassent.io.table import Chunk
from kerassent.reports.builder import ReportBuilder
from kerassent.schema.analysis import GROUPED_MENTION_SCHEMA, Analysis

LABELS = ["negative", "neutral", "positive"]


def create_mention(review, text, term, polarity, opinion=None, **fields):
    """Return a row of `Analysis.mentions` whose offsets are those of `term` and `opinion`."""

    def find_span(phrase):
        return {"start": text.index(phrase), "end": text.index(phrase) + len(phrase)}

    return {
        "review": review,
        "column": "text",
        "aspect": term,
        "polarity": polarity,
        "confidence": 0.9,
        "evidence": text,
        "opinions": [{"text": opinion, **find_span(opinion)}] if opinion else [],
        "aspect_group": term and term.lower(),
        **(find_span(term) if term else {}),
        **fields,
    }


@pytest.fixture(scope="session")
def create_builder():
    """Return a function that adds reviews to a `ReportBuilder`, seven rows at a time.

    A review is a dict of cells. Its `mentions` are tuples of term, polarity, opinion and
    optionally a dict of other fields; `error` and `language` are the model's.
    """

    def create(reviews, text_columns=("text",), **options):
        frame = pd.DataFrame(reviews).drop(columns=["mentions", "error"], errors="ignore")
        frame.index = pd.RangeIndex(2, len(frame) + 2, name="row")
        builder = ReportBuilder(open_table(frame, unit="texts"), **options)
        for start in range(0, len(reviews), 7):
            batch, rows = reviews[start : start + 7], []
            for index, review in enumerate(batch):
                for term, polarity, opinion, *extra in review.get("mentions", ()):
                    fields = extra[0] if extra else {}
                    text = review[fields.get("column", "text")]
                    rows.append(create_mention(index, text, term, polarity, opinion, **fields))
            analysis = Analysis(
                {column: [review[column] for review in batch] for column in text_columns},
                pa.Table.from_pylist(rows, GROUPED_MENTION_SCHEMA),
                [review.get("error") for review in batch],
                [review.get("language") for review in batch] if "language" in frame else None,
            )
            builder.add(Chunk(frame.iloc[start : start + 7]), analysis)
        return builder

    return create


@pytest.fixture(scope="session")
def write_page(create_builder, tmp_path_factory):
    """Return a function that writes the report on reviews and returns its path."""

    def write(reviews, labels=LABELS, max_payload_bytes=10**7, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        create_builder(reviews, **options).write(
            path, labels=labels, model_name="toy", max_payload_bytes=max_payload_bytes
        )
        return path

    return write
