import json

import pytest

from kerassent.export.versions import DamagedExportError, read_metadata
from kerassent.schema.metadata import TAGGER_MODEL, ExportMetadata


def test_format_1_record_keeps_its_keys():
    record = {"format_version": 1, "model": "lstm", "labels": ["a", "b"]}
    record |= {"finder_settings": {"units": 4}, "teacher": "large"}
    metadata = ExportMetadata.from_record(record)
    assert (metadata.tagger_settings, metadata.provenance) == ({"units": 4}, {"teacher": "large"})
    assert metadata.has_classifier and metadata.to_record().items() >= record.items()


def test_tagger_metadata_round_trips_through_json():
    metadata = ExportMetadata(model=TAGGER_MODEL, labels=["a"], languages=["fr"])
    restored = ExportMetadata.from_record(json.loads(json.dumps(metadata.to_record())))
    assert restored == metadata and not restored.has_classifier


@pytest.mark.parametrize(
    "content", ["", "[]", "{}", '{"format_version": 2, "model": "lstm", "labels": "ab"}']
)
def test_invalid_metadata_is_reported_as_damaged(content, tmp_path):
    (tmp_path / "assets.extra").mkdir()
    (tmp_path / "assets.extra" / "kerassent.json").write_text(content)
    with pytest.raises(DamagedExportError, match=r"kerassent\.json"):
        read_metadata(tmp_path)
