"""Static phrase embeddings: a phrase's vector is the sum of its tokens' vectors."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import scipy.sparse
from tokenizers import CompiledTokenizer, Tokenizer, models, normalizers, pre_tokenizers

WEIGHTS_PATH = Path(__file__).with_name("phrase_vectors.npz")
UNKNOWN_TOKEN = "[UNK]"

_HEAD_WEIGHT = 0.5
_MODIFIER = re.compile(r"\s(?:of|for|in|on|at|to|with|from)\s.*", re.IGNORECASE | re.DOTALL)


class PhraseEncoder:
    """Embeds English phrases with a WordPiece vocabulary and an embedding matrix.

    Args:
        vocabulary: The tokens, starting with `UNKNOWN_TOKEN`.
        embeddings: One row for each token. Its norm, at most 1, is the token's weight.
    """

    def __init__(self, vocabulary: Sequence[str], embeddings: np.ndarray) -> None:
        self.vocabulary = {token: index for index, token in enumerate(vocabulary)}
        self.embeddings = embeddings
        tokenizer = Tokenizer(models.WordPiece(self.vocabulary, unk_token=UNKNOWN_TOKEN))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._tokenizer = tokenizer.compile()

    def encode(self, phrases: Sequence[str]) -> np.ndarray:
        """Return a vector of norm at most 1 for each phrase. Frequent words have a small norm."""
        counts = count_tokens(self._tokenizer, phrases, len(self.vocabulary))
        return normalize_rows(counts @ self.embeddings, min_norm=1)

    def encode_terms(self, terms: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each noun phrase, with extra weight on its head noun."""
        heads = ["".join(_MODIFIER.sub("", term).split()[-1:]) for term in terms]
        return normalize_rows(self.encode(terms) + _HEAD_WEIGHT * self.encode(heads))


@cache
def load_phrase_encoder() -> PhraseEncoder:
    """Load the English encoder that is distributed with the package."""
    with np.load(WEIGHTS_PATH) as weights:
        vocabulary = weights["vocabulary"].tobytes().decode().split("\n")
        return PhraseEncoder(vocabulary, weights["embeddings"] * weights["scales"][:, None])


def count_tokens(
    tokenizer: CompiledTokenizer, phrases: Sequence[str], vocabulary_size: int
) -> scipy.sparse.csr_array:
    """Return the (phrases, `vocabulary_size`) matrix of token counts."""
    ids = [each.ids for each in tokenizer.encode_batch(list(phrases), add_special_tokens=False)]
    row_splits = np.cumsum([0, *map(len, ids)])
    columns = np.fromiter(chain.from_iterable(ids), np.int64)
    values = np.ones(len(columns), np.float32)
    return scipy.sparse.csr_array((values, columns, row_splits), (len(ids), vocabulary_size))


def normalize_rows(vectors: np.ndarray, min_norm: float = 1e-6) -> np.ndarray:
    """Divide each row by its norm, or by `min_norm` if that is larger."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), min_norm)
