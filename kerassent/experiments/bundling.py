"""Building a preset: a teacher tagger, its labels, the student, and the preset's two files."""

import json
import logging
import pickle
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import keras
import numpy as np

from kerassent.data.categories import GENERAL_CATEGORIES, map_category
from kerassent.data.corpora import load_documents
from kerassent.data.datasets import describe_data
from kerassent.experiments import bundled_data, multilingual_data
from kerassent.experiments.bundled_data import BundledData
from kerassent.export.checkpoints import load_checkpoint, save_checkpoint
from kerassent.io.writers import write_atomically
from kerassent.layers.static_vectors import StaticVectors
from kerassent.models.tagger import AspectTagger, TaggerLabels
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.vectors import Vectors
from kerassent.presets.assembly import METADATA_FILE, WEIGHTS_FILE
from kerassent.presets.registry import BUNDLED, MULTILINGUAL
from kerassent.schema.metadata import TAGGER_MODEL, ExportMetadata
from kerassent.training.callbacks import EpochLogger
from kerassent.training.config import TrainingConfig
from kerassent.training.tagger import calibrate_tagger, create_tagger, fit_tagger
from kerassent.training.tagger_data import (
    EncodedPassages,
    TaggerTargets,
    encode_passages,
    encode_targets,
    infer_labels,
)
from kerassent.training.tagger_predictions import predict_targets
from kerassent.training.trainer import WORD_LAYER_NAME, build_encoder

POLARITIES = ("negative", "neutral", "positive")
# `predict` accepts these sets' categories, such as FOOD#QUALITY.
_ALIAS_SETS = ("semeval15_restaurants", "semeval15_laptops")

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class DistillationRecipe:
    teacher: str  # the hub name of an encoder
    teacher_config: TrainingConfig
    student_config: TrainingConfig


@dataclass(frozen=True, kw_only=True)
class PresetRecipe:
    """The data and settings of a preset.

    Attributes:
        build_data: Gives the training documents for a seed.
        labeled_sets: The names of the labelled sets, for the metadata.
        calibration_sets: The sets whose validation splits fit the temperature and thresholds.
        languages: The ISO 639-1 codes of the languages that the export accepts.
        config: The settings of the first stage, on the labelled data alone.
        distillation: The second stage, if there is one.
    """

    build_data: Callable[[int], BundledData]
    labeled_sets: Sequence[str]
    calibration_sets: Sequence[str]
    languages: Sequence[str]
    config: TrainingConfig
    distillation: DistillationRecipe | None = None


RECIPES = {
    BUNDLED: PresetRecipe(
        build_data=bundled_data.build_english_data,
        labeled_sets=(*bundled_data.PRIMARY_SETS, *bundled_data.AUXILIARY_SETS),
        calibration_sets=bundled_data.CALIBRATION_SETS,
        languages=("en",),
        config=TrainingConfig(learning_rate=4e-3, dropout=0.25, epochs=4, batch_size=56),
        distillation=DistillationRecipe(
            teacher="intfloat/e5-small-v2",
            teacher_config=TrainingConfig(
                learning_rate=1.3e-4, dropout=0.1, epochs=1, batch_size=26, options={"depth": 1}
            ),
            student_config=TrainingConfig(learning_rate=3e-3, dropout=0.1, epochs=4, batch_size=88),
        ),
    ),
    MULTILINGUAL: PresetRecipe(
        build_data=multilingual_data.build_multilingual_data,
        labeled_sets=(
            *multilingual_data.ENGLISH_SETS,
            *multilingual_data.NATIVE_SETS,
            *multilingual_data.TRANSLATED_SETS,
        ),
        calibration_sets=multilingual_data.NATIVE_SETS,
        languages=multilingual_data.LANGUAGES,
        config=TrainingConfig(learning_rate=4e-3, dropout=0.15, epochs=3, batch_size=80),
    ),
}


def build_preset(
    recipe: PresetRecipe, vectors: Vectors, work_directory: Path, seed: int = 0
) -> AspectTagger:
    """Train a preset's tagger on its labelled data, and then on its teacher's predictions too.

    `work_directory` keeps each finished epoch and stage, so a rerun resumes.
    """
    work_directory.mkdir(parents=True, exist_ok=True)
    data = recipe.build_data(seed)
    labels = infer_labels(data.labeled, POLARITIES, map_category)
    passages = encode_passages(vectors.tokenizer, [document.text for document in data.labeled])
    targets = encode_targets(data.labeled, passages, labels, map_category)
    keras.utils.set_random_seed(seed)
    student = create_student(vectors, labels, recipe.config)
    _fit_stage("supervised", student, passages, targets, recipe.config, seed, work_directory)
    if not (distillation := recipe.distillation):
        return student

    teacher_targets = _label_with_teacher(distillation, data, labels, seed, work_directory)
    texts = [document.text for document in (*data.labeled, *data.unlabeled)]
    targets = _concatenate_targets(targets, teacher_targets)
    weights = student.model.get_weights()
    student = create_student(vectors, labels, distillation.student_config)  # with other dropout
    student.model.set_weights(weights)
    passages = encode_passages(vectors.tokenizer, texts)
    _fit_stage(
        "student", student, passages, targets, distillation.student_config, seed, work_directory
    )
    return student


