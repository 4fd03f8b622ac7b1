"""One warm start, from an export and corrections to a new export with scores before and after."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.data.general_texts import sample_general_documents
from kerassent.evaluation.changes import Change, Counts, compare_outcomes, count_outcomes
from kerassent.evaluation.evaluator import Evaluation, evaluate, evaluate_polarity
from kerassent.export import signatures
from kerassent.inference.predictor import Predictor
from kerassent.models.tagger import AspectTagger
from kerassent.preprocessing.preprocessor import Preprocessor
from kerassent.preprocessing.vectors import Vectors
from kerassent.schema.documents import Document
from kerassent.schema.examples import make_sentence_key
from kerassent.schema.labels import get_polarity_names
from kerassent.schema.metadata import FORMAT_VERSION
from kerassent.training import recipes
from kerassent.training.callbacks import EpochLogger
from kerassent.training.config import TrainingConfig
from kerassent.training.corrections import Corrections
from kerassent.training.exporting import publish_export
from kerassent.training.fine_tuning import (
    Callbacks,
    ClassifierFineTuner,
    FineTuner,
    TaggerFineTuner,
    Weights,
    copy_weights,
    restore_weights,
)
from kerassent.training.runs import Run, resolve_tagger_config
from kerassent.training.tagger import calibrate_tagger, train_tagger
from kerassent.training.training_data import make_recipe_context
from kerassent.training.warm_start import WordSource, imitate_finder, load_tagger

type Fold = tuple[set[str], dict[str, Weights]]  # held-out texts, and weights by component

_FOLD_COUNT = 2
_MIN_CROSS_VALIDATION_TEXTS = 10
_GENERAL_TEXT_COUNT = 800
_USER_METRICS = ("accuracy", "found", "removed")

log = logging.getLogger(__name__)


def run_warm_start(
    start: Predictor,
    vectors: WordSource,
    corrections: Corrections,
    base_directory: Path,
    *,
    overrides: dict[str, Any],
    seed: int = 0,
    find_aspects: bool = False,
    callbacks: Callbacks = (),
    strategy: tf.distribute.Strategy | None = None,
) -> Run:
    """Fine-tune every network of `start` on `corrections`, and export them as a new version.

    Args:
        vectors: The result of `load_start_vectors`.
        overrides: `TrainingConfig` fields for the classifier, or for a tagger that is alone.
            `learning_rate` and `epochs` apply to both.
        find_aspects: Train a new tagger on the data if `start` does not extract aspects.
        callbacks: Keras callbacks for the final training of the network that `overrides` sets.
    """
    base_directory.mkdir(parents=True, exist_ok=True)  # fail before training if not writable
    old, splits = start.export.metadata, corrections.splits
    texts = [document.text for split in corrections.documents.values() for document in split]
    replay = sample_general_documents("train", texts, seed)
    keras.utils.set_random_seed(seed)
    tuners: dict[str, FineTuner] = {}
    with strategy.scope() if strategy else nullcontext():
        classifier = None
        if old.has_classifier:
            overrides = _get_sizes(old.settings) | overrides
            classifier = ClassifierFineTuner(start, vectors, corrections, replay, overrides, seed)
            tuners["classifier"] = classifier
        tagger, tagger_config = None, None
        if start.finds_aspects or (old.tagger_heads and not find_aspects):
            tagger, stored = _carry_over_tagger(start, vectors, classifier, corrections, seed)
            schedule = {k: v for k, v in overrides.items() if k in ("learning_rate", "epochs")}
            tagger_config = resolve_tuning_config(
                vectors, corrections, stored, schedule if classifier else overrides
            )
            tuners["tagger"] = tagger_tuner = TaggerFineTuner(
                tagger, vectors.tokenizer, corrections, replay, tagger_config, seed
            )
            tagger = tagger_tuner.tagger

        folds = _train_folds(tuners, corrections)
        main_tuner, *other_tuners = tuners.values()
        history = main_tuner.fit((), [EpochLogger(), *callbacks])
        for tuner in other_tuners:
            tuner.fit((), [EpochLogger("Tagger, epoch")])
        if tagger and not corrections.is_small:
            calibrate_tagger(tagger, vectors.tokenizer, corrections.documents["validation"])
        if classifier and find_aspects and not tagger:
            tagger_config = resolve_tagger_config(classifier.data)
            loggers = [EpochLogger("Tagger, epoch")]
            tagger = train_tagger(classifier.data, tagger_config, seed, loggers, classifier.model)

    settings = asdict(main_tuner.config) | {"seed": seed, "vectors": vectors.name}
    if classifier:
        preprocessor = classifier.data.preprocessor
        settings["by_sentence"] = preprocessor.by_sentence
    else:
        assert tagger
        preprocessor = Preprocessor(vectors.tokenizer, tagger.category_names)
    metadata = replace(
        old,
        format_version=FORMAT_VERSION,
        graph_sha256=None,
        labels=corrections.labels,
        settings=settings,
        vectors_sha256=vectors.checksum if isinstance(vectors, Vectors) else None,
        data=splits.name,
        examples={split: len(getattr(splits, split)) for split in corrections.documents},
        categories=preprocessor.categories,
        tagger_settings=asdict(tagger_config) if tagger_config else None,
        tagger_data=None,
        best_epoch=None,
        scores={},
        provenance={"started_from": {"data": old.data, "settings": old.settings}},
        **(tagger.get_metadata() if tagger else {}),
    )
    changes: dict[str, dict[str, Change]] = {}

    def save_model(path: Path) -> None:
        model = classifier.model if classifier else None
        signatures.save(model, preprocessor, metadata.labels, path, tagger, metadata.languages)

    def evaluate_export(staged: Predictor) -> dict[str, Evaluation]:
        results = _evaluate_held_out(staged, corrections)
        general = sample_general_documents("validation", texts, seed=0)[:_GENERAL_TEXT_COUNT]
        changes.update(_measure_changes(start, staged, corrections, general, folds))
        return results

    path, results = publish_export(base_directory, save_model, metadata, evaluate_export)
    return Run(path, results, history, changes)


def resolve_tuning_config(
    vectors: WordSource, corrections: Corrections, stored: dict[str, Any], overrides: dict[str, Any]
) -> TrainingConfig:
    """Return the config for fine-tuning a tagger that was built with the `stored` settings."""
    context = make_recipe_context(vectors, len(corrections.documents["train"]))
    settings = _get_sizes(stored) | overrides
    return recipes.resolve_config(recipes.configure_tagger_corrections, context, **settings)


def _get_sizes(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that determine the shapes of a network's weights."""
    config = TrainingConfig.from_settings(settings)
    return {"units": config.units, "options": config.options}


