"""A student's training data: labelled, unlabelled and augmented examples with soft targets."""

import hashlib
import logging
import random
from itertools import compress

import numpy as np

from kerassent.data.datasets import Splits
from kerassent.data.overlap import mask_unseen_examples, remove_overlapping_examples
from kerassent.distillation.augmentation import Augmenter
from kerassent.distillation.unlabeled_data import add_candidate_aspects
from kerassent.errors import KerassentError
from kerassent.inference.predictor import Predictor
from kerassent.io.writers import write_atomically
from kerassent.preprocessing.pipeline import locate_examples
from kerassent.preprocessing.preprocessor import Preprocessor
from kerassent.preprocessing.tokenizer import Tokenizer
from kerassent.runtime import enable_bfloat16, get_cache_directory
from kerassent.schema.examples import Example
from kerassent.training.training_data import DistillationData

MAX_UNLABELED_EXAMPLES = 100_000
_CACHE_FLUSH_INTERVAL = 10_000  # examples

log = logging.getLogger(__name__)


def generate_teacher_labels(
    teacher: Predictor, splits: Splits, unlabeled: list[Example], copies: int
) -> DistillationData:
    """Build a student's additional examples, and soft targets for all of its examples.

    Args:
        teacher: An export with the labels of `splits`.
        splits: The labelled data. Text that overlaps its held-out splits is never added.
        unlabeled: Additional texts, with or without aspects.
        copies: The number of perturbed copies of each training example.

    Returns:
        The `distillation` argument of `kerassent.training.training_data.prepare`.
    """
    if teacher.labels != splits.labels:
        raise KerassentError(
            f"The teacher's labels are {teacher.labels} and the data's are {splits.labels}. "
            "Train `teacher` on the same `data`."
        )
    held_out = splits.all_held_out
    preprocessor = Preprocessor(Tokenizer(), teacher.export.metadata.categories)

    def locate_unseen(examples: list[Example]) -> list[Example]:
        """Resolve offsets, so that augmentation cannot move a term to another occurrence."""
        unseen = remove_overlapping_examples(examples, held_out)
        return list(filter(None, locate_examples(preprocessor, unseen)))

    def compute_targets(examples: list[Example], *, add_gold: bool = False) -> np.ndarray:
        targets = _predict_with_cache(teacher, examples)
        if add_gold:
            gold_indices = [splits.labels.index(example.label) for example in examples]
            targets[np.arange(len(examples)), gold_indices] += 1
        return targets / targets.sum(axis=1, keepdims=True)

    labeled = locate_unseen(splits.train)
    candidates = locate_unseen(_select_unlabeled_examples(unlabeled, splits))
    augmenter = Augmenter(labeled)
    perturbed = locate_unseen([augmenter.perturb_context(row) for row in labeled * copies])

    pairs = list(zip(candidates + perturbed, compute_targets(candidates + perturbed), strict=True))
    original_pairs = [
        *zip(labeled, compute_targets(labeled, add_gold=True), strict=True),
        *pairs[: len(candidates)],
    ]
    for example, target in original_pairs:
        if augmented := augmenter.add_distractor(example, splits.labels[target.argmax()]):
            pairs.append((augmented, target))
    pairs = list(compress(pairs, mask_unseen_examples([row for row, _ in pairs], held_out)))
    targets = [*compute_targets(splits.train, add_gold=True), *(target for _, target in pairs)]
    return DistillationData([example for example, _ in pairs], np.array(targets))


def _select_unlabeled_examples(unlabeled: list[Example], splits: Splits) -> list[Example]:
    unseen = remove_overlapping_examples(unlabeled, splits.all_held_out)
    if removed_count := len(unlabeled) - len(unseen):
        log.info("Removed %d unlabelled rows that contain validation or test text.", removed_count)
    train_texts = {example.text for example in splits.train}
    new_rows = [row for row in unseen if row.text not in train_texts]
    candidates = add_candidate_aspects(new_rows, splits.train)
    candidates = list({_make_cache_key(row): row for row in candidates}.values())
    if len(candidates) > MAX_UNLABELED_EXAMPLES:
        log.info("Sampling %d of %d unlabelled examples.", MAX_UNLABELED_EXAMPLES, len(candidates))
        return random.Random(0).sample(candidates, MAX_UNLABELED_EXAMPLES)
    return candidates


def _make_cache_key(example: Example) -> bytes:
    fields = (example.text, example.aspect, example.category, example.start, example.end)
    return hashlib.sha256(ascii(fields).encode()).hexdigest()[:24].encode()


def _predict_with_cache(teacher: Predictor, examples: list[Example]) -> np.ndarray:
    """Return the teacher's probabilities, or zeros if unscored. The cache stores no text."""
    # `variables.index` contains a checksum of every weight.
    digest = hashlib.sha256((teacher.path / "variables" / "variables.index").read_bytes())
    path = get_cache_directory() / f"teacher-{digest.hexdigest()[:24]}.npz"
    cache: dict[bytes, np.ndarray] = {}
    if path.exists():
        with np.load(path) as stored:
            cache = dict(zip(stored["keys"].tolist(), stored["probabilities"], strict=True))
    keys = list(map(_make_cache_key, examples))
    missing = list(
        {key: row for key, row in zip(keys, examples, strict=True) if key not in cache}.items()
    )
    for first in range(0, len(missing), _CACHE_FLUSH_INTERVAL):
        log.info("The teacher has %d examples left to label.", len(missing) - first)
        batch = dict(missing[first : first + _CACHE_FLUSH_INTERVAL])
        with enable_bfloat16():
            predictions = teacher.predict_examples(list(batch.values()))
        for key, prediction in zip(batch, predictions, strict=True):
            probabilities = prediction.probabilities or dict.fromkeys(teacher.labels, 0.0)
            cache[key] = np.array(list(probabilities.values()), np.float32)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, keys=list(cache), probabilities=list(cache.values()))
    return np.reshape([cache[key] for key in keys], (-1, len(teacher.labels)))