def create_student(vectors: Vectors, labels: TaggerLabels, config: TrainingConfig) -> AspectTagger:
    """Build the untrained tagger of a preset, with the categories that it reports and accepts."""
    representation = StaticVectors(vectors.table, name=WORD_LAYER_NAME)
    names = {
        annotation.category
        for name in _ALIAS_SETS
        for document in load_documents(name)["train"]
        for annotation in document.annotations
    }
    aliases = {name: _select_category(name) for name in sorted(names) if map_category(name)}
    return replace(
        create_tagger(representation, labels, config),
        reported_categories=GENERAL_CATEGORIES,
        category_aliases=aliases,
    )


def write_preset(
    student: AspectTagger, vectors: Vectors, recipe: PresetRecipe, seed: int, directory: Path
) -> None:
    """Calibrate `student`, and write the files that `presets.assembly.assemble` reads."""
    documents = [d for name in recipe.calibration_sets for d in load_documents(name)["validation"]]
    student = calibrate_tagger(student, vectors.tokenizer, documents, map_category)
    settings = asdict(recipe.config)
    metadata = ExportMetadata(
        model=TAGGER_MODEL,
        labels=list(student.labels.polarities),
        settings=settings | {"seed": seed, "vectors": vectors.name},
        vectors_sha256=vectors.checksum,
        data=describe_data(list(recipe.labeled_sets)),
        categories=student.category_names,
        tagger_settings=settings,
        languages=list(recipe.languages),
        versions={name: version(name) for name in ("kerassent", "tensorflow", "keras")},
        provenance={"teacher": recipe.distillation.teacher} if recipe.distillation else {},
        **student.get_metadata(),
    )
    save_checkpoint(student.model, directory / WEIGHTS_FILE)
    with write_atomically(directory / METADATA_FILE) as path:
        path.write_text(json.dumps(metadata.to_record(), indent=2) + "\n", "utf-8")


def _select_category(name: str) -> str:
    """The category to answer for `name`: FOOD#PRICES is "price", and FOOD#QUALITY is "food"."""
    categories = map_category(name)
    return "price" if "price" in categories else categories[-1]


def _label_with_teacher(
    recipe: DistillationRecipe, data: BundledData, labels: TaggerLabels, seed: int, directory: Path
) -> TaggerTargets:
    """Train the teacher, and return its predictions for the unlabelled documents."""
    path = directory / "teacher-targets.pickle"
    if not path.exists():
        encoder = PretrainedEncoder(recipe.teacher)
        passages = encode_passages(encoder.tokenizer, [each.text for each in data.teacher_labeled])
        targets = encode_targets(data.teacher_labeled, passages, labels, map_category)
        keras.utils.set_random_seed(seed)
        teacher = create_tagger(build_encoder(encoder), labels, recipe.teacher_config)
        _fit_stage("teacher", teacher, passages, targets, recipe.teacher_config, seed, directory)
        log.info("The teacher is labelling %s texts.", f"{len(data.unlabeled):,}")
        passages = encode_passages(encoder.tokenizer, [each.text for each in data.unlabeled])
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(pickle.dumps(predict_targets(teacher, passages)))
    return pickle.loads(path.read_bytes())


def _fit_stage(
    name: str,
    tagger: AspectTagger,
    passages: EncodedPassages,
    targets: TaggerTargets,
    config: TrainingConfig,
    seed: int,
    directory: Path,
) -> None:
    """Train `tagger`, or load its weights if the stage `name` has finished before."""
    checkpoint = directory / f"{name}.npz"
    if not checkpoint.exists():
        backup = keras.callbacks.BackupAndRestore(str(directory / f"{name}-backup"))
        callbacks = [EpochLogger(f"Stage {name}, epoch"), backup]
        fit_tagger(tagger, passages, targets, config, seed, callbacks)
        save_checkpoint(tagger.model, checkpoint)
    load_checkpoint(tagger.model, checkpoint)


def _concatenate_targets(first: TaggerTargets, second: TaggerTargets) -> TaggerTargets:
    word_count = len(first.by_word["polarity"])
    return TaggerTargets(
        {n: np.concatenate([v, second.by_word[n]]) for n, v in first.by_word.items()},
        {n: np.concatenate([v, second.by_passage[n]]) for n, v in first.by_passage.items()},
        np.concatenate([first.links, second.links + word_count]),
        np.concatenate([first.link_probabilities, second.link_probabilities]),
    )
