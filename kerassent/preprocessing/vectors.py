"""Word vectors and their vocabulary: from the hub, a directory or a file, or random."""

import gzip
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import safetensors
import tensorflow as tf

from kerassent.errors import KerassentError
from kerassent.preprocessing.hub import (
    ModelFileError,
    find_local_file,
    get_display_name,
    read_json_file,
    resolve_model_file,
)
from kerassent.preprocessing.sentencepiece_tokenizer import SentencePieceTokenizer
from kerassent.preprocessing.tokenizer import (
    PADDING,
    UNKNOWN,
    Tokenizer,
    WordTokenizer,
    sanitize_utf8,
)
from kerassent.schema.examples import Example

RANDOM = "random"
RANDOM_SIZE = 300
MAX_FILE_WORDS = 400_000  # such files list the most frequent words first
STANDARD_DEVIATION = 0.4
SENTENCEPIECE_FILE = "sentencepiece.bpe.model"
_READ_BLOCK_ROWS = 32_768


@dataclass(frozen=True)
class Vectors:
    """An embedding matrix and its vocabulary. `checksum` identifies it; `name` is for display."""

    vocabulary: list[str]  # index 0 is padding
    table: np.ndarray
    name: str
    checksum: str = ""  # of the source's vocabulary and values, before any transformation
    is_random: bool = False
    sentencepiece: SentencePieceTokenizer | None = None  # None for a WordPiece vocabulary

    @property
    def size(self) -> int:
        return self.table.shape[1]

    @cached_property
    def tokenizer(self) -> WordTokenizer:
        return self.sentencepiece or Tokenizer(self.vocabulary)


def load_vectors(
    source: str,
    examples: Iterable[Example] = (),
    size: int | None = None,
    *,
    revision: str | None = None,
) -> Vectors:
    """Load word vectors, centered and scaled to a common standard deviation.

    Args:
        source: A hub name, a directory, a GloVe or word2vec file, or "random". A directory has
            `model.safetensors`, and `vocab.txt` or `sentencepiece.bpe.model` and `config.json`.
        examples: The examples that supply the vocabulary of random vectors.
        size: Reduce the vectors to this dimension by PCA.
        revision: The commit of a hub repository.

    Returns:
        The vectors, in float16.

    Example:
        >>> load_vectors("intfloat/e5-small-v2", size=50).table.shape
        (30522, 50)
    """
    sentencepiece = None
    if source == RANDOM:
        texts = (f"{row.text} {(row.category or row.aspect).replace('_', ' ')}" for row in examples)
        vocabulary = [PADDING, UNKNOWN, *count_words(texts)]
        table = np.random.default_rng(0).normal(size=(len(vocabulary), RANDOM_SIZE))
    elif Path(source).is_file():
        vocabulary, table = _read_vector_file(Path(source))
    else:
        sentencepiece = load_sentencepiece(source, revision)
        vocabulary = (
            sentencepiece.get_vocabulary() if sentencepiece else read_vocabulary(source, revision)
        )
        table = _read_embedding_matrix(source, revision, len(vocabulary))
    checksum = hashlib.sha256("\n".join(vocabulary).encode())
    checksum.update(np.ascontiguousarray(table).data)
    # Standardize, so that one learning rate suits every source. A multilingual matrix takes
    # hundreds of megabytes, so no step makes a temporary copy.
    mean = table.mean(axis=0, dtype=np.float32)
    table = table.astype(np.float32, copy=False)
    table -= mean
    if size:
        table = table @ np.linalg.eigh(table.T @ table).eigenvectors[:, ::-1][:, :size]
    variance = np.einsum("ij,ij->", table, table, dtype=np.float64) / table.size
    table *= STANDARD_DEVIATION / (np.float32(np.sqrt(variance)) or 1)
    return Vectors(
        vocabulary,
        table.astype(np.float16),
        get_display_name(source),
        checksum.hexdigest(),
        source == RANDOM,
        sentencepiece,
    )


def count_words(texts: Iterable[str]) -> Counter[str]:
    forms = Tokenizer()(sanitize_utf8(tf.constant(list(texts), tf.string))).forms
    return Counter(form.decode() for form in forms.numpy())


def read_vocabulary(source: str, revision: str | None = None) -> list[str]:
    path = resolve_model_file(source, "vocab.txt", revision)
    vocabulary = path.read_text("utf-8").rstrip("\n").split("\n")
    if vocabulary[0] != PADDING or UNKNOWN not in vocabulary:
        raise KerassentError(
            f"{source}: vocab.txt must start with {PADDING} and contain {UNKNOWN}."
        )
    return vocabulary


