"""The build of the phrase vectors that themes and term groups use.

Run `python -m kerassent.experiments.phrase_vectors` to rewrite the package's weights file.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, groupby
from pathlib import Path

import numpy as np
import scipy.sparse

from kerassent.data.corpora import load_documents
from kerassent.inference.phrase_encoder import (
    UNKNOWN_TOKEN,
    WEIGHTS_PATH,
    PhraseEncoder,
    normalize_rows,
)
from kerassent.io.writers import write_atomically
from kerassent.schema.documents import Document
from kerassent.text.normalization import make_term_key

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SYNONYMS_PATH = Path(__file__).with_name("synonyms.txt")
# The text of these sets is used, without labels. The small ones have a higher co-occurrence weight.
_TEXT_WEIGHTS = {
    **{
        f"unlabeled_{name}": 1 for name in ("amazon", "apps", "shops", "employers", "pet_insurance")
    },
    **dict.fromkeys(("memd_hotel", "memd_restaurant", "opener_en", "supplement"), 5),
}
_MIN_WORD_COUNT = 5
_DIMENSIONS = 128  # of each half of a vector
_WINDOW_SIZE = 5
_CONTEXT_WEIGHT = 0.8
_CONTEXT_PRIOR_COUNT = 200  # co-occurrences at which a context vector has half of its weight
_WHITENING_EXPONENT = 0.25
_FREQUENCY_SMOOTHING = 1e-3
_CATEGORY_WEIGHT = 1.0
_SYNONYM_WEIGHT = 2.0
_SENTIMENT_RANK = 4
_SENTIMENT_WORDS = (
    "good great excellent nice amazing perfect wonderful fantastic awesome best love lovely "
    "bad terrible awful horrible poor worst disappointing fine ok"
)
_QUANTIZATION_STEP = 0.02  # of a unit vector's components; about 4 bits each after compression


def build_phrase_vectors(path: Path = WEIGHTS_PATH) -> None:
    """Build the English phrase vectors and write them to `path`.

    A token's vector joins two halves: the sentence encoder's embedding of the token alone, and the
    mean of those embeddings over the words that surround it in reviews. It is then adjusted by
    `retrofit_vectors` and weighted by inverse frequency.
    """
    from kerassent.preprocessing.vectors import read_vocabulary  # imports TensorFlow

    corpora = {name: _split_words(load_documents(name)["train"]) for name in _TEXT_WEIGHTS}
    counts = Counter(word for words in corpora.values() for word in words if word.isalpha())
    pieces = read_vocabulary(SENTENCE_ENCODER)
    tokens = [piece for piece in pieces if re.fullmatch(r"(##)?[a-z0-9]+", piece)]
    tokens += [word for word, count in counts.most_common() if count >= _MIN_WORD_COUNT]
    tokens += [word for words in _read_synonyms() for word in words]
    vocabulary = [UNKNOWN_TOKEN, *dict.fromkeys(token for token in tokens if len(token) < 20)]
    frequencies = np.array([counts[token] for token in vocabulary], np.float32) / counts.total()
    weights = _FREQUENCY_SMOOTHING / (_FREQUENCY_SMOOTHING + frequencies)
    weights[0] = 0

    embeddings = normalize_rows(_embed_tokens(vocabulary, pieces))
    embeddings = _whiten(embeddings, np.ones(len(vocabulary), np.float32))
    cooccurrences = sum(
        weight * _count_cooccurrences(corpora[name], vocabulary)
        for name, weight in _TEXT_WEIGHTS.items()
    )
    contexts = _embed_contexts(cooccurrences, embeddings * weights[:, None])
    vectors = normalize_rows(np.hstack([embeddings, _CONTEXT_WEIGHT * contexts]))
    vectors = retrofit_vectors(vocabulary, vectors, weights, load_documents("supplement")["train"])
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(
            file,
            vocabulary=np.frombuffer("\n".join(vocabulary).encode(), np.uint8),
            embeddings=np.round(vectors / _QUANTIZATION_STEP).astype(np.int8),
            scales=weights * _QUANTIZATION_STEP,
        )


def retrofit_vectors(
    vocabulary: list[str], vectors: np.ndarray, weights: np.ndarray, documents: Iterable[Document]
) -> np.ndarray:
    """Remove generic sentiment, then move category names and synonyms toward what they denote.

    Args:
        vocabulary: The tokens.
        vectors: A unit vector for each token.
        weights: Each token's weight in a phrase.
        documents: Texts whose categories are single words, such as `timeliness`.
    """
    sentiment_ids = [vocabulary.index(word) for word in _SENTIMENT_WORDS.split()]
    directions = np.linalg.svd(vectors[sentiment_ids], full_matrices=False).Vh[:_SENTIMENT_RANK]
    vectors = vectors - vectors @ directions.T @ directions
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)

    ids_by_key = defaultdict(list)
    for index, token in enumerate(vocabulary):
        if token.isalpha():
            ids_by_key[make_term_key(token)].append(index)
    synonym_ids = [
        sorted({index for word in words for index in ids_by_key[make_term_key(word)]})
        for words in _read_synonyms()
    ]

    phrases = defaultdict(list)
    for document in documents:
        for annotation in document.annotations:
            spans = filter(None, (annotation.aspect, *annotation.opinions))
            phrases[annotation.category].append(" ".join(document.text[slice(*s)] for s in spans))
    encoder = PhraseEncoder(vocabulary, vectors * weights[:, None])
    centroids = {name: encoder.encode(texts).mean(axis=0) for name, texts in phrases.items()}
    mean_centroid = np.mean(list(centroids.values()), axis=0)
    for name in centroids.keys() - {"", "general"}:
        ids = ids_by_key[make_term_key(name)]
        ids = next((group for group in synonym_ids if ids[0] in group), ids)
        vectors[ids] += _CATEGORY_WEIGHT * normalize_rows(centroids[name] - mean_centroid)

    for ids in [*ids_by_key.values(), *synonym_ids]:
        members = normalize_rows(vectors[ids])
        vectors[ids] = members + _SYNONYM_WEIGHT * normalize_rows(members.sum(axis=0))
    return normalize_rows(vectors) * norms


def _read_synonyms() -> list[list[str]]:
    lines = SYNONYMS_PATH.read_text("utf-8").splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def _split_words(documents: Iterable[Document]) -> list[str]:
    """Return the lower-case words of `documents`, with a punctuation mark after each sentence."""
    return re.findall(r"[a-z]+|[.!?]", ".".join(document.text for document in documents).lower())


def _embed_tokens(tokens: Sequence[str], pieces: list[str]) -> np.ndarray:
    """Return the sentence encoder's mean-pooled embedding of each token as a whole text."""
    import tensorflow as tf
    import tensorflow_text

    from kerassent.preprocessing.pretrained import PretrainedEncoder

    backbone = PretrainedEncoder(SENTENCE_ENCODER).load_backbone()
    piece_ids = {piece: index for index, piece in enumerate(pieces)}
    splitter = tensorflow_text.FastWordpieceTokenizer(pieces, no_pretokenization=True)
    sequences = [
        [
            piece_ids["[CLS]"],
            *([piece_ids[token]] if token in piece_ids else ids),
            piece_ids["[SEP]"],
        ]
        for token, ids in zip(tokens, splitter.tokenize(tokens).to_list(), strict=True)
    ]

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)])
    def embed_batch(ids: tf.Tensor) -> tf.Tensor:
        inputs = {"token_ids": ids, "segment_ids": 0 * ids, "padding_mask": tf.ones_like(ids)}
        return tf.reduce_mean(backbone(inputs)["sequence_output"], axis=1)

    def get_length(index: int) -> int:
        return len(sequences[index])

    embeddings = np.zeros((len(tokens), backbone.hidden_dim), np.float32)
    for _, indices in groupby(sorted(range(len(tokens)), key=get_length), get_length):
        for batch in batched(indices, 256, strict=False):
            embeddings[list(batch)] = embed_batch(tf.constant([sequences[i] for i in batch]))
    return embeddings


