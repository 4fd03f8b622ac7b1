"""Terminal output. Results go to standard output, and everything else to standard error."""

import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from kerassent.evaluation.changes import Change
    from kerassent.evaluation.evaluator import Evaluation
    from kerassent.evaluation.metrics import Scores
    from kerassent.schema.explanation import Explanation
    from kerassent.training.runs import TrainedPredictor

# Markup is disabled so that brackets in users' text are printed literally.
results = Console(markup=False, emoji=False, highlight=False)
messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def create_progress(*columns: ProgressColumn) -> Progress:
    """Create a transient progress display with `columns`: by default, a bar and a count."""
    return Progress(
        TextColumn("{task.description}"),
        *(columns or (BarColumn(), MofNCompleteColumn())),
        TimeElapsedColumn(),
        console=messages,
        transient=True,
        redirect_stdout=False,
        disable=not messages.is_terminal,
    )


@contextmanager
def show_spinner(description: str) -> Iterator[None]:
    """Show `description` and the elapsed time while the block runs."""
    with create_progress(SpinnerColumn()) as progress:
        progress.add_task(description, total=None)
        yield


def track_rows[Chunk: Sized](chunks: Iterable[Chunk], unit: str) -> Iterator[Chunk]:
    """Yield `chunks`, with a progress bar that counts their rows."""
    with create_progress() as progress:
        task = progress.add_task(unit, total=None)
        for chunk in chunks:
            yield chunk
            progress.advance(task, len(chunk))


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], console: Console = results
) -> None:
    table = Table(*map(_format_cell, header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(_format_cell, row))
    console.print(table)


def _format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.01 or not value else f"{value:.2g}"
    # Replace control characters, which the terminal would interpret as escape sequences.
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))


def show_scores(title: str, scores: Scores) -> None:
    results.print(
        f"\n{title}, {scores['examples']:,} examples: accuracy {scores['accuracy']:.3f}, "
        f"macro-F1 {scores['macro_f1']:.3f} (Wang's definition: {scores['macro_f1_wang']:.3f})",
        soft_wrap=True,
    )
    if scores["unscored"]:
        results.print(f"{scores['unscored']} rows could not be scored, and count as errors.")
    if "neutral_error_share" in scores:
        results.print(f"{scores['neutral_error_share']:.0%} of the errors involve neutral.")
    if "calibration_error" in scores:
        results.print(f"Calibration error {scores['calibration_error']:.3f}.")
    if "robustness" in scores:
        results.print(f"Aspect robustness score {scores['robustness']:.3f}.")
    if evidence := scores.get("evidence"):
        results.print(
            f"The predicted probability drops by {evidence['without_evidence']:.3f} without the "
            f"evidence, and by {evidence['without_another_clause']:.3f} without another clause.",
            soft_wrap=True,
        )
    if kinds := [kind for kind in ("terms", "terms_with_polarity", "categories") if kind in scores]:
        show_table(
            ["extraction", "precision", "recall", "F1"],
            ([kind.replace("_", " "), *scores[kind].values()] for kind in kinds),
        )
    classes = scores["classes"]
    show_table(
        ["label", "precision", "recall", "F1", "examples"],
        ([label, *row.values()] for label, row in classes.items()),
    )
    show_table(
        ["true \\ predicted", *classes],
        ([label, *row] for label, row in zip(classes, scores["confusion"], strict=True)),
    )


def show_explanation(explanation: Explanation) -> None:
    results.print(_format_cell(explanation.heading), style="bold")
    table = Table.grid(Column(justify="right", min_width=6), Column(), padding=(0, 2))
    for weight, segments in explanation.iter_clauses():
        line = Text()
        for text, intensity, is_term in segments:
            color = (
                f"black on rgb(255,{255 - round(100 * intensity)},{230 - round(230 * intensity)})"
            )
            line.append(
                _format_cell(text), f"{color * (intensity > 0.05)} {'bold underline' * is_term}"
            )
        table.add_row(f"{weight:.0%}", line)
    results.print(table, "")


def show_training_results(predictor: TrainedPredictor) -> None:
    """Print the scores and sample predictions on the test split, or else the validation split."""
    for split, evaluation in list(predictor.results.items())[-1:]:
        show_scores(split.title(), evaluation.scores)
        _show_samples(evaluation)
    if predictor.changes:
        _show_changes(predictor.changes)
    data_name = predictor.export.metadata.data
    results.print(f"Trained on {data_name}.\nExported to {predictor.path}", soft_wrap=True)


def _show_changes(changes: dict[str, dict[str, Change]]) -> None:
    rows = []
    for data, by_metric in changes.items():
        for metric, (before, after, low, high, size) in by_metric.items():
            # The corrections were trained on, so they estimate nothing.
            interval = "" if data == "corrections" else f"{low:+.3f} to {high:+.3f}"
            rows.append([data, metric, f"{size:,}", f"{before:.3f}", f"{after:.3f}", interval])
    show_table(["data", "metric", "labels", "before", "after", "change, 95%"], rows)
    results.print(
        "accuracy: of predict. found: terms that analyze finds with the right polarity.\n"
        "general: held-out English reviews that are model-written and model-labelled."
    )


def _show_samples(evaluation: Evaluation, count: int = 5) -> None:
    rows = list(zip(evaluation.examples, evaluation.gold, evaluation.predictions, strict=True))
    show_table(
        ["text", "aspect", "true", "predicted", "evidence"],
        (
            [row.text[:200], row.aspect or row.category, label, result.polarity, result.evidence]
            for row, label, result in rows[:: max(1, len(rows) // count)][:count]
        ),
    )
