"""Fine-tuning on corrections, with replay of general texts that the start model labels."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any, Protocol

import keras
import numpy as np

from kerassent.export.checkpoints import get_named_weights
from kerassent.inference.predictor import Predictor
from kerassent.io.conversion import flatten_documents
from kerassent.models.tagger import AspectTagger
from kerassent.preprocessing.pipeline import make_batches
from kerassent.preprocessing.tokenizer import WordTokenizer
from kerassent.schema.documents import Document
from kerassent.training.callbacks import Epoch
from kerassent.training.classifier import build_classifier, fit_classifier
from kerassent.training.config import TrainingConfig
from kerassent.training.correction_targets import apply_corrections
from kerassent.training.corrections import Corrections
from kerassent.training.recipes import configure_classifier_corrections, configure_warm_start
from kerassent.training.tagger import TaggerTrainer
from kerassent.training.tagger_data import encode_passages, make_dataset
from kerassent.training.tagger_predictions import predict_targets
from kerassent.training.trainer import compile_fit
from kerassent.training.training_data import DistillationData, prepare
from kerassent.training.warm_start import WordSource, extend_tagger, load_classifier_weights

type Callbacks = Sequence[keras.callbacks.Callback]
type Weights = dict[str, np.ndarray]

_CORRECTION_WEIGHT = 3.0
_REPLAY_TEXT_COUNT = 2400
_REPLAY_RATIO = 1.0  # replayed words for each word of the corrected passages
_MIN_EPOCH_WORDS = 2000
_TEXTS_PER_REPLAY_PASSAGE = 3
_MIN_EPOCH_BATCHES = 8
_REPLAY_EXAMPLE_COUNT = 1000
_MIN_CORRECTION_SHARE = 0.2


class FineTuner(Protocol):
    """Trains one network, each time from the start model's weights, and is traced only once."""

    model: keras.Model
    config: TrainingConfig

    def fit(self, held_out_texts: Collection[str], callbacks: Callbacks = ()) -> list[Epoch]:
        """Train `model` on the corrections whose text is not in `held_out_texts`."""


def copy_weights(model: keras.Model) -> Weights:
    """Return the values of the trainable weights of `model`, by name."""
    return {name: w.numpy() for name, w in get_named_weights(model, trainable_only=True).items()}


def restore_weights(variables: Any, values: Weights) -> None:
    """Assign `values` to the entries of `variables`, a model's or a loaded export's, by name."""
    for name, value in values.items():
        variables[name].assign(value)


class TaggerFineTuner:
    """The `FineTuner` of a tagger. An epoch is every corrected passage and a replay sample.

    Attributes:
        tagger: The copy that is trained, which has the labels and categories of the corrections.
    """

    def __init__(
        self,
        tagger: AspectTagger,
        tokenizer: WordTokenizer,
        corrections: Corrections,
        replay: Sequence[Document],
        config: TrainingConfig,
        seed: int,
    ) -> None:
        self.tagger = tagger = extend_tagger(tagger, corrections, config)
        self.model, self.config, self._seed = tagger.model, config, seed
        self._start_weights = copy_weights(self.model)
        corrected = corrections.documents["train"]
        # Batches group passages by length, so sentences are joined to mix with whole reviews.
        groups = batched(replay[:_REPLAY_TEXT_COUNT], _TEXTS_PER_REPLAY_PASSAGE, strict=False)
        documents = corrected + [Document(" ".join(d.text for d in group)) for group in groups]
        texts = [document.text for document in documents]
        self._passages = passages = encode_passages(tokenizer, texts)
        targets = predict_targets(tagger, passages)
        if corrections.label_mapping is not None:  # the mapped polarities are only a first guess
            targets.by_word["polarity"][:] = targets.by_passage["category_polarity"][:] = 0
        self._targets, has_correction = apply_corrections(
            targets, documents, passages, tagger.labels, _CORRECTION_WEIGHT
        )
        text_ids = np.searchsorted(passages.text_splits, passages.splits[:-1], "right") - 1
        self._text_by_row = {row: texts[text_ids[row]] for row in np.flatnonzero(has_correction)}
        self._replay_rows = np.flatnonzero(~has_correction)
        self._lengths = np.diff(passages.splits)

        batch_count = math.ceil(len(self._text_by_row) * (1 + _REPLAY_RATIO) / config.batch_size)
        self._batch_count = max(batch_count, _MIN_EPOCH_BATCHES)
        trainer = TaggerTrainer(self.model.input, self.model.output)
        self._fit = compile_fit(
            trainer,
            None,
            None,
            None,
            self._batch_count * config.batch_size,
            config,
            head_variables=self.model.get_layer("categories").trainable_weights,
        )

    def fit(self, held_out_texts: Collection[str], callbacks: Callbacks = ()) -> list[Epoch]:
        restore_weights(get_named_weights(self.model), self._start_weights)
        rows = np.array([r for r, t in self._text_by_row.items() if t not in held_out_texts], int)
        rows = np.tile(rows, math.ceil(_MIN_EPOCH_BATCHES / 2 / max(len(rows), 1)))
        word_count = self._lengths[rows].sum()
        replay_words = max(_REPLAY_RATIO * word_count, _MIN_EPOCH_WORDS - word_count)

        def sample_rows(random: np.random.Generator) -> np.ndarray:
            replay = random.permutation(self._replay_rows)
            return np.concatenate([rows, replay[np.cumsum(self._lengths[replay]) <= replay_words]])

        epoch_words = word_count + min(replay_words, self._lengths[self._replay_rows].sum())
        batch_words = math.ceil(epoch_words / self._batch_count)
        dataset = make_dataset(self._passages, self._targets, batch_words, self._seed, sample_rows)
        return self._fit(dataset, None, callbacks).history


