"""Options that several commands share."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

type Command = Callable[..., None]

_ROLES = ("text", "aspect", "category", "label", "start", "end")

Export = Annotated[
    Path,
    Argument(metavar="MODEL", help="An export or version directory, or 'bundled'."),
]
ModelName = Annotated[
    str,
    Option(
        "--model",
        help="hierarchical, td-lstm, tc-lstm, lstm and more; a wrong name lists them all.",
    ),
]
Data = Annotated[str, Option(help="A data set's name or a file; several, with commas between.")]
Validation = Annotated[
    str | None, Option(help="Data to stop early on. Default: the set's own, or a tenth of it.")
]
Test = Annotated[str | None, Option(help="Data to report on. Default: the set's test split.")]
VectorSource = Annotated[
    str, Option("--vectors", help="A hub name, a directory, a GloVe or word2vec file, or 'random'.")
]
RecipeName = Annotated[
    Literal["default", "paper"], Option("--recipe", help="'paper' trains as the paper did.")
]
Out = Annotated[Path | None, Option(help="Base directory. Default: saved_models/<model>.")]
Output = Annotated[
    Path | None, Option("--output", "-o", help=".csv, .tsv, .xlsx, .jsonl or .parquet")
]
FindAspects = Annotated[
    bool, Option("--find-aspects", help="Also learn to find aspects, for `analyze`.")
]
Seed = Annotated[int, Option(min=0, max=2**28)]
Epochs = Annotated[int | None, Option(min=1, help="Maximum number of epochs.")]


_FILE_OPTIONS: dict[str, tuple[Any, str]] = {
    "format": (str, "csv, xlsx, jsonl, lines and more. Default: by name and content."),
    "encoding": (str, "Such as utf-8 or cp1252. Default: detected."),
    "delimiter": (str, "A character, 'tab', or 'none' for one column. Default: detected."),
    "header_row": (int, "The row of column names, from 1; 0 for none. Default: detected."),
    "sheet": (str, "A sheet's name, or the key of a JSON list. Default: those with data."),
}


def with_read_options(command: Command) -> Command:
    """Fill a command's `read_options` parameter from the file options and the column options."""
    return _add_read_options(command, _ROLES)


def with_file_options(command: Command) -> Command:
    """Fill `read_options` from the file options alone, for a command with its own columns."""
    return _add_read_options(command, ())


def _add_read_options(command: Command, roles: tuple[str, ...]) -> Command:
    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        from kerassent.io.options import Columns, ReadOptions

        columns = Columns(**{role: arguments.pop(f"{role}_column") for role in roles})
        file_options = {name: arguments.pop(name) for name in _FILE_OPTIONS}
        command(read_options=ReadOptions(**file_options, columns=columns), **arguments)

    signature = inspect.signature(command, annotation_format=Format.FORWARDREF)
    parameters = [
        *(each for each in signature.parameters.values() if each.name != "read_options"),
        *(_make_option(name, *details, "Input file") for name, details in _FILE_OPTIONS.items()),
        *(_make_option(f"{role}_column", str, f"Default: {role}.", "Columns") for role in roles),
    ]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {each.name: each.annotation for each in parameters}
    return run_command


def _make_option(name: str, value_type: Any, help_text: str, panel: str) -> inspect.Parameter:
    annotation = Annotated[value_type | None, Option(help=help_text, rich_help_panel=panel)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
