"""Exports on disk: numbered version directories under a base directory, each with metadata."""

import errno
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kerassent.errors import KerassentError
from kerassent.schema.metadata import FORMAT_VERSION, ExportMetadata

_METADATA_FILE = Path("assets.extra", "kerassent.json")
_GRAPH_FILE = "saved_model.pb"


class DamagedExportError(KerassentError):
    """A file of an export is missing or does not parse."""


def _list_version_numbers(base_directory: Path) -> list[int]:
    names = (path.name for path in base_directory.iterdir())
    return [int(name) for name in names if name.isascii() and name.isdigit()]


def find_version(path: Path) -> Path:
    """Return `path` if it is a version directory, and otherwise its latest version."""
    if (path / _GRAPH_FILE).exists() or (path / _METADATA_FILE).exists():
        return path
    if path.is_dir() and (numbers := _list_version_numbers(path)):
        return path / str(max(numbers))
    raise KerassentError(f"{path} holds no exported model. `kerassent train` creates one.")


def read_metadata(version_directory: Path) -> ExportMetadata:
    """Read an export's metadata, in any format version up to the current one."""
    path = version_directory / _METADATA_FILE
    try:
        record = json.loads(path.read_text("utf-8"))
        if record["format_version"] <= FORMAT_VERSION:
            return ExportMetadata.from_record(record)
    except OSError, ValueError, KeyError, TypeError:
        raise DamagedExportError(f"{path} is missing or damaged.") from None
    raise KerassentError(
        f"{version_directory} has format version {record['format_version']}, and this kerassent "
        f"reads up to {FORMAT_VERSION}. Upgrade kerassent."
    )


def write_metadata(version_directory: Path, metadata: ExportMetadata) -> None:
    """Write `metadata` with the current format version and the saved graph's checksum."""
    checksum = _compute_graph_checksum(version_directory)
    record = replace(metadata, format_version=FORMAT_VERSION, graph_sha256=checksum).to_record()
    content = json.dumps(record, indent=2, ensure_ascii=False)
    (version_directory / _METADATA_FILE).write_text(content + "\n", "utf-8")


def check_graph(version_directory: Path, metadata: ExportMetadata) -> None:
    """Verify the graph's checksum. TensorFlow verifies only the checksums of the weights."""
    if metadata.graph_sha256 not in (None, _compute_graph_checksum(version_directory)):
        raise DamagedExportError(f"{version_directory / _GRAPH_FILE} is missing or damaged.")


def _compute_graph_checksum(version_directory: Path) -> str:
    path = version_directory / _GRAPH_FILE
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""


@contextmanager
def stage_version(base_directory: Path) -> Iterator[Path]:
    """Yield a temporary path to export to, under a name that TF Serving ignores."""
    base_directory.mkdir(parents=True, exist_ok=True)
    temporary_directory = Path(tempfile.mkdtemp(prefix=".staging-", dir=base_directory))
    try:
        # A subdirectory, because `mkdtemp` uses mode 700 and a server may run as another user.
        yield temporary_directory / "export"
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def publish_version(staged_directory: Path, base_directory: Path) -> Path:
    """Atomically rename a complete export to the next version number, and return its path."""
    while True:
        number = max(_list_version_numbers(base_directory), default=0) + 1
        try:
            return staged_directory.rename(base_directory / str(number))
        except OSError as error:
            # A rename never replaces a non-empty directory: retry if another run took `number`.
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
