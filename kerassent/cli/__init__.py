"""The `kerassent` command. Commands import TensorFlow only once they run."""

import logging
import re
import signal
import sys
from collections.abc import Callable, Mapping
from importlib import metadata
from typing import Annotated, Any

import typer

from kerassent.cli import (
    analyze,
    bundle,
    compare,
    distill,
    evaluate,
    language,
    predict,
    reproduce,
    segmenter,
    serve,
    suggest,
    train,
    tune,
    vectors,
)
from kerassent.cli.display import messages
from kerassent.errors import KerassentError

COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "evaluate": evaluate.evaluate,
    "compare": compare.compare,
    "predict": predict.predict,
    "analyze": analyze.analyze,
    "suggest": suggest.suggest,
    "serve": serve.serve,
    "distill": distill.distill,
    "tune": tune.tune,
    "reproduce": reproduce.reproduce,
    "vectors": vectors.vectors,
    "bundle": bundle.bundle,
    "segmenter": segmenter.segmenter,
    "language": language.language,
}


def main(command_name: str | None = None) -> None:
    """Run the command line, or only the command `command_name` as a standalone program."""
    app = typer.Typer(
        help="Aspect-based sentiment: train, evaluate and run SavedModels that take raw text.",
        no_args_is_help=command_name is None,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name in [command_name] if command_name else COMMANDS:
        app.command(name)(COMMANDS[name])
    if not command_name:
        app.callback(invoke_without_command=True)(_show_version)
    flags = _get_flags(app, command_name)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # report a failed download only once
    logger = logging.getLogger("kerassent")
    logger.handlers, logger.propagate = [_ConsoleHandler(flags)], False
    logger.setLevel(logging.INFO)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # `SystemExit` runs the `finally` blocks that delete partial outputs.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except (KerassentError, OSError) as error:
        messages.print(f"Error: {replace_parameter_names(str(error), flags)}")
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def replace_parameter_names(message: str, flags: Mapping[str, str]) -> str:
    """Replace each backticked parameter name that has an entry in `flags` with that flag.

    Example:
        >>> replace_parameter_names("Set `header_row`.", {"header_row": "--header-row"})
        'Set --header-row.'
    """
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), message)


def _get_flags(app: typer.Typer, command_name: str | None) -> dict[str, str]:
    """Return the long flags of the command being run, by parameter name and by their own name."""
    command: Any = typer.main.get_command(app)
    if not command_name:
        name = next((argument for argument in sys.argv[1:] if argument in COMMANDS), None)
        command = command.commands.get(name, command)
    return {
        name: flag
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("--")
        for name in (parameter.name, flag.removeprefix("--").replace("-", "_"))
    }


def _show_version(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print(f"kerassent {metadata.version('kerassent')}")
        raise typer.Exit


class _ConsoleHandler(logging.Handler):
    """Prints log records to standard error, with flags instead of parameter names."""

    def __init__(self, flags: Mapping[str, str]) -> None:
        super().__init__()
        self.flags = flags

    def emit(self, record: logging.LogRecord) -> None:
        messages.print(replace_parameter_names(record.getMessage(), self.flags))