def _count_cooccurrences(words: list[str], vocabulary: list[str]) -> scipy.sparse.csr_array:
    """Count the pairs of words that are at most `_WINDOW_SIZE` apart in one sentence."""
    token_ids = {token: index for index, token in enumerate(vocabulary)}
    ids = np.array([token_ids.get(word, 0) for word in words])
    sentences = np.cumsum(ids == 0)
    counts = scipy.sparse.csr_array((len(vocabulary),) * 2, dtype=np.float32)
    for distance in range(1, _WINDOW_SIZE + 1):
        is_pair = (sentences[distance:] == sentences[:-distance]) & (ids[:-distance] > 0)
        pairs = ids[distance:][is_pair], ids[:-distance][is_pair]
        counts += scipy.sparse.csr_array((np.ones(is_pair.sum(), np.float32), pairs), counts.shape)
    return counts + counts.T


def _embed_contexts(cooccurrences: scipy.sparse.csr_array, embeddings: np.ndarray) -> np.ndarray:
    """Average the `embeddings` of each word's neighbors, weighted by positive PMI."""
    pairs, totals = cooccurrences.tocoo(), cooccurrences.sum(axis=1)
    pmi = np.log(pairs.data * totals.sum() / totals[pairs.row] / totals[pairs.col])
    pairs.data = np.maximum(pmi, 0) * np.sqrt(pairs.data)
    reliabilities = totals / (totals + _CONTEXT_PRIOR_COUNT)
    contexts = normalize_rows(pairs.tocsr() @ embeddings)
    return _whiten(contexts, reliabilities) * reliabilities[:, None]


def _whiten(vectors: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Center `vectors`, reduce them to `_DIMENSIONS`, partly whiten them and normalize them."""
    vectors = normalize_rows(vectors - np.average(vectors, axis=0, weights=row_weights))
    variances, axes = np.linalg.eigh((vectors * row_weights[:, None]).T @ vectors)
    projection = axes[:, -_DIMENSIONS:] / variances[-_DIMENSIONS:] ** _WHITENING_EXPONENT
    return normalize_rows(vectors @ projection)


if __name__ == "__main__":
    build_phrase_vectors()
