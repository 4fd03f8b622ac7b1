"""The one table of polarity aliases, and the normalization of labels."""

import re
import unicodedata
from collections.abc import Collection

POLARITIES = ("negative", "neutral", "positive")
NOT_AN_ASPECT = "not an aspect"  # the label of a row that rejects its term or category
POLARITY_NAMES = dict(zip(("-1", "0", "1"), POLARITIES, strict=True))
_ABBREVIATIONS = {polarity[:3]: polarity for polarity in POLARITIES}


def normalize_label(label: str) -> str:
    """Remove differences of case, spacing and number format.

    Example:
        >>> [normalize_label(label) for label in ("Positive ", "+1", "1.0")]
        ['positive', '1', '1']
    """
    label = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    label = label.replace("\N{MINUS SIGN}", "-").removesuffix(".")
    return re.sub(r"^\+?(-?\d+)(?:[.,]0+)?$", r"\1", label)


def get_polarity_names(labels: Collection[str]) -> dict[str, str]:
    """Map each label of a label set to its polarity name, or to itself if it has none.

    Numbers are polarities only on the scale -1, 0, 1. Without a -1, 0 may mean negative or
    neutral, and beside a 2, 1 may be neutral or a rating.

    Args:
        labels: Every normalized label of a data set or a model.

    Example:
        >>> get_polarity_names(["neg", "-1", "mixed"])
        {'neg': 'negative', '-1': 'negative', 'mixed': 'mixed'}
    """
    numbers = {label for label in labels if re.fullmatch(r"-?\d+", label)}
    has_names = any(_ABBREVIATIONS.get(label, label) in POLARITIES for label in labels)
    is_signed = "-1" in numbers and numbers <= POLARITY_NAMES.keys()
    aliases = _ABBREVIATIONS
    if is_signed or (has_names and numbers == {"1"}):
        aliases = aliases | POLARITY_NAMES
    return {label: aliases.get(label, label) for label in labels}


def merge_label_aliases(labels: Collection[str]) -> dict[str, str]:
    """Map each label to the class that it trains.

    A label set with one consistent spelling is kept as it is. If it mixes spellings, every
    polarity takes its full name.

    Args:
        labels: Every normalized label of a data set, or of several pooled ones.

    Example:
        >>> merge_label_aliases(["pos", "1", "neg"])
        {'pos': 'positive', '1': 'positive', 'neg': 'negative'}
        >>> merge_label_aliases(["pos", "neg"])
        {'pos': 'pos', 'neg': 'neg'}
    """
    names = get_polarity_names(labels)
    has_aliases = len(set(names.values())) < len(names)
    return names if has_aliases else {label: label for label in labels}
