"""A pretrained model's files, from a directory or from the Hugging Face hub."""

import json
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors

from kerassent.errors import KerassentError
from kerassent.runtime import suppress_library_logs

_ACCEPTED_SOURCES = (
    "`vectors` takes a hub name, a directory with a model's files from the hub, a GloVe or "
    "word2vec file, or 'random'. The last three need no network. `encoder` takes a hub name or "
    "a directory."
)


class ModelFileError(KerassentError):
    """A model file is unavailable. `reason` is the message without the list of alternatives."""

    def __init__(self, reason: str, *, is_missing: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.is_missing = is_missing  # the model exists, and has no such file

    def __str__(self) -> str:
        return f"{self.reason} {_ACCEPTED_SOURCES}"


def get_display_name(source: str) -> str:
    """Return the name for an export's metadata, which must not reveal local directories."""
    return Path(source).resolve().name if Path(source).exists() else source


def find_local_file(source: str, name: str, revision: str | None = None) -> Path | None:
    """Return the path of a model's file if it is in a directory or cached, with no request."""
    if Path(source).is_dir():
        return Path(source, name) if Path(source, name).is_file() else None
    try:
        cached_path = huggingface_hub.try_to_load_from_cache(source, name, revision=revision)
    except errors.HFValidationError:
        return None
    return Path(cached_path) if isinstance(cached_path, str) else None


def read_json_file(source: str, name: str, revision: str | None = None) -> Any:
    """Parse a model's JSON file. The arguments are those of `resolve_model_file`."""
    return json.loads(resolve_model_file(source, name, revision).read_text("utf-8"))


def resolve_model_file(source: str, name: str, revision: str | None = None) -> Path:
    """Return the local path of a model's file, downloading it unless it is cached.

    Args:
        source: A directory or a hub repository.
        name: The file's name.
        revision: A commit of the hub repository. Default: the main branch.

    Raises:
        ModelFileError: If the file does not exist or cannot be downloaded.
    """
    if path := find_local_file(source, name, revision):
        return path
    if Path(source).is_dir():
        raise ModelFileError(f"The directory {source} has no {name}.", is_missing=True)
    try:
        with suppress_library_logs("huggingface_hub"):
            return Path(huggingface_hub.hf_hub_download(source, name, revision=revision))
    except errors.LocalEntryNotFoundError:
        reason = f"Could not reach the Hugging Face hub to download {source}."
    except errors.RemoteEntryNotFoundError:
        raise ModelFileError(f"The hub model {source} has no {name}.", is_missing=True) from None
    except errors.GatedRepoError:
        reason = f"The hub model {source} is gated. Request access to it, and set HF_TOKEN."
    except errors.HFValidationError, errors.RepositoryNotFoundError:
        reason = f"{source!r} is not a file, a directory or a model on the Hugging Face hub."
    except Exception as error:  # the hub's HTTP client has its own exception hierarchy
        reason = f"Could not download {source} from the Hugging Face hub ({error})."
    raise ModelFileError(reason)
