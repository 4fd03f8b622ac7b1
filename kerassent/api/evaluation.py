"""`kerassent.evaluate` and `kerassent.compare`."""

from pathlib import Path
from typing import Unpack

from kerassent.api.loading import ModelSource, resolve_predictor
from kerassent.api.read_keywords import ReadKeywords, make_read_options
from kerassent.api.types import Data, PathLike, Scores
from kerassent.errors import KerassentError


def evaluate(
    model: ModelSource,
    data: Data,
    *,
    mistakes: PathLike | None = None,
    evidence: bool = False,
    **read_keywords: Unpack[ReadKeywords],
) -> Scores:
    """Score a model on labelled data.

    Args:
        model: A `Predictor`, an export's directory or "bundled".
        data: A DataFrame or a file, which is scored whole, or a data set's name, for its test
            split. A list of those is pooled.
        mistakes: A file to write the misclassified rows to. It may not be one of the inputs.
        evidence: Also measure the faithfulness of the evidence, by removing clauses.
        **read_keywords: `read_options`, or single options such as `text_column` and `encoding`.

    Returns:
        The object that `kerassent evaluate --json` prints, with `accuracy`, `macro_f1` and more.

    Example:
        >>> scores = kerassent.evaluate("bundled", "semeval14_restaurants")
        >>> scores["examples"]
        1120
    """
    from kerassent.data.datasets import list_sources, load_test
    from kerassent.io.writers import check_output_path, write_table

    read_options = make_read_options(read_keywords)
    if mistakes:
        check_output_path(Path(mistakes), list_sources(data))
    predictor = resolve_predictor(model, threads_per_op=1)
    from kerassent.evaluation import evaluator, faithfulness

    result = evaluator.evaluate(predictor, load_test(data, read_options))
    if evidence:
        result.scores["evidence"] = faithfulness.score_evidence(predictor, result.examples)
    if mistakes:
        write_table([result.get_misclassified_rows()], Path(mistakes), text_column="text")
    return result.scores


def compare(
    model_a: ModelSource,
    model_b: ModelSource,
    data: Data,
    *,
    resamples: int = 10_000,
    seed: int = 0,
    **read_keywords: Unpack[ReadKeywords],
) -> Scores:
    """Compare two models' polarity predictions on the same data, with a paired bootstrap.

    Texts are resampled, each with all of its aspects and, in a robustness set, its rewrites. The
    interval reflects the sampling of `data`, not the variance between training seeds.

    Args:
        model_a: The reference model: a `Predictor`, an export's directory or "bundled".
        model_b: The model to compare with it.
        data: As in `evaluate`.
        resamples: The number of bootstrap samples.
        seed: The seed for resampling.
        **read_keywords: As in `evaluate`.

    Returns:
        For `accuracy` and `macro_f1`, a dict of the scores `a` and `b`, the `difference` B - A,
        and its 95% interval from `low` to `high`. Also the counts of `examples` and `texts`.

    Example:
        >>> accuracy = kerassent.compare("bundled", "saved_models/mine", "test.csv")["accuracy"]
        >>> is_improvement = accuracy["low"] > 0
    """
    read_options = make_read_options(read_keywords)
    if resamples < 100:
        raise KerassentError(f"`resamples` must be at least 100; got {resamples}.")
    predictors = [resolve_predictor(model, threads_per_op=1) for model in (model_a, model_b)]
    from kerassent.data.datasets import load_test
    from kerassent.evaluation.comparison import compare_predictions
    from kerassent.evaluation.evaluator import evaluate_polarity

    examples = load_test(data, read_options)
    results = [evaluate_polarity(predictor, examples) for predictor in predictors]
    pairs_a, pairs_b = (
        [(gold, row.polarity) for gold, row in zip(result.gold, result.predictions, strict=True)]
        for result in results
    )
    group_ids = [example.rewrite_of or example.text for example in results[0].examples]
    return compare_predictions(group_ids, pairs_a, pairs_b, resamples, seed)
