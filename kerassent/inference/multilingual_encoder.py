"""Static embeddings of phrases in other languages, in the space of the English phrase vectors."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import safetensors
import scipy.sparse
from tokenizers import Tokenizer

from kerassent.errors import KerassentError
from kerassent.inference.phrase_encoder import count_tokens, normalize_rows
from kerassent.preprocessing.hub import ModelFileError, resolve_model_file

SOURCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SOURCE_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
SOURCE_VARIABLE = "KERASSENT_MULTILINGUAL_VECTORS"
WEIGHTS_PATH = Path(__file__).with_name("multilingual_projection.npz")


class TokenEmbeddings:
    """The tokenizer and the embedding matrix of `SOURCE_MODEL`. Rows are read when needed."""

    def __init__(self) -> None:
        source = os.environ.get(SOURCE_VARIABLE) or SOURCE_MODEL
        try:
            tokenizer = Tokenizer.from_file(
                str(resolve_model_file(source, "tokenizer.json", SOURCE_REVISION))
            )
            self._path = resolve_model_file(source, "model.safetensors", SOURCE_REVISION)
        except ModelFileError as error:
            raise KerassentError(
                f"Grouping terms that are not English needs {SOURCE_MODEL}. {error.reason} "
                f"Offline, set {SOURCE_VARIABLE} to a directory with its files."
            ) from None
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()

    def count_tokens(self, phrases: Sequence[str]) -> tuple[scipy.sparse.csr_array, np.ndarray]:
        """Return the (phrases, distinct tokens) matrix of counts, and those tokens' ids."""
        lowered = [phrase.lower() for phrase in phrases]
        counts = count_tokens(self._tokenizer, lowered, self._tokenizer.get_vocab_size())
        ids = np.unique(counts.indices)
        return counts[:, ids], ids

    def read_rows(self, ids: np.ndarray) -> np.ndarray:
        """Return the rows `ids` of the embedding matrix, of which there must be at least one."""
        with safetensors.safe_open(self._path, "numpy") as weights:
            matrix = weights.get_slice("embeddings.word_embeddings.weight")
            return np.concatenate([matrix[index : index + 1] for index in ids.tolist()])


class MultilingualEncoder:
    """Projects token embeddings linearly, and adds a learned residual for frequent tokens."""

    def __init__(self, path: Path = WEIGHTS_PATH) -> None:
        self._embeddings = TokenEmbeddings()
        with np.load(path) as weights:
            self._projection = weights["projection"].astype(np.float32)
            self._residual_ids, self._residuals = weights["residual_ids"], weights["residuals"]
            self._residual_scale = weights["residual_scale"]

    def encode(self, phrases: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each phrase, or zeros for an empty one."""
        counts, ids = self._embeddings.count_tokens(phrases)
        vectors = np.zeros((len(ids), self._projection.shape[1]), np.float32)
        if len(ids):
            vectors += self._embeddings.read_rows(ids) @ self._projection
        _, rows, residual_rows = np.intersect1d(ids, self._residual_ids, return_indices=True)
        vectors[rows] += self._residual_scale * self._residuals[residual_rows]
        return normalize_rows(counts @ vectors)


@cache
def load_multilingual_encoder() -> MultilingualEncoder:
    """Load the encoder, downloading `SOURCE_MODEL` unless it is cached."""
    return MultilingualEncoder()
