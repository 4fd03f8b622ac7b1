"""`kerassent analyze`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kerassent.cli import display, options
from kerassent.errors import KerassentError

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions

_MAX_RANKING_ROWS = 15
_COLUMNS_PANEL, _REPORT_PANEL = "Columns", "Report"


@options.with_file_options
def analyze(
    read_options: ReadOptions,
    file: Annotated[Path, Argument(help="A table of reviews, or a text file with one per line.")],
    model: Annotated[
        str | None, Option(help="A preset, or an export trained with --find-aspects.")
    ] = None,
    output: options.Output = None,
    aspects: Annotated[
        str | None, Option(help="Score only these terms, as in battery,screen.")
    ] = None,
    themes: Annotated[
        str | None, Option(help="Names, as in punctuality,staff,food, or a .toml file.")
    ] = None,
    save_themes: Annotated[
        Path | None, Option(help="Write the themes, or the groups of terms, to this .toml file.")
    ] = None,
    text_column: Annotated[
        list[str] | None,
        Option(help="Repeatable. Default: detected.", rich_help_panel=_COLUMNS_PANEL),
    ] = None,
    pros_column: Annotated[
        list[str] | None,
        Option(help="Text whose bare mentions are positive.", rich_help_panel=_COLUMNS_PANEL),
    ] = None,
    cons_column: Annotated[
        list[str] | None,
        Option(help="Text whose bare mentions are negative.", rich_help_panel=_COLUMNS_PANEL),
    ] = None,
    keep_columns: Annotated[
        str | None,
        Option(
            help="The input columns to repeat in the output, as in id,date. Default: all.",
            rich_help_panel=_COLUMNS_PANEL,
        ),
    ] = None,
    report: Annotated[
        Path | None, Option(help="Write an HTML report here.", rich_help_panel=_REPORT_PANEL)
    ] = None,
    date_column: Annotated[
        str | None, Option(help="Adds trends.", rich_help_panel=_REPORT_PANEL)
    ] = None,
    group_column: Annotated[
        list[str] | None,
        Option(help="Adds a comparison. Repeatable.", rich_help_panel=_REPORT_PANEL),
    ] = None,
    rating_column: Annotated[
        str | None,
        Option(help="Stars, NPS or yes/no. Adds each theme's cost.", rich_help_panel=_REPORT_PANEL),
    ] = None,
    day_first: Annotated[
        bool | None,
        Option(
            "--day-first/--month-first",
            help="How to read 01/02/2024.",
            rich_help_panel=_REPORT_PANEL,
        ),
    ] = None,
) -> None:
    """Extract the aspects of each review, with their polarities, opinions and themes."""
    from kerassent.api.analysis import analyze_file  # pandas is too slow to import for --help

    terms = _split_names(aspects)
    if terms == []:
        raise KerassentError("--aspects takes comma-separated terms, as in battery,screen.")
    is_theme_file = themes and (
        themes.lower().endswith(".toml") or ("." in themes and Path(themes).is_file())
    )
    is_piped = not output and not sys.stdout.isatty()
    with display.create_progress() as progress:
        task = progress.add_task("Reviews", total=None)
        summary = analyze_file(
            file,
            model=model,
            output=sys.stdout if is_piped else output,
            report=report,
            aspects=terms or (),
            themes=themes if is_theme_file else _split_names(themes),
            save_themes=save_themes,
            text_column=text_column,
            pros_column=pros_column,
            cons_column=cons_column,
            keep_columns=_split_names(keep_columns),
            date_column=date_column,
            group_column=group_column,
            rating_column=rating_column,
            day_first=day_first,
            read_options=read_options,
            on_progress=lambda row_count: progress.advance(task, row_count),
        )
    ranking = summary.rank_aspects().head(_MAX_RANKING_ROWS)
    display.show_table(
        ["theme" if themes else "aspect", *ranking.columns],
        (
            [name, f"{total:,}", *(f"{count / total:.0%}" for count in counts)]
            for name, total, *counts in ranking.itertuples()
        ),
        display.messages if is_piped else display.results,
    )
    display.messages.print(summary.describe())
    for path in filter(None, (output, report, save_themes)):
        display.messages.print(f"Wrote {path}.")


def _split_names(value: str | None) -> list[str] | None:
    return None if value is None else [name.strip() for name in value.split(",") if name.strip()]
