"""`kerassent.tune`."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Unpack

from kerassent.api.read_keywords import ReadKeywords, make_read_options
from kerassent.api.training import (
    check_architecture,
    configure_runtime,
    get_base_directory,
    load_training_splits,
    prepare_training_data,
)
from kerassent.api.types import Callbacks, Data, PathLike, TrainedPredictor
from kerassent.errors import KerassentError
from kerassent.training.config import DEFAULT_VECTORS
from kerassent.tuning.space import DEFAULT_SPACE, SpaceSource, read_space

if TYPE_CHECKING:
    from kerassent.tuning.search import Trial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SearchResult:
    """The result of `tune`.

    Attributes:
        predictor: The exported best model.
        trials: The trials that did not diverge, best first. Each has the `settings` for `train`.
    """

    predictor: TrainedPredictor
    trials: list[Trial]


def tune(
    data: Data = "starter",
    *,
    model: str = "hierarchical",
    validation: Data | None = None,
    test: Data | None = None,
    vectors: PathLike = DEFAULT_VECTORS,
    out: PathLike | None = None,
    seed: int = 0,
    epochs: int | None = None,
    method: Literal["bayesian", "random", "hyperband"] = "bayesian",
    max_trials: int = 20,
    space: SpaceSource | None = None,
    callbacks: Callbacks = (),
    **read_keywords: Unpack[ReadKeywords],
) -> SearchResult | None:
    """Search learning rate, dropout and hidden size on validation data, and export the best model.

    The search's state, `best.json` and `trials.png` are written to `search/` under `out`. A second
    call with the same arguments resumes the search.

    Args:
        data: As in `train`.
        model: A built-in or registered architecture.
        validation: The data that trials are ranked on, as in `train`.
        test: As in `train`. Only the best model is scored on it.
        vectors: As in `train`.
        out: The export's base directory. Default: `saved_models/<model>`.
        seed: The seed of the search and of each trial.
        epochs: The maximum number of epochs per trial.
        method: The keras-tuner search algorithm.
        max_trials: The maximum number of trials, including those of earlier calls.
        space: A TOML file or a mapping of ranges, such as `{"units": (16, 64)}`.
        callbacks: Keras callbacks for each trial and for the final training run.
        **read_keywords: As in `train`.

    Returns:
        The best model and the trials, or None in a worker process of a distributed search.

    Example:
        >>> result = kerassent.tune(frame, model="td-lstm", max_trials=10, out="searched")
        >>> kerassent.train(larger_frame, model="td-lstm", settings=result.trials[0].settings)
    """
    from kerassent.io.writers import check_output_path

    read_options = make_read_options(read_keywords)
    if max_trials < 1:
        raise KerassentError(f"`max_trials` must be at least 1; got {max_trials}.")
    ranges = read_space(space) if space else DEFAULT_SPACE
    base_directory = get_base_directory(out, model)
    directory = base_directory / "search"
    settings_path, plot_path = directory / "best.json", directory / "trials.png"
    if directory.exists():
        for path in (settings_path, plot_path):
            check_output_path(path, [data, validation, test, vectors, space], suffixes=None)
    configure_runtime()
    from kerassent.reports.plots import plot_trials
    from kerassent.training import runs
    from kerassent.training.recipes import configure_default
    from kerassent.tuning.hypermodel import ClassifierHyperModel
    from kerassent.tuning.search import is_worker, run_search
    from kerassent.tuning.state import write_json

    check_architecture(model)
    splits = load_training_splits(data, validation, test, read_options)
    training_data = prepare_training_data(splits, vectors)
    config = training_data.resolve_config(configure_default, model, epochs=epochs)
    hypermodel = ClassifierHyperModel(model, training_data, config, ranges, seed)
    trials = run_search(
        hypermodel, directory, method=method, max_trials=max_trials, callbacks=callbacks
    )
    if is_worker():
        return None
    values = {name: [getattr(trial, name) for trial in trials] for name in ("number", *ranges)}
    plot_trials(values, [trial.accuracy for trial in trials], plot_path)
    write_json(settings_path, trials[0].settings)
    log.info("Wrote best.json and trials.png to %s. Exporting the best model.", directory)
    # Training is deterministic given the seed, so trials do not store their weights.
    best_config = replace(config, **trials[0].settings)
    run = runs.run_network(
        model, training_data, best_config, seed, base_directory, callbacks, verbose=True
    )
    return SearchResult(runs.TrainedPredictor(run), trials)
