"""`kerassent language`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from kerassent.cli import display, options
from kerassent.runtime import start_tensorflow


def language(
    out: Annotated[Path, Argument(help="The .npz file to write.")], seed: options.Seed = 0
) -> None:
    """Retrain the language detector that ships with kerassent."""
    start_tensorflow()
    from kerassent.experiments import language_training
    from kerassent.io.writers import check_output_path, write_atomically
    from kerassent.preprocessing.language import LanguageDetector

    check_output_path(out, [], suffixes=None)
    splits = language_training.load_language_splits()
    detector = language_training.train_language_detector(
        splits["train"], splits["validation"], seed=seed
    )
    with write_atomically(out) as temporary_path:
        detector.save(temporary_path)
    scores = language_training.evaluate_language_detector(
        LanguageDetector.load(out), splits["test"]
    )
    display.show_table(
        ["Test texts", "Count", "Correct", "As English", "As undetermined"],
        ([group, *group_scores.values()] for group, group_scores in scores.items()),
    )
