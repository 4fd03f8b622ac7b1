"""Sentiment-specific word vectors, learned from rated text: PTE and SSWE (Tang et al.)."""

from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from kerassent.errors import KerassentError, make_choice_error
from kerassent.io.options import ReadOptions
from kerassent.io.readers import read_examples
from kerassent.io.writers import write_atomically
from kerassent.preprocessing.tokenizer import Tokenizer, sanitize_utf8
from kerassent.schema.labels import get_polarity_names
from kerassent.training.optimizers import FusedAdam, LinearWarmupDecay

_BATCH_SIZE = 2048
_MIN_COUNT = 2
_NEGATIVE_SAMPLE_COUNT = 5
_CONTEXT_WINDOW = 5
_HIDDEN_UNITS = 20
# Each rating scale's negative, positive and neutral values. Neutral texts are skipped.
_RATING_SCALES: tuple[tuple[set[str], ...], ...] = (
    ({"negative"}, {"positive"}, {"neutral"}),
    ({"0"}, {"1"}, set()),
    ({"1", "2"}, {"4", "5"}, {"3"}),
)


class _Corpus:
    """Every word's id in text order, with its document's index and polarity."""

    def __init__(self, reviews: list[tuple[str, bool]]) -> None:
        words = Tokenizer()(sanitize_utf8(tf.constant([text for text, _ in reviews])))
        forms, ids, counts = (part.numpy() for part in tf.unique_with_counts(words.forms))
        frequent_indices = np.argsort(-counts, kind="stable")[
            : np.count_nonzero(counts >= _MIN_COUNT)
        ]
        if not len(frequent_indices):
            raise KerassentError("No word occurs twice. Vectors need far more text.")
        self.vocabulary = [form.decode() for form in forms[frequent_indices]]
        vocabulary_ids = np.zeros(len(forms), np.int32)  # 0 is a rare word, or a document boundary
        vocabulary_ids[frequent_indices] = np.arange(1, len(frequent_indices) + 1)
        self.ids, self.documents = tf.constant(vocabulary_ids[ids]), words.row_ids
        self.positive = tf.gather([int(positive) for _, positive in reviews], self.documents)
        self.document_count = len(reviews)

    def get_context_ids(self, indices: tf.Tensor, distances: tf.Tensor) -> tf.Tensor:
        context_indices = tf.clip_by_value(indices + distances, 0, tf.size(self.ids) - 1)
        is_same_document = tf.gather(self.documents, context_indices) == tf.gather(
            self.documents, indices
        )
        return tf.where(is_same_document, tf.gather(self.ids, context_indices), 0)

    def sample_ids(self, shape: list) -> tf.Tensor:
        return tf.gather(self.ids, tf.random.uniform(shape, 0, tf.size(self.ids), tf.int32))


type Objective = tuple[Callable[[tf.Tensor], tf.Tensor], list[keras.Layer]]


def _build_pte_objective(corpus: _Corpus, words: keras.Layer) -> Objective:
    """Negative sampling of each word, given a context word, its document and its label."""
    counts = (words.input_dim, corpus.document_count, 2)
    contexts = [keras.layers.Embedding(count, words.output_dim, "zeros") for count in counts]

    def compute_loss(indices: tf.Tensor) -> tf.Tensor:
        distances = tf.random.uniform([_BATCH_SIZE], -_CONTEXT_WINDOW, _CONTEXT_WINDOW, tf.int32)
        context_ids = (
            corpus.get_context_ids(indices, distances + tf.cast(distances >= 0, tf.int32)),
            tf.gather(corpus.documents, indices),
            tf.gather(corpus.positive, indices),
        )
        target_ids = tf.gather(corpus.ids, indices)[:, None]
        candidates = words(
            tf.concat(
                [target_ids, corpus.sample_ids([_BATCH_SIZE, _NEGATIVE_SAMPLE_COUNT])], axis=1
            )
        )
        context_vectors = tf.stack(
            [table(ids) for table, ids in zip(contexts, context_ids, strict=True)], axis=2
        )
        signs = tf.constant([1.0] + [-1.0] * _NEGATIVE_SAMPLE_COUNT)[:, None]
        return tf.reduce_mean(tf.nn.softplus(-signs * (candidates @ context_vectors)))

    return compute_loss, contexts