class ClassifierFineTuner:
    """The `FineTuner` of a classifier. With large data it stops early and is recalibrated.

    Attributes:
        data: The preprocessed corrections, followed by the replayed examples.
    """

    def __init__(
        self,
        start: Predictor,
        vectors: WordSource,
        corrections: Corrections,
        replay: Sequence[Document],
        overrides: dict[str, Any],
        seed: int,
    ) -> None:
        metadata, splits, is_small = start.export.metadata, corrections.splits, corrections.is_small
        needs_replay = is_small or splits.labels != sorted(corrections.labels)
        self.data = prepare(
            splits,
            vectors,
            _label_replay(start, corrections, replay) if needs_replay else None,
            labels=corrections.labels,
            known_categories=metadata.categories,
            by_sentence=metadata.settings.get("by_sentence") if is_small else None,
        )
        recipe = configure_classifier_corrections if is_small else configure_warm_start
        self.config = self.data.resolve_config(recipe, metadata.model, **overrides)
        self.model = build_classifier(metadata.model, self.data, self.config)
        load_classifier_weights(self.model, start.export, corrections.label_mapping)
        self._start_weights, self._seed, self._is_small = copy_weights(self.model), seed, is_small
        if is_small:
            loss = keras.losses.CategoricalCrossentropy(from_logits=True)
            logits, example_count = self.model.output["logits"], len(self._select_rows(()))
            self._fit = compile_fit(self.model, logits, loss, None, example_count, self.config)

    def fit(self, held_out_texts: Collection[str], callbacks: Callbacks = ()) -> list[Epoch]:
        restore_weights(get_named_weights(self.model), self._start_weights)
        data, config = self.data, self.config
        if not self._is_small:
            return fit_classifier(self.model, data, config, self._seed, callbacks).history
        indices = self._select_rows(held_out_texts)
        targets, rows = data.train_targets[indices], data.train_rows[indices]
        dataset = make_batches(data.encoded, targets, config.batch_size, rows=rows, seed=self._seed)
        return self._fit(dataset, None, callbacks).history

    def _select_rows(self, held_out_texts: Collection[str]) -> list[int]:
        """One epoch's indices into `data.train_rows`, in which few corrections are repeated."""
        examples = self.data.splits.train
        corrected = [i for i, row in enumerate(examples) if row.text not in held_out_texts]
        replayed = range(len(examples), len(self.data.train_rows))
        copy_count = math.ceil(_MIN_CORRECTION_SHARE * len(replayed) / max(len(corrected), 1))
        return [*corrected * max(copy_count, 2), *replayed]


def _label_replay(
    start: Predictor, corrections: Corrections, replay: Sequence[Document]
) -> DistillationData | None:
    """General examples with the probabilities of `start`, unless its labels are replaced."""
    if corrections.label_mapping is not None:
        return None
    examples = [replace(row, category="") for row in flatten_documents(replay) if row.has_term]
    del examples[_REPLAY_EXAMPLE_COUNT:]
    scored = [
        (example, list(prediction.probabilities.values()))
        for example, prediction in zip(examples, start.predict_examples(examples), strict=True)
        if prediction.probabilities
    ]
    one_hot = [np.equal(corrections.labels, row.label) for row in corrections.splits.train]
    targets = np.array([*one_hot, *(probabilities for _, probabilities in scored)])
    return DistillationData([example for example, _ in scored], targets)
