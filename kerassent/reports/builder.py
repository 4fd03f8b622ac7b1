"""Collection of analyzed chunks into one report."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import date
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from kerassent.io.dates import DateParser
from kerassent.io.table import Chunk, Table
from kerassent.io.writers import write_atomically
from kerassent.reports import dataset as datasets
from kerassent.reports.dataset import TEXT_SEPARATOR, ReportDataset
from kerassent.reports.payload import MAX_PAYLOAD_BYTES, build_payload
from kerassent.reports.periods import assign_periods
from kerassent.reports.ratings import check_rating_column, parse_ratings
from kerassent.reports.rendering import SkippedRows, render_page
from kerassent.schema.analysis import Analysis

logger = logging.getLogger("kerassent")

_MAX_LISTED_ERROR_COUNT = 20


class ReportBuilder:
    """Accumulates the analysis of a table, chunk by chunk, and writes the report.

    Args:
        table: The opened input.
        date_column: The column of dates, for trends.
        group_columns: The columns whose groups are compared.
        rating_column: The column of ratings, for the regression.
        day_first: How to read a date such as 01/02/2024 if no other date in the column decides.

    Raises:
        KerassentError: If `date_column` holds no dates or `rating_column` no ratings.

    Example:
        >>> builder = ReportBuilder(table, date_column="date")
        >>> for chunk in table.iter_chunks():
        ...     builder.add(chunk, analyzer.analyze({"text": chunk.get_strings("text")}))
        >>> builder.write("report.html", labels=predictor.labels, model_name="bundled")
    """

    def __init__(
        self,
        table: Table,
        *,
        date_column: Hashable | None = None,
        group_columns: Sequence[Hashable] = (),
        rating_column: Hashable | None = None,
        day_first: bool | None = None,
    ) -> None:
        if rating_column is not None:
            check_rating_column(table, rating_column)
        self._date_parser = (
            None if date_column is None else DateParser(table, date_column, day_first)
        )
        self._table_name, self._source_name = table.name, Path(table.name).name
        self._group_columns, self._rating_column = list(group_columns), rating_column
        self._skipped = SkippedRows()
        self._text_columns: list[str] = []
        self._texts: list[bytes] = []
        self._source_rows: list[pd.Index] = []
        self._mentions: list[pa.Table] = []
        self._dates: list[date | None] = []
        self._languages: list[str | None] = []
        self._cells: defaultdict[Hashable, list[str]] = defaultdict(list)

    def add(self, chunk: Chunk, analysis: Analysis) -> None:
        """Add the rows of `chunk` and their `analysis`, which must have grouped terms."""
        self._text_columns = list(analysis.texts)
        rows = list(zip(*analysis.texts.values(), strict=True))
        is_kept = self._select_rows(chunk, analysis, rows)
        mentions = analysis.mentions.filter(is_kept[analysis.mentions["review"].to_numpy()])
        indices = len(self._texts) + np.cumsum(is_kept) - 1
        reviews = pa.array(indices[mentions["review"].to_numpy()])
        self._mentions.append(mentions.drop_columns("review").append_column("review", reviews))
        self._texts += map(_encode_texts, compress(rows, is_kept))
        self._source_rows.append(chunk.frame.index.to_flat_index()[is_kept])
        self._languages += compress(analysis.languages or (), is_kept)
        if self._date_parser:
            self._dates += compress(self._date_parser.parse(chunk.frame), is_kept)
        for column in {*self._group_columns, self._rating_column} - {None}:
            self._cells[column] += compress(chunk.get_strings(column), is_kept)

    def build_dataset(self, labels: Sequence[str]) -> ReportDataset:
        """Return the reviews added so far. `labels` are the model's polarity labels."""
        groups = {
            str(column): datasets.encode_groups(self._cells[column])
            for column in self._group_columns
        }
        product_names = [
            Path(self._source_name).stem,
            *(name for values in groups.values() for name in values.categories[:1000]),
        ]
        table, names = pa.concat_tables(self._mentions), datasets.sort_labels(labels)
        mentions = datasets.encode_mentions(table, self._text_columns, labels, product_names)
        opinions = datasets.encode_opinions(table)
        dates = pd.Series(self._dates, dtype="M8[s]").to_numpy("M8[D]")
        ratings = None
        if self._rating_column is not None:
            ratings = parse_ratings(self._cells[self._rating_column], str(self._rating_column))
        return ReportDataset(
            source_rows=self._source_rows[0].append(self._source_rows[1:]),
            text_columns=self._text_columns,
            texts=self._texts,
            labels=names,
            mentions=mentions,
            opinions=datasets.append_evidence_spans(opinions, mentions, self._texts, names),
            dates=dates if self._date_parser else None,
            periods=assign_periods(dates),
            groups=groups,
            languages=(
                datasets.encode_by_frequency([code or "und" for code in self._languages])
                if any(self._languages)
                else None
            ),
            ratings=ratings,
        )

    def write(
        self,
        path: str | Path,
        *,
        labels: Sequence[str],
        model_name: str,
        max_payload_bytes: int = MAX_PAYLOAD_BYTES,
    ) -> None:
        """Write the report atomically.

        Args:
            path: The HTML file.
            labels: The model's polarity labels.
            model_name: The name of the model, for the footer.
            max_payload_bytes: The size of embedded data above which texts are sampled.
        """
        dataset = self.build_dataset(labels)
        payload = build_payload(dataset, max_payload_bytes)
        page = render_page(dataset, payload, self._skipped, self._source_name, model_name)
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_text(page, "utf-8", "replace")
        if self._date_parser and (description := self._date_parser.describe()):
            logger.warning(description)
        if dataset.ratings and (count := dataset.ratings.unrated_count):
            logger.info(f"Reviews with no rating in {dataset.ratings.column!r}: {count:,}.")
        if payload.text_count < len(dataset):
            logger.warning(
                f"The report includes the text of {payload.text_count:,} of {len(dataset):,} "
                "reviews. Its counts cover all of them."
            )

    def _select_rows(
        self, chunk: Chunk, analysis: Analysis, rows: list[tuple[str, ...]]
    ) -> np.ndarray:
        """Return which rows were analyzed, and record why the others were not."""
        errors = chunk.merge_errors(analysis.errors)
        has_text = np.array([any(map(str.strip, texts)) for texts in rows], bool)
        has_error = np.array([bool(error) for error in errors], bool)
        self._skipped.empty_count += int((~has_text & ~has_error).sum())
        self._skipped.error_count += int(has_error.sum())
        remaining = _MAX_LISTED_ERROR_COUNT - len(self._skipped.errors)
        for index in np.flatnonzero(has_error)[:remaining]:
            message = str(errors[index]).replace(self._table_name, self._source_name)
            self._skipped.errors.append((str(chunk.frame.index[index]), message))
        return has_text & ~has_error


def _encode_texts(texts: tuple[str, ...]) -> bytes:
    """Both replacements are one character for one, so offsets stay valid."""
    joined = TEXT_SEPARATOR.join([text.replace(TEXT_SEPARATOR, " ") for text in texts])
    return joined.encode("utf-8", "replace")
