"""Evaluation of theme assignment against human-labelled categories.

Run `python -m kerassent.experiments.theme_evaluation` to print the scores on the test splits.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from kerassent.data.corpora import load_documents
from kerassent.inference.theme_matching import ThemeMatcher
from kerassent.inference.themes import load_themes
from kerassent.schema.analysis import MENTION_SCHEMA
from kerassent.schema.documents import Annotation, Document
from kerassent.text.normalization import make_term_key

_RESTAURANT_THEMES = {name: name for name in ("food", "drinks", "service", "ambience", "location")}
# For each data set, the theme name of each category's entity (the part before "#"). Laptops have
# the entities with at least 100 training mentions.
THEME_NAMES = {
    "oats_hotels": {
        **{name: name for name in ("hotel", "rooms", "facilities", "service", "location")},
        "room_amenities": "room amenities",
        "food_drinks": "food and drinks",
    },
    "memd_laptop": {
        **{name: name for name in ("laptop", "keyboard", "display", "battery", "software")},
        **{name: name for name in ("hardware", "support")},
        "os": "operating system",
        "multimedia_devices": "multimedia devices",
    },
    "memd_restaurant": _RESTAURANT_THEMES,
    **{f"restaurants_{code}": _RESTAURANT_THEMES for code in ("es", "fr", "nl", "ru", "tr", "cs")},
}


class ThemeScores(NamedTuple):
    """The scores on one data set. An unassigned mention of a theme counts as an error.

    Attributes:
        mention_count: The number of mentions whose category is a theme.
        macro_recall: The mean recall of the themes.
        explicit_macro_recall: The same over the mentions that have a term.
        precision: The share of the assigned mentions, of any category, whose theme is correct.
        recalls: Each theme's recall.
    """

    mention_count: int
    macro_recall: float
    explicit_macro_recall: float
    precision: float
    recalls: dict[str, float]


def score_themes(
    documents: Iterable[Document],
    theme_names: Mapping[str, str],
    examples: Mapping[str, Sequence[str]] | None = None,
) -> ThemeScores:
    """Assign themes to the annotated terms and opinions of `documents`.

    The matcher receives no category. An annotation with neither a term nor an opinion is skipped.

    Args:
        documents: Annotated texts, treated as one file.
        theme_names: The theme name for each lower-case category entity.
        examples: Example phrases for each theme name. By default the names are used alone.
    """
    rows, languages, entities = [], [], []
    for document in documents:
        for annotation in document.annotations:
            if annotation.category and (annotation.aspect or annotation.opinions):
                term = annotation.aspect and document.text[slice(*annotation.aspect)]
                opinions = [{"text": document.text[slice(*span)]} for span in annotation.opinions]
                rows.append({"aspect": term, "opinions": opinions})
                languages.append(document.language or None)
                entities.append(_get_entity(annotation))
    mentions, names = pa.Table.from_pylist(rows, MENTION_SCHEMA), list(theme_names.values())
    matcher = ThemeMatcher(load_themes(examples or names))
    themes = matcher.assign_themes(mentions, pa.array(languages, pa.string()))
    actual = np.array(themes.fill_null("").to_pylist())
    expected = np.array([theme_names.get(entity, "") for entity in entities])

    def compute_recalls(mask: np.ndarray) -> dict[str, float]:
        samples = {name: actual[mask & (expected == name)] for name in names}
        return {name: float(np.mean(each == name)) for name, each in samples.items() if len(each)}

    recalls = compute_recalls(expected != "")
    explicit_recalls = compute_recalls(mentions["aspect"].is_valid().to_numpy())
    return ThemeScores(
        mention_count=int(np.sum(expected != "")),
        macro_recall=float(np.mean(list(recalls.values()))),
        explicit_macro_recall=float(np.mean(list(explicit_recalls.values()))),
        precision=float(np.mean((actual == expected)[actual != ""])),
        recalls=recalls,
    )


def select_examples(
    documents: Iterable[Document], theme_names: Mapping[str, str], count: int
) -> dict[str, list[str]]:
    """Return each theme's `count` most frequent terms. No term is in two themes."""
    term_counts = Counter(
        (document.text[slice(*annotation.aspect)].lower(), name)
        for document in documents
        for annotation in document.annotations
        if annotation.aspect and (name := theme_names.get(_get_entity(annotation)))
    )
    examples: dict[str, list[str]] = {name: [] for name in theme_names.values()}
    seen_keys = set()
    for (term, name), _ in term_counts.most_common():
        if (key := make_term_key(term)) not in seen_keys and len(examples[name]) < count:
            examples[name].append(term)
        seen_keys.add(key)
    return examples


def evaluate_themes(name: str, split: str = "test", example_count: int = 0) -> ThemeScores:
    """Call `score_themes` on one split of a data set.

    Args:
        name: A key of `THEME_NAMES`.
        split: The split to score.
        example_count: The number of training terms that each theme gets as examples.
    """
    documents, theme_names = load_documents(name), THEME_NAMES[name]
    examples = select_examples(documents["train"], theme_names, example_count)
    return score_themes(documents[split], theme_names, examples)


def _get_entity(annotation: Annotation) -> str:
    return annotation.category.lower().partition("#")[0]


if __name__ == "__main__":
    for data_set in THEME_NAMES:
        scores = evaluate_themes(data_set)
        print(
            f"{data_set}: {scores.mention_count} mentions, macro recall {scores.macro_recall:.3f} "
            f"({scores.explicit_macro_recall:.3f} with a term), precision {scores.precision:.3f}"
        )
        if not data_set.startswith("restaurants_"):
            scores = evaluate_themes(data_set, example_count=5)
            print(f"  with five examples: macro recall {scores.macro_recall:.3f}")
