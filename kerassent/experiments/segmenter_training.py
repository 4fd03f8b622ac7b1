"""Training the clause segmenter.

GUM alone is too small for a network without pretraining, and has no reviews. A pretrained encoder
is therefore fine-tuned on GUM and labels review text, and the segmenter trains on both.
"""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kerassent.data.builders import load_records
from kerassent.data.starter_corpus import read_starter
from kerassent.evaluation.metrics import compute_set_scores
from kerassent.preprocessing.batching import batch_by_length
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.segmenter import (
    CLAUSE_START,
    INSIDE,
    SENTENCE_START,
    Segmenter,
    mask_first_words,
)
from kerassent.preprocessing.tokenizer import Tokenizer, Words
from kerassent.preprocessing.vectors import count_words
from kerassent.training.optimizers import FusedAdam, LinearWarmupDecay
from kerassent.training.trainer import build_encoder

TEACHER = "intfloat/e5-small-v2"
VOCABULARY_SIZE = 10_000
_TEACHER_BATCH_WORDS = 500

log = logging.getLogger(__name__)
_LOSS = keras.losses.CategoricalCrossentropy(from_logits=True)


class Passage(NamedTuple):
    text: str
    boundaries: dict[int, int]  # the kind of boundary at each offset that has one


def train_segmenter(seed: int = 0) -> tuple[Segmenter, dict[str, dict[str, float]]]:
    """Train a segmenter by distillation.

    Args:
        seed: The random seed.

    Returns:
        The segmenter, and its scores on GUM's validation and test documents.

    Example:
        >>> segmenter, scores = train_segmenter()
        >>> segmenter.save(Path("segmenter.npz"))
    """
    keras.utils.set_random_seed(seed)
    generator = np.random.default_rng(seed)
    gum = load_records("gum")
    reviews = [review["text"] for review in load_records("amazon_reviews")["train"]]
    reviews += dict.fromkeys(example.text for example in read_starter())

    teacher = _Teacher()
    teacher.fit(
        [passage for _ in range(3) for passage in _sample_passages(gum["train"], generator)],
        generator,
    )
    passages = [passage for _ in range(2) for passage in _sample_passages(gum["train"], generator)]
    texts = [passage.text for passage in passages] + reviews
    targets = np.concatenate([_compute_gold_targets(passages), teacher.predict_labels(reviews)])

    segmenter = Segmenter([word for word, _ in count_words(texts).most_common(VOCABULARY_SIZE)])
    _fit_student(segmenter, texts, targets, generator)
    return segmenter, {
        split: score_segmenter(segmenter, gum[split]) for split in ("validation", "test")
    }


def score_segmenter(segmenter: Segmenter, sentences: list[dict[str, Any]]) -> dict[str, float]:
    """F1 on boundaries inside sentences given one by one, and on sentence ends in running text."""

    def predict_boundaries(texts: list[str], min_boundary: int) -> set[tuple[int, int]]:
        words = Tokenizer()(tf.constant(texts))
        selected = (segmenter(words) >= min_boundary) & ~mask_first_words(words)
        return set(
            zip(words.row_ids[selected].numpy(), words.starts[selected].numpy(), strict=True)
        )

    texts = [sentence["text"] for sentence in sentences]
    clauses = {
        (row, start)
        for row, sentence in enumerate(sentences)
        for start in sentence["clause_starts"]
    }
    ends = {(0, start) for start in np.cumsum([len(text) + 1 for text in texts[:-1]])}
    return {
        "clause_f1": compute_set_scores(clauses, predict_boundaries(texts, CLAUSE_START))["f1"],
        "sentence_f1": compute_set_scores(
            ends, predict_boundaries([" ".join(texts)], SENTENCE_START)
        )["f1"],
    }


def _sample_passages(
    sentences: list[dict[str, Any]], generator: np.random.Generator
) -> Iterator[Passage]:
    """Runs of one to four sentences, so that sentence ends are learned too."""
    split_points = np.cumsum(generator.integers(1, 5, len(sentences)))
    for run in np.split(np.arange(len(sentences)), split_points[split_points < len(sentences)]):
        text, boundaries = "", {}
        for sentence in (sentences[index] for index in run):
            boundaries[len(text)] = SENTENCE_START
            boundaries |= {len(text) + start: CLAUSE_START for start in sentence["clause_starts"]}
            text += sentence["text"] + " "
        yield Passage(text, boundaries)


