"""Accepting a model as a `Predictor`, a path or a preset's name."""

import os
from typing import TYPE_CHECKING

from kerassent.presets.loading import load

if TYPE_CHECKING:
    from kerassent.inference.predictor import Predictor


type ModelSource = str | os.PathLike[str] | Predictor


def resolve_predictor(model: ModelSource, *, threads_per_op: int | None = None) -> Predictor:
    """Return `model` if it is a `Predictor`, and otherwise load it."""
    if isinstance(model, str | os.PathLike):
        return load(os.fspath(model), threads_per_op=threads_per_op)
    return model


def resolve_single_export(model: ModelSource) -> Predictor:
    """Do what `resolve_predictor` does, without routing other languages to a second export."""
    predictor = resolve_predictor(model)
    from kerassent.inference.predictor import Predictor
    from kerassent.inference.routing import RoutedExport

    return Predictor(predictor.path) if isinstance(predictor.export, RoutedExport) else predictor
