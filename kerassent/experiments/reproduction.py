"""The runs behind the papers' tables. Each run's scores are cached, so that work resumes."""

import hashlib
import json
import logging
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import keras

from kerassent.data.datasets import load_splits
from kerassent.errors import make_choice_error
from kerassent.evaluation.metrics import Scores
from kerassent.experiments import sentiment_vectors
from kerassent.experiments.baselines.registry import BASELINES, run_baseline
from kerassent.experiments.paper_tables import Cell, render_table
from kerassent.experiments.papers import TABLES, CellSpec, Setup
from kerassent.io.writers import write_atomically
from kerassent.preprocessing.vectors import load_vectors
from kerassent.training import recipes
from kerassent.training.config import DEFAULT_VECTORS, TrainingConfig
from kerassent.training.runs import run_network
from kerassent.training.training_data import TrainingData, make_recipe_context, prepare

# The cache key includes a recipe's settings for this context, so changing a recipe invalidates it.
_CACHE_KEY_CONTEXT = recipes.RecipeContext(example_count=10**6, has_default_vectors=True)

log = logging.getLogger(__name__)


@dataclass
class Reproduction:
    """Trains and scores the systems of both papers, and tabulates the results.

    Args:
        output_directory: The directory for cached runs, tables and plots.
        recipe: "default" or "paper".
        vectors: The source of the static vectors.
        epochs: Overrides the recipe's number of epochs.
        seed_count: The number of runs per table cell.

    Example:
        >>> reproduction = Reproduction(Path("reproduction"), seed_count=1)
        >>> reproduction.run_pending(tables=["tang"], models=["td-lstm"])
        >>> print(reproduction.write_tables())
    """

    output_directory: Path
    recipe: str = "default"
    vectors: str = DEFAULT_VECTORS
    epochs: int | None = None
    seed_count: int = 3
    _cached_data: tuple[tuple, TrainingData] | None = field(default=None, init=False, repr=False)

    @property
    def tables_path(self) -> Path:
        return self.output_directory / "tables.md"

    def run_pending(self, tables: Sequence[str] = (), models: Sequence[str] = ()) -> None:
        """Execute the uncached runs of `models` in `tables`. An empty sequence selects all."""
        pending = [
            (setup, seed)
            for setup in _select_setups(tables, models)
            for seed in range(self.seed_count)
            if not self._get_scores_path(setup, seed).exists()
        ]
        for number, (setup, seed) in enumerate(pending, 1):
            scores = self._train_and_score(setup, seed)
            keras.backend.clear_session()
            with write_atomically(self._get_scores_path(setup, seed)) as temporary_path:
                temporary_path.write_text(json.dumps(scores))
            title = ", ".join(str(part) for part in setup if part)
            accuracy = scores["accuracy"]
            log.info("Run %d/%d: %s, seed %d: %.3f", number, len(pending), title, seed, accuracy)

    def write_tables(self) -> str:
        """Write `tables.md` and its plots from all cached runs, and return the Markdown."""
        sections = [f"# The papers' tables, with the {self.recipe} recipe\n"]
        for name, table in TABLES.items():
            rows = {}
            for row in table.rows:
                cells = [self._read_cell(spec) for spec in row.cells]
                if any(cell.measured for cell in cells):
                    rows[row.title] = cells
            if rows:
                plot_path = self.output_directory / f"{name}.png"
                sections.append(render_table(table.title, table.columns, rows, plot_path))
        document = "\n".join(sections)
        with write_atomically(self.tables_path) as temporary_path:
            temporary_path.write_text(document, "utf-8")
        return document

    def _read_cell(self, spec: CellSpec) -> Cell:
        paths = (self._get_scores_path(spec.setup, seed) for seed in range(self.seed_count))
        runs = [json.loads(path.read_text()) for path in paths if path.exists()]
        return Cell(spec.published, [scores[spec.metric] for scores in runs])

    def _train_and_score(self, setup: Setup, seed: int) -> Scores:
        data = self._prepare_data(setup)
        if setup.model in BASELINES:
            return run_baseline(setup.model, data, seed)["test"]
        config = self._resolve_config(
            setup, make_recipe_context(data.vectors, len(data.train_rows))
        )
        with tempfile.TemporaryDirectory() as export_directory:
            run = run_network(
                setup.model, data, config, seed, Path(export_directory), detect_categories=False
            )
        seconds = statistics.median(epoch.seconds for epoch in run.history)
        return run.results["test"].scores | {"seconds": seconds}

    def _resolve_config(self, setup: Setup, context: recipes.RecipeContext) -> TrainingConfig:
        context = replace(context, architecture=setup.model)
        if setup.size:  # these rows compare vectors, so all get the same settings
            context = replace(context, has_default_vectors=False, has_random_vectors=False)
        recipe = recipes.get_recipe(self.recipe)
        return recipes.resolve_config(recipe, context, units=setup.size, epochs=self.epochs)

    def _get_scores_path(self, setup: Setup, seed: int) -> Path:
        """The name includes a hash of the settings, so runs with other settings are not reused."""
        is_baseline = setup.model in BASELINES
        settings = None if is_baseline else asdict(self._resolve_config(setup, _CACHE_KEY_CONTEXT))
        digest = hashlib.sha256(json.dumps([settings, self.vectors]).encode()).hexdigest()[:8]
        name = "-".join(str(part) for part in setup if part)
        return self.output_directory / "runs" / f"{name}-seed{seed}-{digest}.json"

    def _prepare_data(self, setup: Setup) -> TrainingData:
        key = (setup.data, setup.method, setup.size)
        if self._cached_data is None or self._cached_data[0] != key:
            splits = load_splits(setup.data)
            if setup.method:
                path = self.output_directory / "vectors" / f"{setup.method}.txt"
                if not path.exists():
                    reviews = sentiment_vectors.read_reviews("amazon_reviews")
                    sentiment_vectors.learn_vectors(reviews, setup.method, path)
                vectors = load_vectors(str(path))
            else:
                vectors = load_vectors(self.vectors, splits.train, setup.size)
            self._cached_data = key, prepare(splits, vectors)
        return self._cached_data[1]


def _select_setups(tables: Sequence[str], models: Sequence[str]) -> list[Setup]:
    if unknown := set(tables) - set(TABLES):
        raise make_choice_error("table", min(unknown), TABLES)
    rows = [row for name in tables or TABLES for row in TABLES[name].rows]
    setups = [cell.setup for row in rows for cell in row.cells]
    known_models = dict.fromkeys(setup.model for setup in setups)
    if unknown := set(models) - set(known_models):
        raise make_choice_error("model", min(unknown), known_models)
    selected = {setup for setup in setups if setup.model in (models or known_models)}
    # Runs on the same data are adjacent, so that it is preprocessed once.
    return sorted(selected, key=lambda setup: str(setup[::-1]))