def load_sentencepiece(source: str, revision: str | None = None) -> SentencePieceTokenizer | None:
    """Load the SentencePiece tokenizer of a model, or return None if it has a `vocab.txt`.

    Args:
        source: A hub name or a directory. If its files are cached, no request is made.
        revision: The commit of a hub repository.

    Example:
        >>> load_sentencepiece("intfloat/e5-small-v2") is None
        True
    """
    path = find_local_file(source, SENTENCEPIECE_FILE, revision)
    if path is None:
        try:
            resolve_model_file(source, "vocab.txt", revision)
            return None
        except ModelFileError as error:  # a hub mirror may not answer 404 for a missing file
            vocabulary_error = error
        try:
            path = resolve_model_file(source, SENTENCEPIECE_FILE, revision)
        except ModelFileError as error:
            if vocabulary_error.is_missing and error.is_missing:
                reason = f"{source} has no vocab.txt or {SENTENCEPIECE_FILE}."
                raise ModelFileError(reason) from None
            raise (error if vocabulary_error.is_missing else vocabulary_error) from None
    # Other families, such as CamemBERT, offset the file's ids differently.
    model_type = read_json_file(source, "config.json", revision).get("model_type")
    if model_type not in ("bert", "xlm-roberta"):
        raise KerassentError(
            f"{source} is a {model_type} model. A SentencePiece model must be BERT or XLM-R."
        )
    tokenizer = SentencePieceTokenizer(path.read_bytes())
    try:
        tokenizer.get_vocabulary_size()
    except tf.errors.OpError:
        raise KerassentError(f"{source}: {SENTENCEPIECE_FILE} is damaged.") from None
    return tokenizer


def _read_embedding_matrix(source: str, revision: str | None, row_count: int) -> np.ndarray:
    path = resolve_model_file(source, "model.safetensors", revision)
    try:
        with safetensors.safe_open(path, "numpy") as weights:
            names = [name for name in weights.keys() if name.endswith("word_embeddings.weight")]  # noqa: SIM118
            if not names or weights.get_slice(names[0]).get_shape()[0] < row_count:
                raise KerassentError(f"{source} has no embedding matrix for its vocabulary.")
            first_row = weights.get_slice(names[0])[:1]
    except safetensors.SafetensorError as error:
        raise KerassentError(f"{source}: model.safetensors is damaged ({error}).") from None
    table = np.empty((row_count, first_row.shape[1]), first_row.dtype)
    for start in range(0, row_count, _READ_BLOCK_ROWS):
        stop = min(start + _READ_BLOCK_ROWS, row_count)
        # Closing the file unmaps the pages that were read, which halves the peak memory.
        with safetensors.safe_open(path, "numpy") as weights:
            table[start:stop] = weights.get_slice(names[0])[start:stop]
    return table


def _read_vector_file(path: Path) -> tuple[list[str], np.ndarray]:
    entries = list(islice(_iter_entries(path), MAX_FILE_WORDS))
    if not entries:
        raise KerassentError(f"{path}: found no vectors.")
    words = Tokenizer()(sanitize_utf8(tf.constant([word for word, _ in entries])))
    forms, splits = words.forms.numpy(), words.splits.numpy()
    # Lookups ignore case and accents, so only the most frequent spelling is kept.
    # Entries that the tokenizer would split can never be looked up.
    vectors: dict[str, np.ndarray] = {}
    for row in np.flatnonzero(np.diff(splits) == 1):
        vectors.setdefault(forms[splits[row]].decode(), entries[row][1])
    table = np.stack(list(vectors.values()))
    return [PADDING, UNKNOWN, *vectors], np.vstack([table.mean(axis=0)] * 2 + [table])


def _iter_entries(path: Path) -> Iterator[tuple[bytes, np.ndarray]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        first_line = file.readline()
        header = re.fullmatch(rb"(\d+) (\d+)\s*", first_line)  # word2vec has one, GloVe has none
        size = int(header[2]) if header else len(first_line.split()) - 1
        if header and ".bin" in path.suffixes:
            for _ in range(int(header[1])):
                word = b"".join(iter(lambda: file.read(1) or b" ", b" ")).strip()
                if len(values := file.read(4 * size)) < 4 * size:
                    raise KerassentError(
                        f"{path}: is truncated; its header declares {int(header[1])} words."
                    )
                yield word, np.frombuffer(values, "<f4")
            return
        if not header:
            file.seek(0)
        for line_number, line in enumerate(file, 2 if header else 1):
            if not line.strip():
                continue
            word, *numbers = line.rsplit(maxsplit=size)
            try:
                vector = np.array(numbers, np.float32)
            except ValueError:
                vector = np.empty(0, np.float32)
            if not size or len(vector) != size or not np.isfinite(vector).all():
                raise KerassentError(
                    f"{path}, line {line_number}: expected a word and {size} numbers."
                )
            yield word, vector
