"""Model weights by name: in `.npz` checkpoints, and inside a SavedModel."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kerassent.errors import KerassentError
from kerassent.io.writers import write_atomically

_FORMAT_1_ATTRIBUTES = {"classifier": "weights", "tagger": "finder"}


def get_named_weights(
    model: keras.Layer, *, trainable_only: bool = False
) -> dict[str, keras.Variable]:
    """Name each weight of `model` by its path of layer names.

    Keras numbers unnamed layers per process. Here they are renumbered within their parent, so
    the names are the same whenever the model is built. Name a layer explicitly to keep its
    weights' names when other layers are added.

    Args:
        model: A built model or layer.
        trainable_only: Omit frozen weights, such as the embedding matrix.

    Returns:
        The variables by name, in the order of `model.weights`.

    Example:
        >>> get_named_weights(model)["polarity/kernel"].shape
        (256, 3)
    """
    names: dict[int, str] = {}
    for name, weight in _walk_weights(model):
        names.setdefault(id(weight), name)
    weights = model.trainable_weights if trainable_only else model.weights
    named_weights = {names[id(weight)]: weight for weight in weights}
    if len(named_weights) < len(weights):
        duplicate, _ = Counter(names.values()).most_common(1)[0]
        raise KerassentError(f"Several weights are named {duplicate}. Give each a unique `name`.")
    return named_weights


def _walk_weights(layer: keras.Layer) -> Iterator[tuple[str, keras.Variable]]:
    counts: Counter[str] = Counter()

    def get_stable_name(item: Any) -> str:
        stem = re.sub(r"_\d+$", "", item.name)
        if stem.replace("_", "") != type(item).__name__.replace("_", "").lower():
            return item.name
        counts[stem] += 1
        return f"{stem}_{counts[stem] - 1}"

    sublayers = layer._layers  # only models list their sublayers publicly
    nested_ids = {id(weight) for sublayer in sublayers for weight in sublayer.weights}
    for weight in layer.weights:
        if id(weight) not in nested_ids:
            yield get_stable_name(weight), weight
    for sublayer in sublayers:
        prefix = get_stable_name(sublayer)
        for name, weight in _walk_weights(sublayer):
            yield f"{prefix}/{name}", weight


def assign_weights(
    weights: Mapping[str, keras.Variable], values: Mapping[str, np.ndarray], source: Path
) -> None:
    """Assign to each of `weights` the value of the same name, after checking all shapes.

    Args:
        weights: The result of `get_named_weights`, or a subset of it.
        values: Arrays by name. Additional names are ignored.
        source: The origin of `values`, for error messages.

    Raises:
        KerassentError: If a value is missing or has another shape. No weight is then changed.
    """
    for name, weight in weights.items():
        if name not in values:
            raise KerassentError(f"Weight {name} is missing from {source}.")
        actual, expected = values[name].shape, tuple(weight.shape)
        if actual != expected:
            raise KerassentError(
                f"Weight {name} in {source} has shape {actual}; expected {expected}."
            )
    for name, weight in weights.items():
        weight.assign(values[name].astype(weight.dtype))


def save_checkpoint(model: keras.Layer, path: Path, **arrays: Any) -> None:
    """Write the trainable weights of `model` to a compressed `.npz` file, in float16.

    Args:
        model: A built model.
        path: The file to write atomically.
        **arrays: Further arrays to store unchanged, such as a vocabulary.

    Example:
        >>> save_checkpoint(model, Path("weights.npz"))
        >>> load_checkpoint(rebuilt_model, Path("weights.npz"))
    """
    for name, weight in get_named_weights(model, trainable_only=True).items():
        values = weight.numpy()
        if not (np.abs(values) <= np.finfo(np.float16).max).all():
            raise KerassentError(f"Weight {name} has values that are not finite in float16.")
        arrays[name] = values.astype(np.float16)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_checkpoint(model: keras.Layer, path: Path) -> None:
    """Assign the trainable weights of `model` from a file that `save_checkpoint` wrote."""
    with np.load(path) as stored:
        assign_weights(get_named_weights(model, trainable_only=True), dict(stored), path)


def track_weights(components: Mapping[str, keras.Layer]) -> tf.Module:
    """Create the root object of a SavedModel, with a dict of variables for each component.

    The module holds bare variables, because tracking a Keras model writes every weight twice.

    Args:
        components: Models by name: "classifier", "tagger" or "segmenter".

    Returns:
        The module to pass to `tf.saved_model.save`.
    """
    module = tf.Module()
    for component, model in components.items():
        variables = {name: weight.value for name, weight in get_named_weights(model).items()}
        setattr(module, component, variables)
    return module


def read_tracked_weights(
    loaded: Any, component: str, model: keras.Layer, source: Path
) -> dict[str, np.ndarray]:
    """Read the weights of one component of a loaded SavedModel, by name.

    Args:
        loaded: The result of `tf.saved_model.load`.
        component: "classifier", "tagger" or "segmenter".
        model: A model of the component's architecture. Format 1 stores a list in the order of
            `model.weights`, so `model` supplies the names. Shapes are not checked.
        source: The export's path, for error messages.

    Returns:
        The arrays by name, for `assign_weights`.
    """
    attribute = component if hasattr(loaded, component) else _FORMAT_1_ATTRIBUTES.get(component)
    variables = getattr(loaded, attribute or component, None)
    if variables is None:
        raise KerassentError(f"{source} has no {component}.")
    if not isinstance(variables, Mapping):
        names = list(get_named_weights(model))
        if len(names) != len(variables):
            raise KerassentError(
                f"The {component} in {source} has {len(variables)} weights; expected {len(names)}."
            )
        variables = dict(zip(names, variables, strict=True))
    return {name: variable.numpy() for name, variable in variables.items()}
