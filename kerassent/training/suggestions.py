"""Active learning: selecting the terms whose correction would teach a tagger the most."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import entropy

from kerassent.inference.extraction import extract_mentions
from kerassent.inference.saved_model import Export
from kerassent.io.triplets import find_phrase
from kerassent.models.tagger import OUTSIDE, AspectTagger
from kerassent.preprocessing.tokenizer import WordTokenizer
from kerassent.schema.documents import Span
from kerassent.schema.labels import NOT_AN_ASPECT
from kerassent.training.correction_targets import find_span_ids
from kerassent.training.tagger_data import TAG_HEADS, align_span, encode_passages
from kerassent.training.tagger_predictions import predict_targets

_MIN_TERM_PROBABILITY = 0.15  # for a term that `analyze` does not extract
_REPEAT_DISCOUNT = 0.5  # of a candidate's score, for each selected row with its term or its text

log = logging.getLogger(__name__)


def find_candidates(
    export: Export, tagger: AspectTagger, tokenizer: WordTokenizer, texts: Sequence[str]
) -> pd.DataFrame:
    """List the terms that `export` extracts from `texts`, and those that it nearly does.

    Returns:
        One row a term: `text`, `aspect`, `start`, `end`, the model's `label`, which may be
        `NOT_AN_ASPECT`, that label's `confidence`, and the `entropy` of all the labels.
    """
    extraction = extract_mentions(export, texts)
    for error, count in pd.Series(extraction.errors).value_counts().items():
        log.warning("Skipped %s texts: %s.", f"{count:,}", error)
    labels: list[dict[Span, str]] = [{} for _ in texts]
    for row in extraction.mentions.to_pylist():
        if row["aspect"]:
            labels[row["review"]][Span(row["start"], row["end"])] = row["polarity"]

    passages = encode_passages(tokenizer, texts)
    by_word = predict_targets(tagger, passages).by_word
    mentions, terms = (by_word[head].astype(np.float32) for head in TAG_HEADS[:2])
    tags = np.where(terms[:, [OUTSIDE]] < mentions[:, [OUTSIDE]], terms, mentions)
    names = [*tagger.labels.polarities, NOT_AN_ASPECT]
    rows = []
    for index in np.flatnonzero(pd.isna(extraction.errors)).tolist():
        text, extracted = texts[index], labels[index]
        words = slice(*passages.text_splits[index : index + 2])
        starts, ends = (passages.by_word[name][words] for name in ("starts", "ends"))
        span_ids = find_span_ids(tags[words], _MIN_TERM_PROBABILITY)
        spans = (
            Span(int(starts[span_ids == i][0]), int(ends[span_ids == i][-1]))
            for i in np.unique(span_ids[span_ids > 0])
        )
        missed = {
            span: NOT_AN_ASPECT
            for span in spans
            if any(map(str.isalpha, text[slice(*span)]))
            and not any(span.start < other.end and other.start < span.end for other in extracted)
        }
        for span, label in (extracted | missed).items():
            indices = align_span(passages, words, span)
            outside = tags[indices, OUTSIDE].mean()
            polarity = by_word["polarity"][indices].sum(axis=0, dtype=np.float32)
            probabilities = [*(1 - outside) * polarity / polarity.sum(), outside]
            confidence = float(probabilities[names.index(label)])
            rows.append((text, text[slice(*span)], *span, label, confidence, probabilities))
    columns = ["text", "aspect", "start", "end", "label", "confidence", "entropy"]
    candidates = pd.DataFrame(rows, columns=columns)
    return candidates.assign(entropy=entropy([row[-1] for row in rows], axis=-1))


def select_candidates(candidates: pd.DataFrame, count: int) -> pd.DataFrame:
    """Greedily select `count` rows that are uncertain and frequent, and vary in term and text."""
    term_ids = pd.factorize(candidates["aspect"].astype(str).str.casefold())[0]
    text_ids = pd.factorize(candidates["text"])[0]
    scores = candidates["entropy"].to_numpy() * np.sqrt(np.log1p(np.bincount(term_ids)[term_ids]))
    selected = []
    for _ in range(min(count, len(candidates))):
        selected.append(index := int(scores.argmax()))
        for ids in (term_ids, text_ids):
            scores[ids == ids[index]] *= _REPEAT_DISCOUNT
        scores[index] = -np.inf
    return candidates.iloc[selected]


def make_sheet(selected: pd.DataFrame) -> pd.DataFrame:
    """Return the rows as labelled data that stays valid when a term is edited.

    Offsets would then be stale, so a later mention is located by `ordinal` instead.
    """
    ordinals = [
        None
        if find_phrase(text, term) == (start, end)
        else sum(text.startswith(term, offset) for offset in range(start))
        for text, term, start, end in selected[["text", "aspect", "start", "end"]].to_numpy()
    ]
    sheet = selected[["text", "aspect", "label"]].reset_index(drop=True)
    confidences = selected["confidence"].to_numpy(float).round(2)
    return sheet.assign(ordinal=pd.array(ordinals, "Int64"), confidence=confidences)
