"""The choice of a phrase encoder by language."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerassent.inference.phrase_encoder import load_phrase_encoder


def mask_non_english(languages: pa.Array) -> np.ndarray:
    """Return which language codes are set and are not English."""
    return pc.not_equal(languages, "en").fill_null(False).to_numpy(zero_copy_only=False)


def is_english(phrase: str) -> bool:
    """Return whether every word of `phrase` is English, and has a vector of its own."""
    import simplemma  # deferred, with its dictionary

    vocabulary, words = load_phrase_encoder().vocabulary, re.findall(r"[^\W\d_]+", phrase.lower())
    return all(word in vocabulary and simplemma.is_known(word, "en") for word in words)


def embed_phrases(
    phrases: pa.Array, is_non_english: np.ndarray, *, are_terms: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Embed each distinct phrase once. All languages share one vector space.

    Args:
        phrases: Strings. A null has the zero vector.
        is_non_english: Which phrases need the multilingual encoder, which is loaded on demand.
        are_terms: Whether the phrases are noun phrases, whose vectors have unit norm.

    Returns:
        The distinct vectors, and each phrase's index into them.
    """
    phrases, indices = phrases.fill_null(""), np.empty(len(phrases), np.int64)
    english = phrases.filter(~is_non_english).dictionary_encode()
    encoder = load_phrase_encoder()
    vectors = (encoder.encode_terms if are_terms else encoder.encode)(english.dictionary.tolist())
    indices[~is_non_english] = english.indices.to_numpy()
    if is_non_english.any():
        from kerassent.inference.multilingual_encoder import load_multilingual_encoder

        others = phrases.filter(is_non_english).dictionary_encode()
        indices[is_non_english] = len(vectors) + others.indices.to_numpy()
        other_vectors = load_multilingual_encoder().encode(others.dictionary.tolist())
        vectors = np.concatenate([vectors, other_vectors])
    return vectors, indices
