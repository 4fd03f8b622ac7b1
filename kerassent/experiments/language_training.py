"""Training and evaluation of the language detector."""

import logging
import random
import string
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kerassent.data.corpora import load_documents
from kerassent.data.overlap import mask_unseen_texts
from kerassent.data.sources import MABSA_LANGUAGES, RESTAURANT_LANGUAGES
from kerassent.preprocessing.language import (
    BUCKET_COUNT,
    ENGLISH,
    TOKEN_BUCKET_COUNT,
    UNDETERMINED,
    LanguageDetector,
    hash_ngrams,
    hash_tokens,
)

SUPPORTED_LANGUAGES = (*MABSA_LANGUAGES, "cs")
# Model-written reviews in unsupported languages, one file a language.
SAMPLE_DIRECTORY = Path(__file__).with_name("language_samples")
NATIVE, TRANSLATED, WRITTEN = "native", "machine-translated", "model-written"

_ENGLISH_SETS = (
    *("semeval14_restaurants", "semeval14_laptops", "mams_terms", "twitter", "oats_hotels"),
    *("oats_courses", "dmaste_beauty", "dmaste_electronics", "starter", "supplement"),
    *("unlabeled_apps", "unlabeled_shops", "unlabeled_employers", "unlabeled_pros_cons"),
)
_MAX_TEXTS_PER_SET = 10_000
_RANK = 16
_BATCH_SIZE = 512
_STEP_COUNT = 2000
_MAX_ENGLISH_ERROR_RATE = 0.005  # of two-word validation fragments; sets the English bias
_MAX_REJECTION_RATE = 0.005  # of supported languages' validation texts; sets the bias of "und"
_MAX_UNDETERMINED_BIAS = 2.0
_MIN_TOKEN_COUNT = 5
_MIN_WORD_COUNT = 5
_VOWELS = "aeiou"
_CONSONANTS = "".join(letter for letter in string.ascii_lowercase if letter not in _VOWELS)
# Synthetic classes: Latin letters in no known language, and an unsupported script.
_CIPHER, _OTHER_SCRIPT = "cipher", "other_script"

logger = logging.getLogger(__name__)


class LabeledText(NamedTuple):
    text: str
    language: str
    source: str  # NATIVE, TRANSLATED or WRITTEN


def load_language_splits() -> dict[str, list[LabeledText]]:
    """Load the `train`, `validation` and `test` texts of every language.

    M-ABSA has no test split, so the second half of its validation split is used as one. Every
    fifth model-written text is a test text.
    """
    names = [*_ENGLISH_SETS, "opener_es"]
    names += [f"restaurants_{language}" for language in RESTAURANT_LANGUAGES]
    names += [f"mabsa_{language}" for language in MABSA_LANGUAGES]
    splits: dict[str, list[LabeledText]] = {"train": [], "validation": [], "test": []}
    for name in names:
        documents = load_documents(name)
        is_mabsa = name.startswith("mabsa_")
        source = TRANSLATED if is_mabsa and name != "mabsa_en" else NATIVE
        if is_mabsa:
            middle = len(held_out := documents["validation"]) // 2
            documents |= {"validation": held_out[:middle], "test": held_out[middle:]}
        for split, rows in splits.items():
            selected = documents[split]
            if len(selected) > _MAX_TEXTS_PER_SET:
                selected = random.Random(0).sample(selected, _MAX_TEXTS_PER_SET)
            rows += [LabeledText(row.text, row.language, source) for row in selected]
    for path in sorted(SAMPLE_DIRECTORY.glob("*.txt")):
        for index, line in enumerate(path.read_text("utf-8").splitlines()):
            splits["test" if index % 5 == 4 else "train"].append(
                LabeledText(line, path.stem, WRITTEN)
            )
    held_out_texts = [row.text for row in splits["validation"] + splits["test"]]
    is_unseen = mask_unseen_texts((row.text for row in splits["train"]), held_out_texts)
    splits["train"] = [row for row, keep in zip(splits["train"], is_unseen, strict=True) if keep]
    return splits


