"""Grouping of terms by meaning, without given themes."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from kerassent.inference.embedding import embed_phrases, mask_non_english
from kerassent.inference.themes import Theme, Themes
from kerassent.text.normalization import make_term_key

_MIN_SIMILARITY = 0.7
# Only the most frequent groups accept further terms, which keeps the time linear.
_MAX_OPEN_GROUPS = 1000
_MAX_SAVED_GROUPS = 100
_MAX_SAVED_TERMS = 50


class TermGrouper:
    """Groups terms by leader clustering, and names each group by its most frequent term.

    Terms with one term key are one term. In descending order of frequency, each term joins the
    most similar group or starts a new one. A later batch never changes an earlier assignment.

    Args:
        merge_synonyms: Whether to group terms that have different keys.
    """

    def __init__(self, *, merge_synonyms: bool = True) -> None:
        self._merge_synonyms = merge_synonyms
        self._groups_by_key: dict[str, str] = {}
        self._spellings_by_key: dict[str, str] = {}
        self._key_counts: Counter[str] = Counter()
        self._open_names: list[str] = []
        self._open_vectors = np.empty((0, 0), np.float32)

    def assign_groups(self, terms: pa.Array, languages: pa.Array) -> pa.Array:
        """Return each term's group name. A null term has a null group.

        Args:
            terms: Strings, one for each mention.
            languages: Each mention's language code; null is English.
        """
        distinct = terms.dictionary_encode()
        rows = np.flatnonzero(terms.is_valid())
        _, first_rows, counts = np.unique(
            distinct.indices.drop_null().to_numpy(), return_index=True, return_counts=True
        )
        term_languages = languages.take(rows[first_rows]).to_pylist()
        spellings = [" ".join(term.lower().split()) for term in distinct.dictionary.to_pylist()]
        keys = [make_term_key(term) for term in spellings]

        new_spellings: dict[str, Counter[str]] = defaultdict(Counter)
        new_languages: dict[str, str | None] = {}
        for key, spelling, language, count in zip(
            keys, spellings, term_languages, counts.tolist(), strict=True
        ):
            self._key_counts[key] += count
            if key not in self._groups_by_key:
                new_spellings[key][spelling] += count
                new_languages.setdefault(key, language)
        new_keys = sorted(new_spellings, key=lambda key: (-self._key_counts[key], key))
        names = [max(new_spellings[key], key=new_spellings[key].__getitem__) for key in new_keys]
        self._spellings_by_key.update(zip(new_keys, names, strict=True))
        if self._merge_synonyms and names:
            names = self._cluster_terms(names, [new_languages[key] for key in new_keys])
        self._groups_by_key.update(zip(new_keys, names, strict=True))
        groups = pa.array([self._groups_by_key[key] for key in keys], pa.string())
        return groups.take(distinct.indices)

    def to_themes(self) -> Themes:
        """Return the most frequent groups as themes, with their terms as examples."""
        group_counts: Counter[str] = Counter()
        terms = defaultdict(list)
        for key, count in self._key_counts.most_common():
            group_counts[self._groups_by_key[key]] += count
            terms[self._groups_by_key[key]].append(self._spellings_by_key[key])
        names = [name for name, _ in group_counts.most_common(_MAX_SAVED_GROUPS)]
        items = (Theme(name, tuple(terms[name][:_MAX_SAVED_TERMS])) for name in names)
        return Themes(tuple(items), refine=False)

    def _cluster_terms(self, terms: list[str], languages: list[str | None]) -> list[str]:
        """Return the group of each new term. `terms` is in descending order of frequency."""
        is_non_english = mask_non_english(pa.array(languages, pa.string()))
        vectors, ids = embed_phrases(pa.array(terms, pa.string()), is_non_english, are_terms=True)
        vectors = vectors[ids]
        if not self._open_names:
            self._open_vectors = np.zeros((_MAX_OPEN_GROUPS, vectors.shape[1]), np.float32)
        groups: list[str] = []
        while len(groups) < len(terms):
            # While groups are being opened, each term depends on the previous one.
            is_full = len(self._open_names) == _MAX_OPEN_GROUPS
            batch = slice(len(groups), len(groups) + (_MAX_OPEN_GROUPS if is_full else 1))
            similarities = vectors[batch] @ self._open_vectors[: len(self._open_names) + 1].T
            is_member = similarities.max(axis=1) >= _MIN_SIMILARITY
            groups += [
                self._open_names[index] if joins else term
                for term, index, joins in zip(
                    terms[batch], similarities.argmax(axis=1), is_member, strict=True
                )
            ]
            if not is_full and not is_member[0]:
                self._open_vectors[len(self._open_names)] = vectors[batch.start]
                self._open_names.append(terms[batch.start])
        return groups
