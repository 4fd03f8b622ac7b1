"""What corrections teach the bundled model: the figures and the plot of docs/corrections.md.

Run `python -m kerassent.experiments.correction_experiments OUTPUT_DIRECTORY`.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random

import keras
import pandas as pd

from kerassent.data.corpora import load_documents
from kerassent.data.datasets import load_splits
from kerassent.data.general_texts import sample_general_documents
from kerassent.data.sources import DMASTE_UNSEEN_DOMAINS
from kerassent.evaluation.changes import count_outcomes
from kerassent.evaluation.evaluator import evaluate_polarity
from kerassent.evaluation.tagging_metrics import score_tagging
from kerassent.io.conversion import flatten_documents
from kerassent.presets.loading import load
from kerassent.presets.registry import BUNDLED
from kerassent.runtime import set_graph_option
from kerassent.schema.documents import Document
from kerassent.schema.labels import NOT_AN_ASPECT
from kerassent.training import suggestions
from kerassent.training.corrections import prepare_corrections
from kerassent.training.fine_tuning import TaggerFineTuner, copy_weights, restore_weights
from kerassent.training.warm_start import load_start_vectors, load_tagger
from kerassent.training.warm_start_run import resolve_tuning_config

DOMAINS = ("book", "pet")
SEEDS = (0, 1, 2)
TEXT_COUNT = 100
ROW_COUNTS = (25, 100, 200)
_SEMEVAL_SETS = ("semeval14_restaurants", "semeval14_laptops")
_COLUMNS = ["text", "aspect", "start", "end", "label"]


class Experiment:
    """The bundled model, fine-tuned as `train` does it, without writing an export for each run.

    Attributes:
        tuned: A loaded copy of the export, which has the weights of the latest run.
    """

    def __init__(self) -> None:
        self.start, self.tuned = load(BUNDLED), load(BUNDLED)
        self.vectors = load_start_vectors(self.start.export)
        self.tagger = load_tagger(self.start.export, self.vectors)

    def fine_tune(self, rows: pd.DataFrame, seed: int, **overrides: float) -> float:
        """Train on `rows`, and return the share of them that `analyze` then gets right."""
        corrections = prepare_corrections(load_splits(rows, hold_out=False), self.start)
        replay = sample_general_documents("train", rows["text"], seed)
        settings = self.start.export.metadata.tagger_settings or {}
        config = resolve_tuning_config(self.vectors, corrections, settings, overrides)
        keras.utils.set_random_seed(seed)
        tuner = TaggerFineTuner(
            self.tagger, self.vectors.tokenizer, corrections, replay, config, seed
        )
        tuner.fit(())
        restore_weights(self.tuned.export.loaded.tagger, copy_weights(tuner.model))
        counts = count_outcomes(self.tuned, corrections.documents["train"])
        correct_count, total = (counts["found"] + counts["removed"]).sum(axis=0)
        return correct_count / total

    def score_domain(self, documents: Sequence[Document]) -> dict[str, float]:
        """The share of labelled terms found with the right polarity, and pair F1."""
        found_count, total = count_outcomes(self.tuned, documents)["found"].sum(axis=0)
        pair_f1 = score_tagging(self.tuned, documents)["terms_with_polarity"]["f1"]
        return {"found": found_count / total, "pair_f1": pair_f1}

    def score_elsewhere(self, domain: str, split: str) -> dict[str, float]:
        """Pair F1 on the other unseen domains, and SemEval-2014's accuracy and term F1."""
        scores = {}
        for other in DMASTE_UNSEEN_DOMAINS:
            if other != domain:
                tagging = score_tagging(self.tuned, load_documents(f"dmaste_{other}")[split])
                scores[f"{other} pair_f1"] = tagging["terms_with_polarity"]["f1"]
        for name in _SEMEVAL_SETS:
            documents = load_documents(name)[split]
            polarity = evaluate_polarity(self.tuned, flatten_documents(documents))
            scores[f"{name} accuracy"] = polarity.scores["accuracy"]
            scores[f"{name} term_f1"] = score_tagging(self.tuned, documents)["terms"]["f1"]
        return scores

    def reset(self) -> None:
        """Give `tuned` the weights of the bundled model."""
        restore_weights(self.tuned.export.loaded.tagger, copy_weights(self.tagger.model))


