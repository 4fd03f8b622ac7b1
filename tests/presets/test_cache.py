import shutil

import pytest
import tensorflow as tf

from kerassent.export import versions
from kerassent.presets import cache
from kerassent.presets.registry import BUNDLED, PRESETS
from kerassent.schema.metadata import ExportMetadata


@pytest.fixture
def assembled_paths(monkeypatch, tmp_path):
    """Replaces `assemble` with one that exports a single variable, and records its results."""
    paths = []

    def assemble(preset, base_directory):
        module = tf.Module()
        module.weight = tf.Variable([1.0, 2.0])
        with versions.stage_version(base_directory) as staged:
            tf.saved_model.save(module, str(staged))
            (staged / "assets.extra").mkdir()
            versions.write_metadata(staged, ExportMetadata(model="lstm", labels=["a", "b"]))
            paths.append(versions.publish_version(staged, base_directory))
        return paths[-1]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "assemble", assemble)
    return paths


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize(
    "name",
    ["saved_model.pb", "assets.extra/kerassent.json", "variables/variables.data-00000-of-00001"],
)
def test_damaged_cache_is_rebuilt_once(assembled_paths, name, is_deleted):
    path = cache.load_preset(PRESETS[BUNDLED]).path / name
    if is_deleted:
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:10])
    for _ in range(2):
        assert cache.load_preset(PRESETS[BUNDLED]).labels == ["a", "b"]
    assert len(assembled_paths) == 2


def test_cache_key_follows_content_and_location_but_not_bytecode(tmp_path):
    (tmp_path / "layers").mkdir()
    (tmp_path / "layers" / "lstm.py").write_text("units = 1")
    original_key = cache.compute_cache_key(tmp_path)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__" / "lstm.pyc").touch()
    assert cache.compute_cache_key(tmp_path) == original_key
    shutil.move(tmp_path / "layers", tmp_path / "moved")
    moved_key = cache.compute_cache_key(tmp_path)
    (tmp_path / "moved" / "lstm.py").write_text("units = 2")
    assert len({original_key, moved_key, cache.compute_cache_key(tmp_path)}) == 3