def _carry_over_tagger(
    start: Predictor,
    vectors: WordSource,
    classifier: ClassifierFineTuner | None,
    corrections: Corrections,
    seed: int,
) -> tuple[AspectTagger, dict[str, Any]]:
    """The tagger of `start`, and the settings that it was built with."""
    metadata = start.export.metadata
    if metadata.tagger_heads and metadata.tagger_settings:
        tagger = load_tagger(start.export, vectors, classifier.model if classifier else None)
        return tagger, metadata.tagger_settings
    assert classifier  # format 1 always has one
    config = resolve_tagger_config(classifier.data, recipes.configure_imitation)
    tagger = imitate_finder(start.export, vectors, classifier.model, corrections, config, seed)
    return tagger, asdict(config)


def _train_folds(tuners: dict[str, FineTuner], corrections: Corrections) -> list[Fold]:
    """Train without each fold of the texts in turn, if no validation data gives a score."""
    keys = {each.text: make_sentence_key(each.text) for each in corrections.documents["train"]}
    fold_ids = {key: index % _FOLD_COUNT for index, key in enumerate(dict.fromkeys(keys.values()))}
    if corrections.documents["validation"] or len(fold_ids) < _MIN_CROSS_VALIDATION_TEXTS:
        return []
    folds = []
    for fold_id in range(_FOLD_COUNT):
        log.info("Cross-validation, fold %d/%d.", fold_id + 1, _FOLD_COUNT)
        held_out_texts = {text for text, key in keys.items() if fold_ids[key] == fold_id}
        for tuner in tuners.values():
            tuner.fit(held_out_texts)
        folds.append((held_out_texts, {name: copy_weights(t.model) for name, t in tuners.items()}))
    return folds


def _evaluate_held_out(predictor: Predictor, corrections: Corrections) -> dict[str, Evaluation]:
    """Extraction is scored only on fully marked texts, since precision needs every term."""
    splits, results = corrections.splits, {}
    for split, examples in splits.held_out.items():
        documents = corrections.documents[split]
        if examples and all(document.scheme.is_exhaustive for document in documents):
            results[split] = evaluate(predictor, splits.get_examples(split), documents)
        elif examples:
            results[split] = evaluate_polarity(predictor, examples)
    return results


def _measure_changes(
    start: Predictor,
    staged: Predictor,
    corrections: Corrections,
    general: Sequence[Document],
    folds: Sequence[Fold],
) -> dict[str, dict[str, Change]]:
    """Compare the two models. This overwrites the loaded weights of `staged` with the folds'."""

    def compare(documents: Sequence[Document], metrics: Sequence[str]) -> dict[str, Change]:
        before, after = (count_outcomes(each, documents) for each in (start, staged))
        return compare_outcomes(before, after, metrics)

    documents = corrections.documents
    has_polarities = {"negative", "positive"} <= set(get_polarity_names(staged.labels).values())
    changes = {
        "corrections": compare(documents["train"] * corrections.is_small, _USER_METRICS),
        "cross-validation": {},
        "validation": compare(documents["validation"], _USER_METRICS),
        "test": compare(documents["test"], _USER_METRICS),
        "general": compare(general, ("accuracy", "pair_f1") if has_polarities else ("term_f1",)),
    }
    if folds:
        train = documents["train"]
        held_out: Counts = {}
        for texts, weights in folds:
            for component, values in weights.items():
                restore_weights(getattr(staged.export.loaded, component), values)
            is_held_out = np.array([[each.text in texts] for each in train])
            for name, counts in count_outcomes(staged, train).items():
                held_out[name] = held_out.get(name, 0) + counts * is_held_out
        before = count_outcomes(start, train)
        changes["cross-validation"] = compare_outcomes(before, held_out, _USER_METRICS)
    return {name: change for name, change in changes.items() if change}
