"""The workflow from a file or DataFrame of reviews to a table, JSON Lines and a report."""

import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO, cast

import pandas as pd
import pyarrow.compute as pc

from kerassent.api.loading import ModelSource, resolve_predictor
from kerassent.api.read_keywords import ReadKeywords, make_read_options
from kerassent.errors import KerassentError
from kerassent.inference.analysis import Analyzer
from kerassent.inference.text_columns import (
    ColumnNames,
    open_reviews,
    select_text_columns,
    to_name_list,
)
from kerassent.inference.themes import ThemeSource, load_themes
from kerassent.io.readers import Source
from kerassent.io.records import Chunk
from kerassent.io.table import Table
from kerassent.io.writers import check_output_path, stream_json_lines, write_table
from kerassent.presets.loading import load
from kerassent.schema.analysis import Analysis
from kerassent.schema.labels import POLARITIES, get_polarity_names

type FilePath = str | os.PathLike[str]

logger = logging.getLogger(__name__)


@dataclass
class AnalysisSummary:
    """The counts of one run. Each row has mentions, has none, or has an error.

    Attributes:
        labels: The model's labels.
        row_count: The number of reviews.
        with_mentions_count: Reviews with at least one mention and no error.
        error_count: Reviews that could not be read or analyzed.
        mention_count: The number of mentions.
        unassigned_count: Mentions without a theme, if themes were given.
        language_counts: Reviews by language, if the model detects languages.
        error_counts: Reviews by error message.
    """

    labels: Sequence[str]
    row_count: int = 0
    with_mentions_count: int = 0
    error_count: int = 0
    mention_count: int = 0
    unassigned_count: int = 0
    language_counts: Counter[str] = field(default_factory=Counter)
    error_counts: Counter[str] = field(default_factory=Counter)
    _polarity_counts: Counter[tuple[str, str]] = field(default_factory=Counter, repr=False)

    @property
    def without_mentions_count(self) -> int:
        """The number of reviews with neither a mention nor an error."""
        return self.row_count - self.with_mentions_count - self.error_count

    def add_batch(self, analysis: Analysis) -> None:
        """Add the counts of one batch."""
        mentions = analysis.mentions
        self.row_count += len(analysis)
        self.mention_count += len(mentions)
        self.error_counts.update(filter(None, analysis.errors))
        self.error_count = self.error_counts.total()
        self.with_mentions_count += int(
            (analysis.count_mentions() > 0)[pd.isna(analysis.errors)].sum()
        )
        self.language_counts.update(filter(None, analysis.languages or ()))
        if "theme" in mentions.column_names:
            names = mentions["theme"]
            self.unassigned_count += names.null_count
        else:
            names = pc.coalesce(mentions["aspect_group"], mentions["category"])
        pairs = mentions.select(["polarity"]).append_column("name", names).drop_null()
        for row in pairs.group_by(["name", "polarity"]).aggregate([([], "count_all")]).to_pylist():
            self._polarity_counts[row["name"], row["polarity"]] += row["count_all"]

    def rank_aspects(self) -> pd.DataFrame:
        """Return the mentions of each theme or term group by polarity, most mentioned first."""
        polarity_names = get_polarity_names(self.labels)
        columns = [name for name in reversed(POLARITIES) if name in polarity_names.values()]
        columns = list(dict.fromkeys([*columns, *polarity_names.values()]))
        counts: dict[str, Counter[str]] = {}
        for (name, label), count in self._polarity_counts.items():
            counts.setdefault(name, Counter())[polarity_names[label]] += count
        names = sorted(counts, key=lambda name: (-counts[name].total(), name))
        rows = [[counts[name].total(), *(counts[name][c] for c in columns)] for name in names]
        return pd.DataFrame(rows, pd.Index(names, name="aspect"), ["mentions", *columns])

    def describe(self) -> str:
        """Return the counts as sentences, one on each line."""
        lines = [
            f"{self.mention_count:,} mentions in {self.row_count:,} reviews: "
            f"{self.with_mentions_count:,} with aspects, {self.without_mentions_count:,} without, "
            f"{self.error_count:,} with an `error`."
        ]
        lines += [f"Error in {n:,}: {error}." for error, n in self.error_counts.most_common(3)]
        if self.unassigned_count:
            lines.append(f"{self.unassigned_count:,} mentions fit no theme.")
        if self.language_counts:
            counts = (f"{code} {count:,}" for code, count in self.language_counts.most_common())
            lines.append(f"Reviews by language: {', '.join(counts)}.")
        return "\n".join(lines)