def mark_partly(documents: Sequence[Document], seed: int) -> pd.DataFrame:
    """Sample `TEXT_COUNT` texts, and keep a random half of the terms of each, rounded up."""
    random = Random(seed)
    terms = [[row for row in flatten_documents([d]) if row.label] for d in documents]
    rows = [
        (row.text, row.aspect, row.start, row.end, row.label)
        for examples in random.sample(list(filter(None, terms)), TEXT_COUNT)
        for row in random.sample(examples, (len(examples) + 1) // 2)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def check_rows(selected: pd.DataFrame, documents: Sequence[Document]) -> pd.DataFrame:
    """Simulate a check of `selected`: a row becomes the labelled term that it overlaps.

    Any other row is not an aspect, unless it is neutral, since DMASTE omits bare mentions.
    """
    terms = {
        each.text: [row for row in flatten_documents([each]) if row.label] for each in documents
    }
    rows = []
    for text, aspect, start, end, label in selected[_COLUMNS].to_numpy():
        if term := next((row for row in terms[text] if row.start < end and start < row.end), None):
            rows.append((text, term.aspect, term.start, term.end, term.label))
        else:
            rows.append((text, aspect, start, end, label if label == "neutral" else NOT_AN_ASPECT))
    return pd.DataFrame(rows, columns=_COLUMNS).drop_duplicates()


def measure_partial_marking(experiment: Experiment) -> pd.DataFrame:
    """Scores on the test files before and after training on partly marked `dev` texts."""
    results = []
    for domain in DOMAINS:
        splits = load_documents(f"dmaste_{domain}")
        experiment.reset()
        for seed in (None, *SEEDS):
            result: dict = {"domain": domain, "stage": "before" if seed is None else "after"}
            if seed is not None:
                rows = mark_partly(splits["validation"], seed)
                result |= {"rows": len(rows), "corrections right": experiment.fine_tune(rows, seed)}
            scores = experiment.score_domain(splits["test"]) | experiment.score_elsewhere(
                domain, "test"
            )
            results.append(result | scores)
    return pd.DataFrame(results)


def measure_selection(experiment: Experiment) -> pd.DataFrame:
    """Scores on the test files after checking rows from `suggest`, or random extracted terms."""
    results = []
    for domain in DOMAINS:
        splits = load_documents(f"dmaste_{domain}")
        texts = list(dict.fromkeys(each.text for each in splits["validation"]))
        candidates = suggestions.find_candidates(
            experiment.start.export, experiment.tagger, experiment.vectors.tokenizer, texts
        )
        extracted = candidates[candidates["label"] != NOT_AN_ASPECT]
        experiment.reset()
        before = experiment.score_domain(splits["test"])
        for method in ("suggest", "random"):
            results.append({"domain": domain, "method": method, "rows": 0} | before)
            for count in ROW_COUNTS:
                selected = (
                    suggestions.select_candidates(candidates, count)
                    if method == "suggest"
                    else extracted.sample(count, random_state=count)
                )
                experiment.fine_tune(check_rows(selected, splits["validation"]), seed=0)
                scores = experiment.score_domain(splits["test"])
                results.append({"domain": domain, "method": method, "rows": count} | scores)
    return pd.DataFrame(results)


def plot_selection(results: pd.DataFrame, path: Path) -> None:
    """Plot the result of `measure_selection`, with one panel for each domain and metric."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 5), layout="constrained")
    titles = {"found": "Terms found with the right polarity", "pair_f1": "Pair F1"}
    grid = figure.subplots(len(DOMAINS), len(titles), sharex=True)
    for domain, row in zip(DOMAINS, grid, strict=True):
        for (metric, title), axes in zip(titles.items(), row, strict=True):
            for method, points in results[results["domain"] == domain].groupby("method"):
                axes.plot(points["rows"], points[metric], marker="o", label=method)
            axes.set_title(f"{title}, {domain}", fontsize=10)
    figure.supxlabel("Rows checked", fontsize=10)
    grid[0, 0].legend()
    figure.savefig(path, dpi=110)


@set_graph_option("disable_meta_optimizer", True)  # as in `train`
def run_experiments(output_directory: Path) -> None:
    """Print both experiments' results, and write them and `corrections.png` to the directory."""
    output_directory.mkdir(parents=True, exist_ok=True)
    experiment = Experiment()
    marking = measure_partial_marking(experiment)
    print(marking.groupby(["domain", "stage"], sort=False).mean().T.round(3), flush=True)
    selection = measure_selection(experiment)
    print(selection.round(3))
    plot_selection(selection, output_directory / "corrections.png")
    results = {"marking": marking.to_dict("records"), "selection": selection.to_dict("records")}
    (output_directory / "corrections.json").write_text(json.dumps(results, indent=2), "utf-8")


if __name__ == "__main__":
    run_experiments(Path(sys.argv[1]))