def _build_sswe_objective(corpus: _Corpus, words: keras.Layer, variant: str) -> Objective:
    """Score each window of three words: h by softmax, r by ranking, u against a corrupted copy."""
    hidden = keras.layers.Dense(_HIDDEN_UNITS, "hard_tanh")
    scorer = keras.Sequential([keras.layers.Flatten(), hidden, keras.layers.Dense(2)])

    def compute_loss(indices: tf.Tensor) -> tf.Tensor:
        window = corpus.get_context_ids(indices[:, None], tf.constant([-1, 0, 1]))
        positive = tf.gather(corpus.positive, indices)
        sign, scores = 2 * tf.cast(positive, tf.float32) - 1, scorer(words(window))
        if variant == "h":
            return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(positive, scores))
        if variant == "r":
            return tf.reduce_mean(tf.nn.relu(1 - sign * (scores[:, 1] - scores[:, 0])))
        corrupted = tf.where([False, True, False], corpus.sample_ids([_BATCH_SIZE, 1]), window)
        margins = scores - scorer(words(corrupted))  # one for syntax, one for sentiment
        return tf.reduce_mean(tf.nn.relu(1 - margins[:, 0]) + tf.nn.relu(1 - sign * margins[:, 1]))

    return compute_loss, [scorer]


METHODS: dict[str, Callable[[_Corpus, keras.Layer], Objective]] = {
    "pte": _build_pte_objective,
    "sswe-h": lambda corpus, words: _build_sswe_objective(corpus, words, "h"),
    "sswe-r": lambda corpus, words: _build_sswe_objective(corpus, words, "r"),
    "sswe-u": lambda corpus, words: _build_sswe_objective(corpus, words, "u"),
}


def read_reviews(data: str, read_options: ReadOptions | None = None) -> list[tuple[str, bool]]:
    """Read rated texts, without the neutral ones.

    Args:
        data: A file with a text and a label column, or "amazon_reviews".
        read_options: How to read the file.

    Returns:
        Pairs of a text and whether it is positive.
    """
    if data == "amazon_reviews":
        from kerassent.data.builders import load_records  # TFDS is slow to import

        rated = [(review["text"], review["label"]) for review in load_records(data)["train"]]
    else:
        rated = [
            (row.text, row.label) for row in read_examples(Path(data), read_options, ("label",))
        ]
    names = get_polarity_names({rating for _, rating in rated})
    rated = [(text, names[rating]) for text, rating in rated]
    ratings = set(names.values())
    for negative, positive, neutral in _RATING_SCALES:
        if ratings <= negative | positive | neutral and ratings & negative and ratings & positive:
            return [(text, rating in positive) for text, rating in rated if rating not in neutral]
    raise KerassentError(
        f"{data}: the ratings are {sorted(ratings)[:10]}. They must include negative and positive "
        "values of 0/1, -1/0/1, 1 to 5 stars, or negative/neutral/positive."
    )


def learn_vectors(
    reviews: list[tuple[str, bool]],
    method: str,
    output_path: Path,
    *,
    size: int = 50,
    epochs: int = 5,
    seed: int = 0,
) -> None:
    """Train word vectors, and write them in GloVe's text format.

    Args:
        reviews: The result of `read_reviews`.
        method: "pte", "sswe-h", "sswe-r" or "sswe-u".
        output_path: The file to write.
        size: The vectors' dimension.
        epochs: The number of passes over the words.
        seed: The random seed.

    Example:
        >>> learn_vectors(read_reviews("amazon_reviews"), "pte", Path("pte.txt"))
    """
    if method not in METHODS:
        raise make_choice_error("method", method, METHODS)
    keras.utils.set_random_seed(seed)
    corpus = _Corpus(reviews)
    words = keras.layers.Embedding(len(corpus.vocabulary) + 1, size)
    compute_loss, layers = METHODS[method](corpus, words)
    compute_loss(tf.zeros([_BATCH_SIZE], tf.int32))  # builds the layers
    weights = [weight for layer in [words, *layers] for weight in layer.trainable_weights]
    step_count = max(300, epochs * len(corpus.ids) // _BATCH_SIZE)
    # Without decay, a word seen twice gets a longer vector than "great" does.
    optimizer = FusedAdam(LinearWarmupDecay(0.01, step_count), weight_decay=0.5)

    @tf.function
    def train_step() -> None:
        with tf.GradientTape() as tape:
            loss = compute_loss(tf.random.uniform([_BATCH_SIZE], 0, tf.size(corpus.ids), tf.int32))
        optimizer.apply(tape.gradient(loss, weights), weights)

    for _ in range(step_count):
        train_step()
    with (
        write_atomically(output_path) as temporary_path,
        temporary_path.open("w", encoding="utf-8") as file,
    ):
        for word, vector in zip(corpus.vocabulary, words.embeddings.numpy()[1:], strict=True):
            print(word, *(f"{value:.4g}" for value in vector), file=file)