def _compute_gold_targets(passages: list[Passage]) -> np.ndarray:
    words = Tokenizer()(tf.constant([passage.text for passage in passages]))
    indices = zip(words.row_ids.numpy(), words.starts.numpy(), strict=True)
    return np.eye(3, dtype=np.float32)[
        [passages[row].boundaries.get(start, INSIDE) for row, start in indices]
    ]


def _group_word_indices(words: Words) -> list[np.ndarray]:
    """For each text, the indices of its words."""
    return np.split(np.arange(len(words.row_ids)), words.splits.numpy()[1:-1])


class _Teacher:
    def __init__(self) -> None:
        source = PretrainedEncoder(TEACHER)
        self.tokenizer = source.tokenizer
        pieces = keras.Input((None, None), dtype="int32")
        table, index, _ = build_encoder(source)({"pieces": pieces})
        self.model = keras.Model(pieces, keras.ops.take(keras.layers.Dense(3)(table), index, 0))

    def _tokenize_and_batch(self, texts: list[str]) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return all words' subword ids, and batches of word indices padded with -1."""
        words = self.tokenizer(tf.constant(texts))
        rows = _group_word_indices(words)
        index_batches = [
            keras.utils.pad_sequences([rows[row] for row in batch], padding="post", value=-1)
            for batch in batch_by_length(list(map(len, rows)), _TEACHER_BATCH_WORDS)
        ]
        return np.pad(words.pieces.numpy(), [(0, 1), (0, 0)]), index_batches

    def fit(self, passages: list[Passage], generator: np.random.Generator) -> None:
        log.info("Fine-tuning %s on GUM.", TEACHER)
        pieces, index_batches = self._tokenize_and_batch([passage.text for passage in passages])
        targets = _compute_gold_targets(passages)
        order = (index_batches[index] for index in generator.permutation(len(index_batches)))
        self.model.compile(
            FusedAdam(LinearWarmupDecay(2e-4, len(index_batches))), _LOSS, jit_compile=False
        )
        batches = (
            (pieces[batch_indices], targets[batch_indices], batch_indices >= 0)
            for batch_indices in order
        )
        self.model.fit(batches, steps_per_epoch=len(index_batches), shuffle=False, verbose=0)

    def predict_labels(self, texts: list[str]) -> np.ndarray:
        log.info("Labelling clauses in %d reviews.", len(texts))
        pieces, index_batches = self._tokenize_and_batch(texts)
        targets = np.zeros((len(pieces), 3), np.float32)
        score = tf.function(self.model, input_signature=[tf.TensorSpec([None] * 3, tf.int32)])
        for batch_indices in index_batches:
            targets[batch_indices] = tf.nn.softmax(score(pieces[batch_indices]))
        return targets[:-1]


def _fit_student(
    segmenter: Segmenter, texts: list[str], targets: np.ndarray, generator: np.random.Generator
) -> None:
    log.info("Training the segmenter.")
    epochs, texts_per_batch = 20, 32
    words = Tokenizer()(tf.constant(texts))
    features = {name: values.numpy() for name, values in segmenter.extract_features(words).items()}
    rows = _group_word_indices(words)
    step_count = len(rows) // texts_per_batch

    def generate_batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        for _ in range(epochs):
            for selected in np.array_split(generator.permutation(len(rows)), step_count):
                indices = np.concatenate([rows[row] for row in selected])
                batch = {name: values[indices] for name, values in features.items()}
                # Simulate the unknown words and lowercase text of reviews.
                batch["word"][generator.random(len(indices)) < 0.03] = 0
                batch["shape"][(generator.random(len(rows)) < 0.2)[batch["row_ids"]]] &= ~1
                yield batch, targets[indices]

    optimizer = FusedAdam(LinearWarmupDecay(6e-3, epochs * step_count), weight_decay=0.05)
    segmenter.network.compile(optimizer, _LOSS, jit_compile=False)
    segmenter.network.fit(
        generate_batches(), steps_per_epoch=epochs * step_count, shuffle=False, verbose=0
    )
