"""The faithfulness of evidence, measured by clause ablation."""

from collections.abc import Sequence
from dataclasses import replace

from kerassent.evaluation.metrics import Scores
from kerassent.inference.predictor import Predictor
from kerassent.schema.examples import Example


def score_evidence(predictor: Predictor, examples: Sequence[Example]) -> Scores:
    """Measure the mean decrease in the predicted label's probability when a clause is removed.

    Returns:
        The decrease `without_evidence` (the clause of highest weight) and
        `without_another_clause`, and the number of `examples` that have several clauses.
    """
    ablations, ablated_examples = [], []
    predictions, explanations = predictor.predict_examples(examples), predictor.explain(examples)
    for example, prediction, explanation in zip(examples, predictions, explanations, strict=True):
        clauses = sorted(explanation.clauses, key=lambda clause: -clause.weight)
        for rank, (start, end, _) in enumerate(clauses if len(clauses) > 1 else []):
            ablated_examples.append(_remove_clause(example, start, end, explanation.term))
            ablations.append((prediction, rank == 0, len(clauses) - 1))
    evidence_decrease, other_decrease, example_count = 0.0, 0.0, 0
    for (original, is_evidence, other_clause_count), ablated in zip(
        ablations, predictor.predict_examples(ablated_examples), strict=True
    ):
        assert original.polarity and original.confidence  # only scored rows have clauses
        decrease = original.confidence - (ablated.probabilities or {}).get(original.polarity, 0)
        if is_evidence:
            evidence_decrease += decrease
            example_count += 1
        else:
            other_decrease += decrease / other_clause_count
    return {
        "examples": example_count,
        "without_evidence": evidence_decrease / (example_count or 1),
        "without_another_clause": other_decrease / (example_count or 1),
    }


def _remove_clause(example: Example, start: int, end: int, term: range) -> Example:
    """Replace `text[start:end]`, except for `term`, with spaces, which preserves all offsets."""
    masked = "".join(
        character if offset in term else " "
        for offset, character in enumerate(example.text[start:end], start)
    )
    text = example.text[:start] + masked + example.text[end:]
    return replace(example, text=text, start=term.start, end=term.stop)
