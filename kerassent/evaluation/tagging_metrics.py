"""Precision, recall and F1 of the aspects that a model extracts."""

from collections.abc import Sequence
from typing import Any

from kerassent.data.categories import map_category
from kerassent.evaluation.metrics import Scores, compute_set_scores, match_label_aliases
from kerassent.inference.extraction import extract_mentions, has_output
from kerassent.inference.predictor import Predictor
from kerassent.schema.documents import Document, Span

type Items = dict[str, set[tuple]]


def score_tagging(predictor: Predictor, documents: Sequence[Document]) -> Scores:
    """Score what each document's scheme annotates, with the term head of that scheme.

    Returns:
        Scores for those of `terms`, `terms_with_polarity`, `triplets` and `categories` that the
        data annotates and the model predicts. Spans must match exactly. A triplet is a term, or
        none for an implicit aspect, with one opinion span and the polarity.
    """
    texts = [document.text for document in documents]
    terms = [document.scheme.terms or "" for document in documents]
    mentions: list[list[dict[str, Any]]] = [[] for _ in documents]
    for mention in extract_mentions(predictor.export, texts, terms).mentions.to_pylist():
        mentions[mention["review"]].append(mention)
    polarities = {each.polarity for document in documents for each in document.annotations}
    aliases = match_label_aliases(polarities - {""}, predictor.labels)
    categories = set(predictor.record["found_categories"])
    has_opinions = has_output(predictor.export, "analyze", "opinion")

    expected: Items = {}
    predicted: Items = {}
    for index, document in enumerate(documents):
        gold = _list_expected(document, aliases, categories)
        output = _list_predicted(mentions[index])
        unrated = {term for term, polarity in gold["terms_with_polarity"] if not polarity}
        for items in (gold, output):
            items["terms_with_polarity"] = {
                pair for pair in items["terms_with_polarity"] if pair[0] not in unrated
            }
        scheme = document.scheme
        names = ["terms", "terms_with_polarity"] if scheme.terms else []
        names += ["triplets"] if scheme.convention and has_opinions else []
        names += ["categories"] if scheme.categories else []
        for name in names:
            expected.setdefault(name, set()).update((index, item) for item in gold[name])
            predicted.setdefault(name, set()).update((index, item) for item in output[name])
    return {
        name: compute_set_scores(items, predicted[name])
        for name, items in expected.items()
        if items
    }


def _list_expected(document: Document, aliases: dict[str, str], categories: set[str]) -> Items:
    labeled = [(each, aliases.get(each.polarity, each.polarity)) for each in document.annotations]
    return {
        "terms": {each.aspect for each, _ in labeled if each.aspect},
        "terms_with_polarity": {(each.aspect, label) for each, label in labeled if each.aspect},
        "triplets": {(a.aspect, opinion, label) for a, label in labeled for opinion in a.opinions},
        # A category that the model lacks counts as its general one, if the model has that.
        "categories": {
            (name,)
            for each, _ in labeled
            for name in (
                [each.category] if each.category in categories else map_category(each.category)[:1]
            )
            if name in categories
        },
    }


def _list_predicted(mentions: list[dict[str, Any]]) -> Items:
    spans = [Span(each["start"], each["end"]) if each["aspect"] else None for each in mentions]
    pairs = list(zip(spans, mentions, strict=True))
    return {
        "terms": set(filter(None, spans)),
        "terms_with_polarity": {(span, each["polarity"]) for span, each in pairs if span},
        "triplets": {
            (span, Span(opinion["start"], opinion["end"]), each["polarity"])
            for span, each in pairs
            for opinion in each["opinions"]
        },
        "categories": {(each["category"],) for each in mentions if each["category"]},
    }
