"""The one predictor. It runs the SavedModel, so the evaluated model is the served model."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kerassent.errors import raise_row_errors
from kerassent.inference.analysis import Analyzer
from kerassent.inference.extraction import run_signature
from kerassent.inference.saved_model import Export
from kerassent.inference.text_columns import ColumnNames, open_reviews, select_text_columns
from kerassent.inference.themes import ThemeSource
from kerassent.io.cells import get_strings
from kerassent.io.columns import Roles, to_fields
from kerassent.io.options import Columns, ReadOptions
from kerassent.io.readers import open_table
from kerassent.io.records import Chunk
from kerassent.preprocessing.preprocessor import RowError
from kerassent.schema.examples import NO_OFFSET, Example
from kerassent.schema.explanation import Explanation, decode_explanation
from kerassent.schema.predictions import Aspect, Prediction, append_prediction_columns

_OFFSET_NAMES = ("start", "end")
_INPUT_NAMES = ("text", "aspect", "category", *_OFFSET_NAMES)
_OUTPUT_NAMES = tuple(field.name for field in fields(Prediction))

logger = logging.getLogger(__name__)


class Predictor:
    """A loaded export. `kerassent.load` returns one. It pickles as its path.

    Attributes:
        path: The directory of the loaded version.
        record: The export's metadata.
        labels: The polarity labels, in the order of the probabilities.
    """

    def __init__(self, model: Path) -> None:
        self.export = Export(model)
        self.path, self.record = self.export.path, self.export.record
        self.labels: list[str] = self.record["labels"]
        self._absolute_path = self.path.resolve()

    @property
    def finds_aspects(self) -> bool:
        """Whether `analyze` works without `aspects`."""
        return "analyze" in self.export.signatures

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._absolute_path,)

    def predict(
        self,
        text: str,
        aspect: str | None = None,
        *,
        category: str | None = None,
        start: int | None = None,
        end: int | None = None,
    ) -> Prediction:
        """Predict the polarity of one aspect, given as a term, a span, a category or several.

        Args:
            text: The review.
            aspect: A term in `text`, or the name of a category.
            category: A category that the model was trained on.
            start: The code-point offset of the term in `text`.
            end: The exclusive end offset of the term.

        Returns:
            A `Prediction`. If the aspect cannot be scored, its `error` says why.

        Example:
            >>> kerassent.load().predict("Great pizza, but the waiter was rude.", "waiter").polarity
            'negative'
        """
        if not isinstance(text, str):
            raise TypeError(f"`text` must be a string, not {text!r:.40}. See predict_frame.")
        start, end = (NO_OFFSET if offset is None else offset for offset in (start, end))
        example = Example(text, aspect or "", category or "", start, end)
        (prediction,) = self.predict_examples([example])
        prediction.set_explainer(lambda: self.explain([example])[0])
        return prediction

    def predict_examples(self, examples: Sequence[Example]) -> list[Prediction]:
        """Return one `Prediction` for each of `examples`, in order."""
        columns = self._predict_columns(get_example_fields(examples))
        return list(map(Prediction, *columns.values(), strict=True))

    def predict_frame(self, frame: pd.DataFrame, **columns: str) -> pd.DataFrame:
        """Predict the polarity of each row's aspect.

        Args:
            frame: Texts with their aspects.
            **columns: The column for `text`, `aspect`, `category`, `start` or `end`, where it
                has another name.

        Returns:
            `frame`'s rows and columns, followed by the fields of `Prediction`.

        Example:
            >>> reviews = pd.DataFrame({"review": ["The battery died."], "aspect": ["battery"]})
            >>> kerassent.load().predict_frame(reviews, text="review")["polarity"].tolist()
            ['negative']
        """
        table = open_table(frame, ReadOptions(columns=Columns(**columns)))
        return self.append_predictions(frame, table.find_roles())

    def append_predictions(self, frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
        """Do what `predict_frame` does, with the column of each role already resolved."""
        inputs = to_fields(frame, roles)
        outputs = self._predict_columns(inputs)
        replaced = [name for name in _OFFSET_NAMES if roles.get(name) == name]
        for name in replaced:  # a row with an error keeps its input offsets
            outputs[name] = [
                requested if scored is None and requested >= 0 else scored
                for scored, requested in zip(outputs[name], inputs[name], strict=True)
            ]
        return append_prediction_columns(frame.drop(columns=replaced, errors="ignore"), outputs)

    def explain(self, examples: Sequence[Example]) -> list[Explanation]:
        """Return the attention weights for each of `examples`, in order."""
        explanations = {}
        for rows, outputs in self.export.run("detailed", get_example_fields(examples)):
            for index, row in enumerate(rows):
                example = examples[row]
                values = {name: batch[index] for name, batch in outputs.items()}
                aspect = example.aspect or example.category
                explanations[row] = decode_explanation(example.text, aspect, values)
        return [explanations[row] for row in range(len(examples))]

    def analyze(
        self,
        texts: Iterable[str],
        aspects: Sequence[str] = (),
        *,
        themes: ThemeSource | None = None,
    ) -> list[list[Aspect]]:
        """Extract the aspects of each text, with their polarities and opinions.

        Args:
            texts: The reviews. A missing value has no aspects.
            aspects: Terms to search for and score, in place of extraction.
            themes: Theme names, example phrases by name, or the path of a TOML file.

        Returns:
            Each text's aspects, in reading order. A text in a language that the model does not
            support has none, and a warning is logged.

        Raises:
            KerassentError: If a text is too long.

        Example:
            >>> (aspects,) = kerassent.load().analyze(["The waiter was rude."], themes=["service"])
            >>> aspects[0].aspect, aspects[0].polarity, aspects[0].theme
            ('waiter', 'negative', 'service')
        """
        if isinstance(texts, str):
            raise TypeError('`texts` must be a list of strings, as in analyze(["Great pizza."]).')
        strings = list(texts)
        if not all(isinstance(text, str) for text in strings):
            strings = get_strings(pd.DataFrame({"text": strings}, dtype=object), "text")
        analysis = self.create_analyzer(aspects, themes).analyze({"text": strings})
        indices_by_error = defaultdict(list)
        for index, error in enumerate(analysis.errors):
            if error:
                indices_by_error[error].append(index)
        long_text = RowError.LONG_TEXT.value
        raise_row_errors([f"texts[{i}]: {long_text}." for i in indices_by_error.get(long_text, ())])
        for error, indices in indices_by_error.items():
            logger.warning(
                "%d of %d texts were not analyzed: %s (indices %s).",
                len(indices),
                len(strings),
                error,
                ", ".join(map(str, indices[:10])) + ", ..." * (len(indices) > 10),
            )
        return analysis.to_aspects()

    def analyze_frame(
        self,
        frame: pd.DataFrame,
        aspects: Sequence[str] = (),
        *,
        text: ColumnNames = None,
        pros: ColumnNames = None,
        cons: ColumnNames = None,
        themes: ThemeSource | None = None,
    ) -> pd.DataFrame:
        """Extract the aspects of each row into a table.

        Args:
            frame: The reviews.
            aspects: Terms to search for and score, in place of extraction.
            text: The name of the text column, or a list of names. By default it is detected.
            pros: The column whose bare mentions are positive.
            cons: The column whose bare mentions are negative.
            themes: Theme names, example phrases by name, or the path of a TOML file.

        Returns:
            One row for each mention and one for each review without mentions, with the review's
            index and columns.

        Example:
            >>> reviews = pd.DataFrame({"liked": ["The view"], "disliked": ["The shower"]})
            >>> kerassent.load().analyze_frame(reviews)[["aspect", "polarity"]].values.tolist()
            [['view', 'positive'], ['shower', 'negative']]
        """
        columns = select_text_columns(open_reviews(frame, None, text, pros, cons), text, pros, cons)
        analyzer = self.create_analyzer(aspects, themes, group_terms=True)
        analysis = analyzer.assign_themes(analyzer.extract_chunk(Chunk(frame), columns))
        return analysis.to_mention_frame(frame)

    def create_analyzer(
        self,
        aspects: Sequence[str] = (),
        themes: ThemeSource | None = None,
        *,
        group_terms: bool = False,
    ) -> Analyzer:
        """Return an `Analyzer`, which analyzes a data set batch by batch into Arrow columns."""
        return Analyzer(self.export, aspects, themes, group_terms=group_terms)

    def _predict_columns(self, inputs: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Return one list of Python values for each field of `Prediction`."""
        if not inputs["text"]:
            return {name: [] for name in _OUTPUT_NAMES}
        outputs = run_signature(self.export, "detailed", inputs, _OUTPUT_NAMES)
        is_scored = (outputs["error"] == b"").tolist()

        def mask_errors(values: Iterable[Any]) -> list[Any]:
            return [
                value if valid else None for value, valid in zip(values, is_scored, strict=True)
            ]

        probabilities = outputs["probabilities"].astype(np.float64).round(6)
        by_label = (dict(zip(self.labels, row, strict=True)) for row in probabilities.tolist())
        return {
            "polarity": mask_errors(map(bytes.decode, outputs["polarity"])),
            "confidence": mask_errors(probabilities.max(axis=1).tolist()),
            "probabilities": mask_errors(by_label),
            **{
                name: [offset if offset >= 0 else None for offset in outputs[name].tolist()]
                for name in _OFFSET_NAMES
            },
            "evidence": mask_errors(map(bytes.decode, outputs["evidence"])),
            "error": [error.decode() or None for error in outputs["error"]],
        }


def get_example_fields(examples: Sequence[Example]) -> dict[str, list[Any]]:
    """Return the inputs of the `detailed` signature for `examples`."""
    return {name: [getattr(example, name) for example in examples] for name in _INPUT_NAMES}
