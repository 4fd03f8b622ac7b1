"""Assembling a preset's weights and its pretrained vectors into an export."""

import json
from pathlib import Path

from kerassent.export import signatures, versions
from kerassent.export.checkpoints import load_checkpoint
from kerassent.layers.static_vectors import StaticVectors
from kerassent.models.tagger import restore_tagger
from kerassent.preprocessing.preprocessor import Preprocessor
from kerassent.presets.registry import Preset
from kerassent.presets.vectors import load_preset_vectors
from kerassent.schema.metadata import ExportMetadata

WEIGHTS_FILE = "weights.npz"
METADATA_FILE = "record.json"


def assemble(preset: Preset, base_directory: Path) -> Path:
    """Export `preset` as a new version under `base_directory`, and return its path."""
    record = json.loads((preset.weights_directory / METADATA_FILE).read_text("utf-8"))
    metadata, vectors = ExportMetadata.from_record(record), load_preset_vectors(preset)
    tagger = restore_tagger(StaticVectors(vectors.table, name="word_representation"), metadata)
    load_checkpoint(tagger.model, preset.weights_directory / WEIGHTS_FILE)
    preprocessor = Preprocessor(vectors.tokenizer, metadata.categories)
    with versions.stage_version(base_directory) as staged:
        signatures.save(None, preprocessor, metadata.labels, staged, tagger, metadata.languages)
        versions.write_metadata(staged, metadata)
        return versions.publish_version(staged, base_directory)
