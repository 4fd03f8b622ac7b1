"""Publishing a trained model as a new export version that records its own scores."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import tensorflow as tf

from kerassent.errors import KerassentError
from kerassent.evaluation.evaluator import Evaluation
from kerassent.export import versions
from kerassent.inference.predictor import Predictor
from kerassent.schema.metadata import ExportMetadata


def publish_export(
    base_directory: Path,
    save_model: Callable[[Path], None],
    metadata: ExportMetadata,
    evaluate_export: Callable[[Predictor], dict[str, Evaluation]],
) -> tuple[Path, dict[str, Evaluation]]:
    """Save a model to a staging directory, evaluate it there, and publish it atomically.

    Args:
        base_directory: The directory that holds the numbered versions.
        save_model: Writes the SavedModel to the path that it is given.
        metadata: The export's metadata. Library `versions` and `scores` are added to it.
        evaluate_export: Evaluates the staged export, and returns the results by split name.

    Returns:
        The new version's directory, and the results of `evaluate_export`.
    """
    libraries = ("kerassent", "tensorflow", "keras")
    metadata = replace(metadata, versions={name: version(name) for name in libraries})
    with versions.stage_version(base_directory) as staged:
        try:
            save_model(staged)
        except tf.errors.OpError as error:
            cause = error.message.rpartition("; ")[2]  # omit the op name and the staging path
            raise KerassentError(f"Could not write to {base_directory}: {cause}") from None
        versions.write_metadata(staged, metadata)
        results = evaluate_export(Predictor(staged))
        scores = {split: result.scores for split, result in results.items()}
        versions.write_metadata(staged, replace(metadata, scores=scores))
        return versions.publish_version(staged, base_directory), results
