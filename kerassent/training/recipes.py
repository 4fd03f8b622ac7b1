"""Recipes: functions that choose a `TrainingConfig` for given data, vectors and architecture."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from kerassent.errors import make_choice_error
from kerassent.models.registry import Architecture, get_architecture
from kerassent.training.config import TrainingConfig

_MIN_STEPS = 300
_LARGE_EXAMPLE_COUNT = 5000

_PAPER_CONFIGS = {
    # Tang et al. give no batch size or dropout, and set the state size to their vectors' 100.
    "tang": TrainingConfig(
        optimizer="sgd",
        learning_rate=0.01,
        initializer_range=0.003,
        units=100,
        dropout=0.0,
        label_smoothing=0.0,
        epochs=30,
        patience=30,
    ),
    # Wang et al. use Glorot initialization, which is Keras's default.
    "wang": TrainingConfig(
        optimizer="adagrad",
        learning_rate=0.1,
        l2_regularization=1e-5,
        units=300,
        dropout=0.25,
        label_smoothing=0.0,
        trainable_vectors=True,
    ),
}


@dataclass(frozen=True, kw_only=True)
class RecipeContext:
    """The properties of a run that a recipe may depend on.

    Attributes:
        example_count: The number of training examples per epoch.
        architecture: The name of the classifier's architecture.
        encoder_size: The encoder's hidden size, or None for static vectors.
        has_default_vectors: Whether the static vectors are the default ones.
        has_random_vectors: Whether the static vectors are random, and so must be trained.
    """

    example_count: int
    architecture: str = "hierarchical"
    encoder_size: int | None = None
    has_default_vectors: bool = False
    has_random_vectors: bool = False

    @property
    def traits(self) -> Architecture:
        return get_architecture(self.architecture)


type Recipe = Callable[[RecipeContext], TrainingConfig]


def configure_default(context: RecipeContext) -> TrainingConfig:
    """Return the settings for a new classifier, over static vectors or an encoder."""
    if context.encoder_size:
        config = TrainingConfig(
            learning_rate=1e-4, dropout=0.1, epochs=4, min_epochs=3, batch_size=16, balance=0.3
        )
        config = scale_for_encoder(config, context)
    elif context.has_default_vectors and context.example_count >= _LARGE_EXAMPLE_COUNT:
        config = TrainingConfig(**context.traits.large_data_defaults)
    else:
        config = TrainingConfig()
    return extend_short_schedule(config, context)


def configure_paper(context: RecipeContext) -> TrainingConfig:
    """Return the settings of the paper that the architecture is compared in."""
    config = replace(_PAPER_CONFIGS[context.traits.paper], options={**context.traits.paper_options})
    return extend_short_schedule(config, context)


def configure_warm_start(context: RecipeContext) -> TrainingConfig:
    """Return the settings for fine-tuning an exported classifier."""
    if context.encoder_size:
        config = TrainingConfig(
            learning_rate=5e-5, dropout=0.1, epochs=1, batch_size=16, balance=0.3
        )
        return scale_for_encoder(config, context)
    return TrainingConfig(learning_rate=1e-3, dropout=0.2, epochs=3, adversarial=0.5)


def configure_classifier_corrections(context: RecipeContext) -> TrainingConfig:
    """Return the settings for fine-tuning a classifier on a few examples, with replay."""
    config = configure_warm_start(context)
    return replace(config, epochs=4, adversarial=0.0, label_smoothing=0.0, balance=0.0)


def configure_tagger_corrections(context: RecipeContext) -> TrainingConfig:
    """Return the settings for fine-tuning a tagger. `context.example_count` counts texts."""
    config = TrainingConfig(learning_rate=3e-3, dropout=0.1, epochs=6, batch_size=20)
    if context.example_count >= 1000:
        config = replace(config, learning_rate=1e-3, epochs=3, batch_size=32)
    if context.encoder_size:
        config = replace(config, learning_rate=configure_warm_start(context).learning_rate)
    return config


def configure_imitation(context: RecipeContext) -> TrainingConfig:
    """Return the settings for a new tagger that learns a few thousand labels of another model."""
    config = configure_tagger(replace(context, example_count=_LARGE_EXAMPLE_COUNT))
    return replace(config, adversarial=0.0, dropout=0.1, epochs=min(config.epochs, 6))


def configure_student(context: RecipeContext) -> TrainingConfig:
    """Return the settings for distillation, where targets are soft and data is plentiful."""
    epochs, batch_size = (4, 128) if context.example_count >= 100_000 else (6, 64)
    config = TrainingConfig(
        learning_rate=4e-3, dropout=0.25, epochs=epochs, batch_size=batch_size, label_smoothing=0.0
    )
    return extend_short_schedule(config, context)


def configure_tagger(context: RecipeContext) -> TrainingConfig:
    """Return the settings for a new tagger. `context.example_count` counts texts."""
    # A tagger's F1 keeps improving after its validation loss reaches its minimum.
    config = TrainingConfig(learning_rate=4e-3, dropout=0.4, epochs=16, early_stopping=False)
    if context.encoder_size:
        config = replace(
            config, learning_rate=1e-4, dropout=0.1, epochs=4, batch_size=16, options={"depth": 1}
        )
        config = scale_for_encoder(config, context)
    elif context.has_default_vectors:
        is_large = context.example_count >= _LARGE_EXAMPLE_COUNT
        config = replace(config, adversarial=0.4, epochs=8 if is_large else 16)
    return extend_short_schedule(config, context)


def configure_category_detector(context: RecipeContext) -> TrainingConfig:
    """Return the settings for a small tagger over static vectors that only detects categories."""
    config = TrainingConfig(
        learning_rate=1e-2,
        dropout=0.3,
        units=48,
        epochs=8,
        early_stopping=False,
        options={"depth": 1},
    )
    return extend_short_schedule(config, context)


def scale_for_encoder(config: TrainingConfig, context: RecipeContext) -> TrainingConfig:
    """Lower the learning rate for a base-size encoder, and shorten the run on large data."""
    if (context.encoder_size or 0) >= 768:
        config = replace(config, learning_rate=0.3 * config.learning_rate)
    if context.example_count >= 10_000:
        config = replace(config, batch_size=32, epochs=min(3, config.epochs))
    return config


def extend_short_schedule(config: TrainingConfig, context: RecipeContext) -> TrainingConfig:
    """Scale `epochs` and `patience` up, so that a run on a small data set has 300 steps."""
    step_count = config.epochs * math.ceil(context.example_count / config.batch_size)
    factor = max(1, _MIN_STEPS / step_count)
    return replace(
        config, epochs=round(config.epochs * factor), patience=round(config.patience * factor)
    )


_RECIPES: dict[str, Recipe] = {"default": configure_default, "paper": configure_paper}


def get_recipe(name: str) -> Recipe:
    """Return the recipe that the `recipe` option calls `name`."""
    if name not in _RECIPES:
        raise make_choice_error("recipe", name, _RECIPES)
    return _RECIPES[name]


def resolve_config(recipe: Recipe, context: RecipeContext, **overrides: Any) -> TrainingConfig:
    """Apply `recipe` to `context`, then apply each of `overrides` that is not None.

    Example:
        >>> resolve_config(configure_default, RecipeContext(example_count=2000), units=64).units
        64
    """
    config = recipe(context)
    if context.has_random_vectors:
        config = replace(config, trainable_vectors=True)
    return replace(config, **{key: value for key, value in overrides.items() if value is not None})
