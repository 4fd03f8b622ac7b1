"""Analysis of reviews that have one or more text columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerassent.errors import KerassentError
from kerassent.inference.extraction import Extraction, extract_mentions, has_output, score_terms
from kerassent.inference.grouping import TermGrouper
from kerassent.inference.text_columns import is_placeholder, select_translation
from kerassent.inference.theme_matching import ThemeMatcher
from kerassent.inference.themes import Themes, ThemeSource, load_themes
from kerassent.io.records import Chunk
from kerassent.preprocessing.matching import TermMatcher
from kerassent.schema.analysis import OPINION_TYPE, Analysis, make_list_array, replace_columns
from kerassent.schema.labels import get_polarity_names

if TYPE_CHECKING:
    from kerassent.inference.saved_model import Export


class Analyzer:
    """Analyzes the batches of one data set, with the same themes and term groups in each.

    Args:
        export: The loaded model.
        aspects: Terms to search for and score. By default the model extracts the aspects.
        themes: Theme names, example phrases by name, the path of a TOML file, or `Themes`.
        group_terms: Whether to add the column `aspect_group` to the mentions.

    Example:
        >>> analyzer = kerassent.load().create_analyzer(themes=["food", "service"])
        >>> analyzer.analyze({"text": ["The waiter was rude."]}).mentions["theme"].to_pylist()
        ['service']
    """

    def __init__(
        self,
        export: Export,
        aspects: Sequence[str] = (),
        themes: ThemeSource | None = None,
        *,
        group_terms: bool = False,
    ) -> None:
        if isinstance(aspects, str):
            raise TypeError(f"`aspects` must be a list of terms, such as [{aspects!r}].")
        if not aspects and "analyze" not in export.signatures:
            raise KerassentError(
                f"{export.path} was trained without `find_aspects` and cannot extract aspects. "
                "Set `aspects` to the terms to search for, or use the bundled model."
            )
        self._export = export
        self._term_matcher = TermMatcher(aspects) if aspects else None
        self._theme_matcher = None if themes is None else ThemeMatcher(load_themes(themes))
        self._grouper = TermGrouper(merge_synonyms=not aspects) if group_terms else None
        polarity_names = get_polarity_names(export.record["labels"])
        self._labels = {polarity: label for label, polarity in polarity_names.items()}

    @property
    def themes(self) -> Themes | None:
        """The given themes as refined so far or, without any, the groups of terms."""
        if self._theme_matcher:
            return self._theme_matcher.themes
        return self._grouper.to_themes() if self._grouper else None

    def analyze(
        self, texts: Mapping[str, list[str]], polarities: Mapping[str, str | None] | None = None
    ) -> Analysis:
        """Analyze one batch of reviews.

        Args:
            texts: For each text column, every review's text.
            polarities: "positive" for a pros column and "negative" for a cons column.
        """
        return self.assign_themes(self.extract(texts, polarities or {}))

    def extract_chunk(self, chunk: Chunk, columns: Mapping[Hashable, str | None]) -> Analysis:
        """Call `extract` on the `columns` of a chunk, and include the chunk's read errors."""
        analysis = self.extract(
            {str(column): chunk.get_strings(column) for column in columns},
            {str(column): polarity for column, polarity in columns.items()},
        )
        return replace(analysis, errors=chunk.merge_errors(analysis.errors))

    def extract(
        self, texts: Mapping[str, list[str]], polarities: Mapping[str, str | None]
    ) -> Analysis:
        """Run the model: the first half of `analyze`. It is stateless and thread-safe."""
        names = list(texts)
        column_polarities = [polarities.get(name) for name in names]
        # A cell is one review's text in one column. Its id is review * len(names) + column.
        cells = [
            (review * len(names) + column, *select_translation(text))
            for review, row in enumerate(zip(*texts.values(), strict=True))
            for column, text in enumerate(row)
            if text and not (column_polarities[column] and is_placeholder(text))
        ]
        cell_texts = [text for _, _, text in cells]
        offsets = np.array([offset for _, offset, _ in cells], np.int32)
        reviews, columns = np.divmod(np.array([cell[0] for cell in cells], np.int32), len(names))
        extraction = self._run_model(cell_texts)

        cell_indices = extraction.mentions["review"].to_numpy()
        mentions = replace_columns(
            _shift_offsets(extraction.mentions, offsets[cell_indices]),
            review=reviews[cell_indices],
            column=pa.array(names, pa.string()).take(columns[cell_indices]),
        )
        if any(column_polarities):
            labels = pa.array([self._labels.get(p or "") for p in column_polarities], pa.string())
            mentions = self._apply_column_labels(mentions, labels.take(columns[cell_indices]))

        review_count = len(texts[names[0]])
        errors: list[str | None] = [None] * review_count
        for index in np.flatnonzero(extraction.errors):
            prefix = f"{names[columns[index]]}: " if len(names) > 1 else ""
            errors[reviews[index]] = prefix + extraction.errors[index]
        languages: list[str | None] | None = None
        if extraction.languages is not None:
            languages = [None] * review_count
            # A review's language is that of its longest text, which is assigned last.
            for index in np.argsort([len(text) for text in cell_texts], kind="stable"):
                languages[reviews[index]] = extraction.languages[index] or languages[reviews[index]]
        return Analysis(dict(texts), mentions, errors, languages)

    def assign_themes(self, analysis: Analysis) -> Analysis:
        """Add `aspect_group` and `theme`: the second half of `analyze`. Call it in batch order."""
        mentions = analysis.mentions
        languages = pa.array(analysis.languages or [None] * len(analysis), pa.string())
        languages = languages.take(mentions["review"]).combine_chunks()
        if self._grouper:
            groups = self._grouper.assign_groups(mentions["aspect"].combine_chunks(), languages)
            mentions = mentions.append_column("aspect_group", groups)
        if self._theme_matcher:
            themes = self._theme_matcher.assign_themes(mentions, languages)
            mentions = mentions.append_column("theme", themes)
        return replace(analysis, mentions=mentions)

    def _run_model(self, texts: list[str]) -> Extraction:
        if self._term_matcher:
            return score_terms(self._export, texts, self._term_matcher)
        return extract_mentions(self._export, texts)

    def _apply_column_labels(self, mentions: pa.Table, column_labels: pa.Array) -> pa.Table:
        """Give each bare or neutral mention its label in `column_labels`, unless that is null."""
        is_bare = pc.equal(mentions["polarity"], self._labels.get("neutral", ""))
        # A named term lacks opinions whenever the model did not extract it, so it is not bare.
        if not self._term_matcher and has_output(self._export, "analyze", "opinion"):
            is_bare = pc.or_(is_bare, pc.equal(pc.list_value_length(mentions["opinions"]), 0))
        polarity = pc.coalesce(pc.if_else(is_bare, column_labels, None), mentions["polarity"])
        terms = mentions["aspect"].drop_null().unique().to_pylist()
        placeholders = pa.array(filter(is_placeholder, terms), pa.string())
        is_empty = pc.and_(pc.is_in(mentions["aspect"], placeholders), column_labels.is_valid())
        return replace_columns(mentions, polarity=polarity).filter(pc.invert(is_empty))


def _shift_offsets(mentions: pa.Table, shifts: np.ndarray) -> pa.Table:
    """Add each mention's value in `shifts` to the offsets of its term and of its opinions."""
    if not shifts.any():
        return mentions
    lists = mentions["opinions"].combine_chunks()
    lengths = lists.value_lengths().to_numpy()
    text, *offsets = lists.flatten().flatten()
    opinions = pa.StructArray.from_arrays(
        [text, *(pc.add(each, np.repeat(shifts, lengths)) for each in offsets)],
        fields=list(OPINION_TYPE),
    )
    return replace_columns(
        mentions,
        start=pc.add(mentions["start"], shifts),
        end=pc.add(mentions["end"], shifts),
        opinions=make_list_array(lengths, opinions),
    )
