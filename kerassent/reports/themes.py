"""The theme under which a report counts each mention."""

import re
from collections.abc import Iterable

import pandas as pd

from kerassent.text.normalization import make_term_key

OVERALL_VERDICT = "Overall verdict"
NO_THEME = "No theme"
UNRANKED_THEMES = (OVERALL_VERDICT, NO_THEME)

_GENERAL_CATEGORY = "general"
# This category applies to almost every mention in its domain, so it does not say what is wrong.
_DOMAIN_CATEGORY = "workplace"
_VERDICT_OPINION = r"(?i)recommend|avoid|stay away|scam|never again|do(?:n.t| not) (?:buy|use)"
_MIN_CATEGORY_TERM_RATIO = 0.1
_MIN_VERDICT_COUNT = 10
_MIN_VERDICT_SHARE = 0.1
_MIN_NAMED_VERDICT_SHARE = 0.02


def assign_themes(mentions: pd.DataFrame, product_names: Iterable[str] = ()) -> pd.Series:
    """Return the name under which each mention is counted.

    That is its `theme` if the user gave themes, and otherwise its `aspect_group`, or its
    `category` if it has no term. A group that denotes the product as a whole is
    `OVERALL_VERDICT`, unless the mention has one of the user's themes. The rest is `NO_THEME`.

    Args:
        mentions: The columns `term`, `aspect_group`, `category` and `opinions` (the joined
            texts), and optionally `theme`.
        product_names: Strings that may contain the product's name: the file name and group names.
            A group named like one of their words needs less evidence to denote the product.
    """
    groups = mentions["aspect_group"]
    is_general = mentions["category"].isin([_GENERAL_CATEGORY])
    is_general |= mentions["opinions"].str.contains(_VERDICT_OPINION, na=False)
    product_groups = _find_product_groups(groups, is_general, product_names)
    is_verdict = groups.isin(product_groups) | (groups.isna() & is_general)
    if "theme" in mentions:
        themes = mentions["theme"].mask(mentions["theme"].isna() & is_verdict, OVERALL_VERDICT)
    else:
        themes = groups.fillna(_map_categories(mentions)).mask(is_verdict, OVERALL_VERDICT)
    return themes.fillna(NO_THEME)


def _find_product_groups(
    groups: pd.Series, is_general: pd.Series, product_names: Iterable[str]
) -> list[str]:
    """Return the groups that often get a general judgement, which a specific aspect rarely does."""
    name_keys = {
        make_term_key(word)
        for name in product_names
        for word in [name, *re.findall(r"[^\W\d_]{3,}", name)]
    }
    verdicts = is_general.groupby(groups).agg(["sum", "mean"])
    return [
        group
        for group, count, share in verdicts[verdicts["sum"] > 0].itertuples()
        if share > 0.5
        or (share >= _MIN_VERDICT_SHARE and count >= _MIN_VERDICT_COUNT)
        or (share >= _MIN_NAMED_VERDICT_SHARE and make_term_key(group) in name_keys)
    ]


def _map_categories(mentions: pd.DataFrame) -> pd.Series:
    """Return each category, or the group in which its name is a common term."""
    categories = mentions["category"].mask(mentions["category"].isin([_DOMAIN_CATEGORY]))
    named = mentions.loc[mentions["term"].isin(categories.dropna().unique())]
    implicit_counts = categories[mentions["aspect_group"].isna()].value_counts()
    term_counts = named["term"].value_counts()
    common = [
        term
        for term, count in term_counts.items()
        if count >= _MIN_CATEGORY_TERM_RATIO * implicit_counts.get(term, 0)
    ]
    groups = named[named["term"].isin(common)].groupby("term")["aspect_group"].first()
    return categories.map(groups).astype("str").fillna(categories)
