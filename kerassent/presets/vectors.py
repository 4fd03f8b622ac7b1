"""The pretrained embedding matrix of a preset."""

import os

from kerassent.errors import KerassentError
from kerassent.preprocessing.hub import ModelFileError
from kerassent.preprocessing.vectors import Vectors, load_vectors
from kerassent.presets.registry import Preset


def load_preset_vectors(preset: Preset) -> Vectors:
    """Load the vectors of `preset` from its pinned revision or a local copy, and verify them."""
    source = os.environ.get(preset.vectors_variable) or preset.vectors_source
    remedy = (
        f"Offline, set {preset.vectors_variable} to a directory with the files of "
        f"{preset.vectors_source}."
    )
    try:
        vectors = load_vectors(source, revision=preset.vectors_revision)
    except ModelFileError as error:
        raise KerassentError(
            f"The {preset.name} model needs its vectors. {error.reason} {remedy}"
        ) from None
    if vectors.checksum != preset.vectors_sha256:
        raise KerassentError(f"{source} fails the {preset.name} model's checksum. {remedy}")
    return vectors
