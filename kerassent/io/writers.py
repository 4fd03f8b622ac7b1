"""Atomic output files, and tables in the format that a path's suffix selects."""

import os
import shutil
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from kerassent.errors import KerassentError, make_choice_error
from kerassent.io import serializers
from kerassent.io.cells import get_strings
from kerassent.io.formulas import is_formula
from kerassent.io.serializers import Frames, stream_json_lines, to_plain_rows

__all__ = [
    "TABLE_SUFFIXES",
    "check_output_path",
    "stream_json_lines",
    "to_plain_rows",
    "write_atomically",
    "write_table",
]

_WRITERS: dict[str, Callable[[Frames, Path], None]] = {
    ".csv": partial(serializers.write_delimited, delimiter=","),
    ".tsv": partial(serializers.write_delimited, delimiter="\t"),
    ".xlsx": serializers.write_excel,
    ".jsonl": serializers.write_json_lines,
    ".parquet": serializers.write_parquet,
}
TABLE_SUFFIXES = tuple(_WRITERS)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    A symbolic link is followed, and an existing file keeps its permissions and its group.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.partial")
    try:
        if path.is_file():
            temporary_path.touch(0o600)
        yield temporary_path
        if path.is_file():
            with suppress(PermissionError):  # the user may not be a member of the group
                os.chown(temporary_path, -1, path.stat().st_gid)
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def check_output_path(
    path: Path, inputs: Iterable[object], suffixes: Collection[str] | None = TABLE_SUFFIXES
) -> None:
    """Raise if `path` cannot be written, or would overwrite an input. Call it before any work.

    Args:
        path: The output file.
        inputs: Every input. A string may be a comma-separated list. Other values that are not
            paths, such as DataFrames, are ignored.
        suffixes: The allowed suffixes, or `None` for any.
    """
    if suffixes is not None and path.suffix.lower() not in suffixes:
        raise make_choice_error("output format", path.suffix, suffixes)
    target = path.resolve()
    if target.exists():
        if not target.is_file():
            raise KerassentError(f"Cannot write {path}: it is not a regular file.")
        if any(os.path.exists(name) and target.samefile(name) for name in _iter_names(inputs)):  # noqa: PTH110
            raise KerassentError(f"{path} is an input file. Choose another path for the output.")
        if not os.access(target, os.W_OK):
            raise KerassentError(f"Cannot write {path}: the file is read-only.")
    directory = next(parent for parent in target.parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK | os.X_OK):
        raise KerassentError(f"Cannot write {path}: {directory} is not a writable directory.")


def _iter_names(inputs: Iterable[object]) -> Iterator[str]:
    for source in inputs:
        if isinstance(source, str | os.PathLike):
            yield (name := os.fspath(source))
            yield from map(str.strip, name.split(","))
        elif isinstance(source, list | tuple):
            yield from _iter_names(source)


def write_table(
    frames: Frames, path: Path, text_column: Hashable | Sequence[Hashable] = None
) -> None:
    """Write frames as one table. The file appears only when it is complete.

    Args:
        frames: Consecutive rows.
        path: Its suffix, one of `TABLE_SUFFIXES`, selects the format.
        text_column: The column that `start` and `end` index, or a list of columns from which
            each row's `column` selects. CSV and TSV escape formulas with an apostrophe, and the
            offsets are shifted to match.
    """
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise make_choice_error("output format", path.suffix, _WRITERS)
    if text_column is not None and suffix in (".csv", ".tsv"):
        text_columns = text_column if isinstance(text_column, list) else [text_column]
        frames = (_shift_escaped_offsets(frame, text_columns) for frame in frames)
    with write_atomically(path) as temporary_path:
        _WRITERS[suffix](frames, temporary_path)


def _shift_escaped_offsets(frame: pd.DataFrame, text_columns: list[Hashable]) -> pd.DataFrame:
    shifts = np.zeros(len(frame), int)
    for column in text_columns:
        is_escaped = pd.Series(list(map(is_formula, get_strings(frame, column))), dtype=bool)
        if len(text_columns) > 1:
            is_escaped &= pd.Series(get_strings(frame, "column")) == str(column)
        shifts += is_escaped.to_numpy()
    if not shifts.any():
        return frame
    offsets = {name: frame[name].astype("Int64") for name in ("start", "end") if name in frame}
    return frame.assign(
        **{name: values.array + shifts * (values.array >= 0) for name, values in offsets.items()}
    )