def train_language_detector(
    train: Sequence[LabeledText],
    validation: Sequence[LabeledText],
    *,
    seed: int = 0,
    step_count: int = _STEP_COUNT,
) -> LanguageDetector:
    """Train a detector, and set its biases for English and "und" on `validation`.

    Args:
        train: The training texts. A language outside `SUPPORTED_LANGUAGES` is reported as "und".
        validation: Texts in English and in other supported languages.
        seed: The seed of the initial weights and of the sampling.
        step_count: The number of batches.

    Returns:
        The detector.

    Example:
        >>> splits = load_language_splits()  # doctest: +SKIP
        >>> train_language_detector(splits["train"], splits["validation"])  # doctest: +SKIP
    """
    keras.utils.set_random_seed(seed)
    sampler = _TextSampler(train, seed)
    class_count = len(sampler.classes)
    embeddings = keras.Variable(keras.random.normal((BUCKET_COUNT, _RANK), stddev=0.001))
    kernel = keras.Variable(keras.random.normal((_RANK, class_count), stddev=0.1))
    bias = keras.Variable(np.zeros(class_count, np.float32))
    variables = [embeddings, kernel, bias]
    optimizer = keras.optimizers.AdamW(
        keras.optimizers.schedules.CosineDecay(0.01, step_count), weight_decay=0.1, epsilon=1e-5
    )

    @tf.function(
        input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)],
        autograph=False,
    )
    def train_step(texts: tf.Tensor, labels: tf.Tensor) -> None:
        buckets, row_ids = hash_ngrams(texts)
        # Bucket 0 holds the n-grams without a letter, and its embedding stays zero.
        is_kept = (buckets > 0) & (tf.random.uniform(tf.shape(buckets)) > 0.2)
        buckets, row_ids = buckets[is_kept], row_ids[is_kept]
        with tf.GradientTape() as tape:
            sums = tf.sparse.segment_sum(embeddings.value, buckets, row_ids, tf.size(texts))
            logits = sums @ kernel + bias
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply(tape.gradient(loss, variables), variables)

    for step in range(1, step_count + 1):
        train_step(*map(tf.constant, sampler.sample_batch()))
        if step % 500 == 0:
            logger.info("Trained %d of %d steps.", step, step_count)
    table = embeddings.numpy()
    table[0] = 0
    codes = [name if name in SUPPORTED_LANGUAGES else UNDETERMINED for name in sampler.classes]
    token_lengths = _select_english_tokens(train)
    detector = LanguageDetector(table, kernel.numpy(), bias.numpy(), codes, token_lengths)
    calibrated_bias = bias.numpy() + _calibrate_bias(detector, validation)
    return LanguageDetector(table, kernel.numpy(), calibrated_bias, codes, token_lengths)


def evaluate_language_detector(
    detector: LanguageDetector, rows: Sequence[LabeledText]
) -> dict[str, dict[str, float]]:
    """Measure a detector on all English texts, and on other texts of five words or more.

    Args:
        detector: The detector.
        rows: The labelled texts. In a script without spaces, two characters count as a word.

    Returns:
        For English and for each source of other languages: the `count` of texts, and the shares
        that are `correct`, detected as `english`, and detected as `undetermined`.

    Example:
        >>> evaluate_language_detector(detector, splits["test"])["English"]  # doctest: +SKIP
    """
    rows = [row for row in rows if row.language == ENGLISH or _is_long(row)]
    predicted = _map_batches(detector, (row.text for row in rows)).astype(str)
    expected = np.array(
        [row.language if row.language in SUPPORTED_LANGUAGES else UNDETERMINED for row in rows]
    )
    groups = np.array(["English" if row.language == ENGLISH else row.source for row in rows])
    return {
        group: {
            "count": int((mask := groups == group).sum()),
            "correct": float((predicted == expected)[mask].mean()),
            "english": float((predicted == ENGLISH)[mask].mean()),
            "undetermined": float((predicted == UNDETERMINED)[mask].mean()),
        }
        for group in dict.fromkeys(groups.tolist())
    }


