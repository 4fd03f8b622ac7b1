"""The models whose weights ship with the package, by the name that `load` accepts."""

from dataclasses import dataclass
from pathlib import Path

BUNDLED = "bundled"
MULTILINGUAL = "multilingual"


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Trained weights, and the pretrained embedding matrix that they were trained over.

    Attributes:
        name: The name that `load` accepts.
        weights_directory: The directory of the weights and their metadata.
        vectors_source: The hub repository of the embedding matrix.
        vectors_revision: The pinned commit of that repository.
        vectors_sha256: The expected `Vectors.checksum`.
        vectors_variable: The environment variable that names a local copy of the repository.
    """

    name: str
    weights_directory: Path
    vectors_source: str
    vectors_revision: str
    vectors_sha256: str
    vectors_variable: str


PRESETS = {
    BUNDLED: Preset(
        name=BUNDLED,
        weights_directory=Path(__file__).with_name("english"),
        vectors_source="intfloat/e5-small-v2",
        vectors_revision="ffb93f3bd4047442299a41ebb6fa998a38507c52",
        vectors_sha256="9a8a3206ad470ccb943933f0401faf7dce7b02815a879effdad05ee07f4faaff",
        vectors_variable="KERASSENT_VECTORS",
    ),
    MULTILINGUAL: Preset(
        name=MULTILINGUAL,
        weights_directory=Path(__file__).with_name("multilingual"),
        vectors_source="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        vectors_revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        vectors_sha256="5dcdc06c2d3d6be56081b20d7f529545ff0a261d437ec52130814cc563901f1d",
        vectors_variable="KERASSENT_MULTILINGUAL_VECTORS",
    ),
}
