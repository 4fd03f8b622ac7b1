"""The analyzed reviews of a whole file, in the columnar form that a report aggregates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kerassent.reports.periods import Periods
from kerassent.reports.ratings import Ratings
from kerassent.reports.themes import assign_themes
from kerassent.schema.analysis import join_opinions
from kerassent.schema.labels import POLARITIES, get_polarity_names

BLANK_GROUP = "(blank)"
TEXT_SEPARATOR = "\0"

# Leading words that do not change an opinion: "was very rude" counts as "rude".
_PHRASE_PREFIX = (
    r"^(?:(?:is|are|was|were|been|a|an|the|very|so|really|extremely|super|quite|pretty|"
    r"absolutely|incredibly|totally|completely|just|always|bit|most) )+"
)
# Function words that say nothing alone. A quantifier is informative only beside a term.
_EMPTY_PHRASE = r"|i|me|my|we|us|you|they|them|it|the|a|to|of|be|is|was|have|very|too|not|never"
_QUANTIFIERS = ("no", "more", "less", "little", "lack of", "nothing", "high", "low")


@dataclass(frozen=True)
class ReportDataset:
    """The reviews that were analyzed, with their mentions and opinions.

    Attributes:
        source_rows: Each review's row in the source. The index's name is the word for a row.
        text_columns: The names of the text columns.
        texts: Each review's text columns, joined by `TEXT_SEPARATOR` and encoded as UTF-8.
        labels: The polarity names, with negative, neutral and positive first.
        mentions: Sorted by `review`. `column` and `label` are indices into `text_columns` and
            `labels`; `theme`, `term` and `category` are categorical; `start`, `end`,
            `confidence` and `evidence` are the model's.
        opinions: Sorted by `mention`, with a categorical `phrase`, `start` and `end`. A
            non-neutral mention without opinions has the span of its evidence, with no phrase.
        dates: Each review's date, or `None` without a date column.
        periods: The time axis, or `None` if no review has a date.
        groups: Each review's group, for each group column.
        languages: Each review's language code, or `None` if the model detects none.
        ratings: Each review's rating, or `None` without a rating column.
    """

    source_rows: pd.Index
    text_columns: list[str]
    texts: list[bytes]
    labels: list[str]
    mentions: pd.DataFrame
    opinions: pd.DataFrame
    dates: np.ndarray | None
    periods: Periods | None
    groups: dict[str, pd.Categorical]
    languages: pd.Categorical | None
    ratings: Ratings | None

    def __len__(self) -> int:
        return len(self.texts)


def encode_groups(values: Sequence[str]) -> pd.Categorical:
    """Merge values that differ in case or spacing, under their commonest spelling."""
    codes, distinct = pd.factorize(pd.Series(values, dtype="str"))
    spellings = pd.Series([" ".join(value.split()) or BLANK_GROUP for value in distinct])
    by_count = spellings.iloc[np.argsort(-np.bincount(codes), kind="stable")]
    names = by_count.groupby(by_count.map(str.casefold)).transform("first").sort_index()
    return encode_by_frequency(names.to_numpy()[codes])


def encode_by_frequency(values: Sequence[str | None] | pd.Series | np.ndarray) -> pd.Categorical:
    """Return `values` as a categorical whose categories are in descending order of frequency."""
    codes, categories = pd.factorize(pd.Series(values, dtype="str"))
    order = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(categories)), kind="stable")
    ranks = np.append(np.argsort(order), -1)
    return pd.Categorical.from_codes(ranks[codes], categories[order])


def sort_labels(model_labels: Sequence[str]) -> list[str]:
    """Return the distinct polarity names of `model_labels`, standard polarities first."""
    names = list(dict.fromkeys(get_polarity_names(model_labels).values()))
    return sorted(names, key=lambda name: POLARITIES.index(name) if name in POLARITIES else 3)


def encode_mentions(
    table: pa.Table,
    text_columns: Sequence[str],
    model_labels: Sequence[str],
    product_names: Sequence[str],
) -> pd.DataFrame:
    """Convert the mentions of an `Analysis` to `ReportDataset.mentions`."""
    frame = table.drop_columns(["opinions", "column", "polarity", "aspect"]).to_pandas()
    frame["term"] = pc.utf8_lower(table["aspect"]).to_pandas()
    frame["opinions"] = join_opinions(table["opinions"]).to_pandas()
    labels, polarity_names = sort_labels(model_labels), get_polarity_names(model_labels)
    label_indices = np.array([labels.index(polarity_names[label]) for label in model_labels])
    return frame[["review", "confidence", "evidence"]].assign(
        column=_find_indices(table["column"], text_columns),
        label=label_indices[_find_indices(table["polarity"], model_labels)],
        theme=encode_by_frequency(assign_themes(frame, product_names)),
        term=encode_by_frequency(frame["term"]),
        category=encode_by_frequency(frame["category"]),
        start=frame["start"].fillna(0).astype(np.int32),
        end=frame["end"].fillna(0).astype(np.int32),
    )


def encode_opinions(table: pa.Table) -> pd.DataFrame:
    """Convert the mentions of an `Analysis` to `ReportDataset.opinions`."""
    lists = table["opinions"].combine_chunks()
    opinions = lists.flatten()
    spellings = opinions.field("text").dictionary_encode()
    phrases = (
        spellings.dictionary.to_pandas()
        .str.lower()
        .str.replace("’", "'")
        .str.replace(r"\s+", " ", regex=True)
        .str.strip(' .,;:!?"“”')
        .str.replace(_PHRASE_PREFIX, "", regex=True)
    )
    phrases = phrases.mask(phrases.str.fullmatch(_EMPTY_PHRASE)).iloc[spellings.indices]
    mentions = pc.list_parent_indices(lists).to_numpy()
    is_implicit = table["aspect"].is_null().to_numpy()[mentions]
    return pd.DataFrame(
        {
            "mention": mentions,
            "phrase": encode_by_frequency(phrases.mask(is_implicit & phrases.isin(_QUANTIFIERS))),
            "start": opinions.field("start").to_numpy(),
            "end": opinions.field("end").to_numpy(),
        }
    )


def append_evidence_spans(
    opinions: pd.DataFrame, mentions: pd.DataFrame, texts: Sequence[bytes], labels: Sequence[str]
) -> pd.DataFrame:
    """Add the span of the evidence of each non-neutral mention that has no opinions."""
    is_selected = (np.array(labels) != "neutral")[mentions["label"]]
    is_selected[opinions["mention"]] = False
    selected = mentions.loc[is_selected, ["review", "column", "start", "evidence"]].dropna()
    spans = []
    for mention, review, column, term_start, evidence in selected.itertuples(name=None):
        text = texts[review].decode().split(TEXT_SEPARATOR)[column]
        # A clause can occur twice. Prefer the occurrence that contains the term.
        start = text.find(evidence, max(0, term_start - len(evidence)))
        if start >= 0 or (start := text.rfind(evidence)) >= 0:
            spans.append((mention, start, start + len(evidence)))
    added = pd.DataFrame(spans, columns=["mention", "start", "end"], dtype=int)
    added["phrase"] = pd.Series(index=added.index, dtype=opinions["phrase"].dtype)
    return pd.concat([opinions, added]).sort_values("mention", kind="stable", ignore_index=True)


def _find_indices(values: pa.ChunkedArray, choices: Sequence[str]) -> np.ndarray:
    return pc.index_in(values, pa.array(choices, pa.string())).to_numpy()