def analyze_file(
    source: Source,
    *,
    model: ModelSource | None = None,
    output: FilePath | TextIO | None = None,
    report: FilePath | None = None,
    aspects: Sequence[str] = (),
    themes: ThemeSource | None = None,
    save_themes: FilePath | None = None,
    text_column: ColumnNames = None,
    pros_column: ColumnNames = None,
    cons_column: ColumnNames = None,
    keep_columns: ColumnNames = None,
    date_column: str | None = None,
    group_column: ColumnNames = None,
    rating_column: str | None = None,
    day_first: bool | None = None,
    on_progress: Callable[[int], None] | None = None,
    **read_keywords: Any,
) -> AnalysisSummary:
    """Analyze every review of a file or DataFrame, in chunks, and write the results.

    The input, the options and the output paths are validated before the model is loaded.

    Args:
        source: A file of reviews, or a DataFrame.
        model: An export's directory, a preset's name or a `Predictor`. Default: `kerassent.load()`.
        output: A `.csv`, `.tsv`, `.xlsx` or `.parquet` path for one row per mention; a `.jsonl`
            path or a text stream for one object per review.
        report: The path of an HTML report.
        aspects: Terms to search for and score, in place of extraction.
        themes: Theme names, example phrases by name, or the path of a TOML file.
        save_themes: A TOML path for the refined `themes` or, without any, the groups of terms.
        text_column: One or more text columns. By default they are detected.
        pros_column: The column whose bare mentions are positive.
        cons_column: The column whose bare mentions are negative.
        keep_columns: The input columns that `output` repeats. Default: all.
        date_column: The column of dates, for the report's trends.
        group_column: One or more columns that the report compares.
        rating_column: The column of ratings, for the report's effect estimates.
        day_first: Whether 01/02/2024 is 1 February. By default it is inferred from the dates.
        on_progress: Called with the number of rows of each finished chunk.
        **read_keywords: `read_options`, or single options such as `encoding` and `sheet`.

    Returns:
        The counts of the run.

    Example:
        >>> reviews = pd.DataFrame({"text": ["Great pizza, but the waiter was rude."]})
        >>> kerassent.analyze_file(reviews, output="aspects.csv").mention_count
        2
    """
    if (date_column or group_column or rating_column) and not report:
        raise KerassentError("`date_column`, `group_column` and `rating_column` require `report`.")
    output_path = Path(output) if isinstance(output, str | os.PathLike) else None
    _check_output_paths(source, themes, output_path, report, save_themes)
    themes = None if themes is None else load_themes(themes)

    read_options = make_read_options(cast(ReadKeywords, read_keywords))
    table = open_reviews(source, read_options, text_column, pros_column, cons_column)
    date = table.find_column(date_column, "date_column") if date_column else None
    rating = table.find_column(rating_column, "rating_column") if rating_column else None
    groups = [table.find_column(name, "group_column") for name in to_name_list(group_column)]
    kept_columns = [table.find_column(name, "keep_columns") for name in to_name_list(keep_columns)]
    other_columns = [column for column in (date, rating, *groups) if column is not None]
    text_columns = select_text_columns(table, text_column, pros_column, cons_column, other_columns)
    builder = None
    if report:
        from kerassent.reports.builder import ReportBuilder  # slow to import

        builder = ReportBuilder(
            table, date_column=date, group_columns=groups, rating_column=rating, day_first=day_first
        )

    predictor = (
        load(threads_per_op=1) if model is None else resolve_predictor(model, threads_per_op=1)
    )
    analyzer = predictor.create_analyzer(aspects, themes, group_terms=True)
    summary = AnalysisSummary(predictor.labels)
    is_table = output_path is not None and output_path.suffix.lower() != ".jsonl"
    to_frame = Analysis.to_mention_frame if is_table else Analysis.to_review_frame

    def generate_frames() -> Iterator[pd.DataFrame]:
        for chunk, analysis in _analyze_chunks(analyzer, table, text_columns):
            summary.add_batch(analysis)
            if builder:
                builder.add(chunk, analysis)
            if output:
                frame = chunk.frame
                if keep_columns is not None:
                    frame = frame.reindex(columns=list(dict.fromkeys(kept_columns)))
                yield to_frame(analysis, frame, source_rows=True)
            if on_progress:
                on_progress(len(chunk))

    if isinstance(output, str | os.PathLike):
        write_table(generate_frames(), Path(output), list(text_columns) if is_table else None)
    elif output:
        stream_json_lines(generate_frames(), output)
    else:
        deque(generate_frames(), maxlen=0)
    logger.info(table.describe(list(text_columns)))
    if builder and report:
        builder.write(Path(report), labels=predictor.labels, model_name=predictor.record["model"])
    if save_themes:
        if not analyzer.themes or not analyzer.themes.items:
            raise KerassentError(f"{table.name} has no terms to write to `save_themes`.")
        analyzer.themes.save(Path(save_themes))
    return summary


def _check_output_paths(
    source: Source,
    themes: ThemeSource | None,
    output: Path | None,
    report: FilePath | None,
    save_themes: FilePath | None,
) -> None:
    inputs = [source, themes if isinstance(themes, str | os.PathLike) else None]
    if output:
        check_output_path(output, inputs)
    if report:
        check_output_path(Path(report), inputs, (".html", ".htm"))
    if save_themes:
        check_output_path(Path(save_themes), inputs, (".toml",))


def _analyze_chunks(
    analyzer: Analyzer, table: Table, text_columns: Mapping[Hashable, str | None]
) -> Iterator[tuple[Chunk, Analysis]]:
    """Yield each chunk's result. The model runs in a thread, beside reading and the consumer."""

    def extract_chunk(chunk: Chunk) -> tuple[Chunk, Analysis]:
        return chunk, analyzer.extract_chunk(chunk, text_columns)

    executor = ThreadPoolExecutor(max_workers=1)
    try:
        for chunk, analysis in executor.map(extract_chunk, table.iter_chunks(), buffersize=1):
            yield chunk, analyzer.assign_themes(analysis)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
