"""Assignment of mentions to themes by the similarity of phrase embeddings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerassent.inference.embedding import embed_phrases, is_english, mask_non_english
from kerassent.inference.phrase_encoder import normalize_rows
from kerassent.inference.themes import Themes
from kerassent.schema.analysis import join_opinions
from kerassent.text.normalization import make_term_key

# Chosen on the training and validation splits of `experiments.theme_evaluation`.
_MIN_SIMILARITY = 0.2
_OPINION_WEIGHT = 0.8
_MIN_RELATED_SIMILARITY = 0.35
_MAX_RELATED_TERMS = 30
_MIN_REFINEMENT_MENTIONS = 200


class ThemeMatcher:
    """Assigns each mention the most similar theme, from its term and its opinions.

    The first batch that has mentions refines `themes`, which are then constant.

    Args:
        themes: The themes to assign.
    """

    def __init__(self, themes: Themes) -> None:
        self.themes = themes
        self._is_multilingual = False
        self._indices_by_key = {
            make_term_key(example): index
            for index, theme in enumerate(themes.items)
            for example in theme.examples
        }

    def assign_themes(self, mentions: pa.Table, languages: pa.Array) -> pa.Array:
        """Return each mention's theme name, or null if no theme is similar enough.

        Args:
            mentions: A table with the columns `aspect` and `opinions`.
            languages: Each mention's language code; null is English.
        """
        is_non_english = mask_non_english(languages)
        self._is_multilingual |= bool(is_non_english.any())
        terms = pc.utf8_lower(mentions["aspect"].combine_chunks())
        term_vectors, term_ids = embed_phrases(terms, is_non_english, are_terms=True)
        opinions = join_opinions(mentions["opinions"])
        opinion_vectors, opinion_ids = embed_phrases(opinions, is_non_english, are_terms=False)
        if self.themes.refine and len(terms):
            self._refine_themes(terms, term_vectors, term_ids)

        theme_vectors = self._embed_themes()
        term_scores = (term_vectors @ theme_vectors.T)[term_ids]
        opinion_scores = (opinion_vectors @ theme_vectors.T)[opinion_ids]
        indices = (term_scores + _OPINION_WEIGHT * opinion_scores).argmax(axis=1)
        is_similar = np.maximum(term_scores, opinion_scores) >= _MIN_SIMILARITY
        assigned = pa.array(indices, mask=~is_similar[np.arange(len(indices)), indices])
        if self._indices_by_key:
            assigned = pc.coalesce(self._match_examples(terms), assigned)
        return pa.array([theme.name for theme in self.themes.items], pa.string()).take(assigned)

    def _match_examples(self, terms: pa.Array) -> pa.Array:
        """Return the index of the theme that lists each term as an example, or null."""
        distinct = terms.dictionary_encode()
        keys = map(make_term_key, distinct.dictionary.to_pylist())
        return pa.array(map(self._indices_by_key.get, keys), pa.int64()).take(distinct.indices)

    def _embed_themes(self) -> np.ndarray:
        """Return a unit vector for each theme. Its name and each list have equal weight."""
        vectors = [
            self._embed_list([theme.name], are_terms=False)
            + self._embed_list(theme.examples, are_terms=True)
            + self._embed_list(theme.related, are_terms=True)
            for theme in self.themes.items
        ]
        return normalize_rows(np.stack(vectors))

    def _embed_list(self, phrases: Sequence[str], *, are_terms: bool) -> np.ndarray:
        """Return the normalized sum of `phrases`, whose language is inferred from their words."""
        is_non_english = np.array(
            [self._is_multilingual and not is_english(p) for p in phrases], bool
        )
        vectors, ids = embed_phrases(
            pa.array(phrases, pa.string()), is_non_english, are_terms=are_terms
        )
        return normalize_rows(vectors[ids].sum(axis=0))

    def _refine_themes(self, terms: pa.Array, vectors: np.ndarray, term_ids: np.ndarray) -> None:
        """Set each theme's `related` to the most frequent terms that are closest to it."""
        self.themes = replace(self.themes, refine=False)
        if len(terms) < _MIN_REFINEMENT_MENTIONS:
            return
        ids, first_rows, counts = np.unique(term_ids, return_index=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        vectors, first_rows = vectors[ids[order]], first_rows[order]
        theme_vectors = self._embed_themes()
        scores = vectors @ theme_vectors.T
        # Centering keeps a theme that resembles every term of the domain from taking them all.
        indices = (scores - scores.mean(axis=0)).argmax(axis=1)
        is_similar = (vectors * theme_vectors[indices]).sum(axis=1) >= _MIN_RELATED_SIMILARITY
        items = []
        for index, theme in enumerate(self.themes.items):
            rows = first_rows[is_similar & (indices == index)][:_MAX_RELATED_TERMS]
            items.append(replace(theme, related=tuple(terms.take(rows).to_pylist())))
        self.themes = replace(self.themes, items=tuple(items))
