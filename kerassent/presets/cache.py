"""The cache of assembled presets. A preset is assembled into an export on first use."""

import hashlib
import logging
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from kerassent.export.versions import DamagedExportError
from kerassent.inference.predictor import Predictor
from kerassent.presets.assembly import assemble
from kerassent.presets.registry import Preset
from kerassent.runtime import get_cache_directory

_PACKAGE_DIRECTORY = Path(__file__).parents[1]

log = logging.getLogger(__name__)


def compute_cache_key(package_directory: Path) -> str:
    """Hash every file of the package, and the versions of the libraries that trace the graph."""
    digest = hashlib.sha256()
    for library in ("tensorflow", "tensorflow-text", "keras"):
        digest.update(f"{library} {version(library)}\n".encode())
    for path in sorted(package_directory.rglob("*")):
        relative_path = path.relative_to(package_directory)
        if path.is_file() and "__pycache__" not in relative_path.parts:
            digest.update(relative_path.as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def load_preset(preset: Preset) -> Predictor:
    """Load the cached export of `preset`, assembling it first if it is missing or damaged."""
    key = compute_cache_key(_PACKAGE_DIRECTORY)
    base_directory = get_cache_directory() / f"{preset.name}-{key}"
    version_directory = base_directory / "1"
    if predictor := _load_if_intact(version_directory):
        return predictor
    base_directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(base_directory.with_suffix(".lock")):
        # Another process may have assembled it while this one waited for the lock.
        if predictor := _load_if_intact(version_directory):
            return predictor
        if version_directory.exists():
            log.info("The cached %s model is damaged. Assembling it again.", preset.name)
        else:
            log.info("Assembling the %s model, once only.", preset.name)
        shutil.rmtree(base_directory, ignore_errors=True)
        return Predictor(assemble(preset, base_directory))


def _load_if_intact(version_directory: Path) -> Predictor | None:
    if (version_directory / "saved_model.pb").exists():
        with suppress(DamagedExportError):
            return Predictor(version_directory)
    return None
