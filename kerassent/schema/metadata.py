"""The metadata that an export stores in `assets.extra/kerassent.json`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

FORMAT_VERSION = 2
TAGGER_MODEL = "tagger"  # the `model` of an export that has a tagger and no classifier
_FORMAT_1_KEYS = {"tagger_settings": "finder_settings", "tagger_data": "finder_data"}


@dataclass(frozen=True, kw_only=True)
class ExportMetadata:
    """Describes an export. Each field is a key of the stored record, omitted if it is None.

    Attributes:
        format_version: 1 stores weights by position, and 2 by name.
        graph_sha256: The checksum of `saved_model.pb`.
        model: The classifier's architecture, or "tagger" if the export has no classifier.
        labels: The polarity labels, in the order of the `probabilities` output.
        settings: The training settings of `model`, with `seed` and the name of the `vectors`.
        encoder: Whether the word representation is a pretrained encoder.
        vectors_sha256: The checksum of the static vectors' vocabulary and values.
        data: The name of the training data.
        examples: The number of examples in each split.
        categories: The categories that the classifier was trained on.
        found_categories: The categories that the tagger predicts.
        tagger_settings: The tagger's training settings.
        tagger_data: The name of the tagger's training data, if it differs from `data`.
        tagger_heads: The classes and thresholds of the tagger's heads.
        languages: The ISO 639-1 codes of the supported languages.
        best_epoch: The epoch whose weights were exported, counted from 1.
        scores: The export's metrics on each held-out split.
        versions: The versions of the libraries that wrote the export.
        provenance: Any further keys of the record, such as `teacher` or `started_from`.
    """

    format_version: int = FORMAT_VERSION
    graph_sha256: str | None = None
    model: str
    labels: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    encoder: bool = False
    vectors_sha256: str | None = None
    data: str = ""
    examples: dict[str, int] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    found_categories: list[str] = field(default_factory=list)
    tagger_settings: dict[str, Any] | None = None
    tagger_data: str | None = None
    tagger_heads: dict[str, Any] | None = None
    languages: list[str] | None = None
    best_epoch: int | None = None
    scores: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = self.labels
        if not (isinstance(labels, list) and labels and all(isinstance(x, str) for x in labels)):
            raise ValueError(f"`labels` must be a non-empty list of strings; received {labels!r}.")

    @property
    def has_classifier(self) -> bool:
        return self.model != TAGGER_MODEL

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Parse a stored record of any format version. Unknown keys go to `provenance`."""
        field_names = {key: name for name, key in _FORMAT_1_KEYS.items()}
        values = {field_names.get(key, key): value for key, value in record.items()}
        known = {item.name: values.pop(item.name) for item in fields(cls) if item.name in values}
        return cls(**known, provenance=values)

    def to_record(self) -> dict[str, Any]:
        """Return the JSON object, with the keys of this export's format version."""
        values = asdict(self)
        provenance = values.pop("provenance")
        keys = _FORMAT_1_KEYS if self.format_version == 1 else {}
        known = {keys.get(name, name): value for name, value in values.items() if value is not None}
        return known | provenance