class _TextSampler:
    """Samples augmented training texts. Two in five are English."""

    def __init__(self, rows: Iterable[LabeledText], seed: int) -> None:
        self._random = random.Random(seed)
        self._texts: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            self._texts[row.language].append(row.text)
        self._foreign_languages = sorted(set(self._texts) - {ENGLISH})
        self.classes = [ENGLISH, *self._foreign_languages, _CIPHER, _OTHER_SCRIPT]
        # The square root gives a language with few texts a smaller share, but not a negligible one.
        sizes = np.sqrt([len(self._texts[name]) + 300 for name in self._foreign_languages])
        self._weights = [0.4, *(0.55 * sizes / sizes.sum()), 0.04, 0.01]

    def sample_batch(self) -> tuple[list[str], list[int]]:
        labels = self._random.choices(range(len(self.classes)), self._weights, k=_BATCH_SIZE)
        return [self._sample_text(self.classes[label]) for label in labels], labels

    def _sample_text(self, name: str) -> str:
        generator = self._random
        if name == _CIPHER:
            shuffled = generator.sample(_VOWELS, 5) + generator.sample(_CONSONANTS, 21)
            cipher = str.maketrans(_VOWELS + _CONSONANTS, "".join(shuffled))
            return " ".join(self._sample_words(ENGLISH, 4)).lower().translate(cipher)
        if name == _OTHER_SCRIPT:
            words = ["α" * len(word) for word in self._sample_words(ENGLISH, 1)]
        else:
            words = self._sample_words(name, 1 if name == ENGLISH else 2)
        # Reviews borrow names of dishes and products from other languages.
        if len(words) >= 3 and generator.random() < 0.15:
            other = generator.choice(self._foreign_languages) if name == ENGLISH else ENGLISH
            borrowed = self._sample_words(other, 2)[: 1 + (len(words) > 4)]
            words.insert(generator.randint(0, len(words)), " ".join(borrowed)[:16])
        text = " ".join(words)
        if name != ENGLISH and generator.random() < 0.15:  # typed without accents
            text = unicodedata.normalize("NFD", text)  # the detector drops combining accents
        return text

    def _sample_words(self, language: str, min_count: int) -> list[str]:
        """A random run of a random text's words."""
        words = self._random.choice(self._texts[language])[:400].split()
        count = max(min_count, self._random.choice((1, 2, 3, 4, 5, 6, 8, 12, 20)))
        start = self._random.randint(0, max(len(words) - count, 0))
        return words[start : start + count]


def _select_english_tokens(rows: Sequence[LabeledText]) -> np.ndarray:
    """By bucket, the length of each common token that is most frequent in English, or 0."""
    counts = {}
    for language in {row.language for row in rows}:
        texts = (row.text for row in rows if row.language == language)
        buckets = _map_batches(lambda batch: hash_tokens(batch)[1], texts)
        counts[language] = np.bincount(buckets, minlength=TOKEN_BUCKET_COUNT)
    english = counts.pop(ENGLISH)
    max_frequencies = np.max([values / values.sum() for values in counts.values()], axis=0)
    is_selected = (english >= _MIN_TOKEN_COUNT) & (english / english.sum() > max_frequencies)
    tokens, buckets, _ = hash_tokens(
        tf.constant([row.text for row in rows if row.language == ENGLISH])
    )
    length_sums = np.bincount(buckets, tf.strings.length(tokens), TOKEN_BUCKET_COUNT)
    return np.round(is_selected * length_sums / np.maximum(english, 1)).astype(np.int32)


def _calibrate_bias(detector: LanguageDetector, rows: Sequence[LabeledText]) -> np.ndarray:
    """The bias offsets at which the error rates on `rows` are within their limits."""
    # Whole English sentences are too easy to set the bias, so two words stand for each.
    texts = (
        " ".join(row.text.split()[-3:-1]) if row.language == ENGLISH else row.text for row in rows
    )
    logits, codes = _map_batches(detector.compute_logits, texts), np.array(detector.codes)
    is_english = np.array([row.language == ENGLISH for row in rows])

    def compute_margins(class_mask: np.ndarray) -> np.ndarray:
        return logits[:, class_mask].max(axis=1) - logits[:, ~class_mask].max(axis=1)

    margins = compute_margins(codes == UNDETERMINED)[~is_english]
    offsets = (codes == UNDETERMINED) * min(
        -np.quantile(margins, 1 - _MAX_REJECTION_RATE), _MAX_UNDETERMINED_BIAS
    )
    logits += offsets
    margins = compute_margins(codes == ENGLISH)[is_english]
    offsets += (codes == ENGLISH) * max(-np.quantile(margins, _MAX_ENGLISH_ERROR_RATE), 0.0)
    return offsets


def _map_batches(function: Callable[[tf.Tensor], tf.Tensor], texts: Iterable[str]) -> np.ndarray:
    batches = batched(texts, 4096, strict=False)
    return np.concatenate([function(tf.constant(batch)).numpy() for batch in batches])


def _is_long(row: LabeledText) -> bool:
    is_unspaced = row.language in ("ja", "th", "zh")
    return (len(row.text) // 2 if is_unspaced else len(row.text.split())) >= _MIN_WORD_COUNT
