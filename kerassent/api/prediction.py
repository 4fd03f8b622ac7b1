"""Prediction for every row of a file or a DataFrame."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd

import kerassent
from kerassent.io.columns import to_examples
from kerassent.io.options import ReadOptions
from kerassent.io.readers import Source, open_table
from kerassent.io.records import Chunk
from kerassent.io.writers import check_output_path, write_table
from kerassent.schema.explanation import Explanation

logger = logging.getLogger("kerassent")

_PREDICTION_COLUMNS = ["polarity", "confidence", "probabilities", "start", "end", "evidence"]


class BatchPrediction:
    """A model and a table whose rows it scores in chunks.

    The input and the output path are validated before the model is loaded.

    Args:
        model: An export's directory, or `"bundled"`.
        source: A path or a DataFrame with texts and their aspects.
        output: The path for `write`. Its suffix selects the format.
        read_options: How to read `source`.
        track_progress: Wraps the iterator of chunks, for example in a progress bar.

    Example:
        >>> BatchPrediction("bundled", "reviews.csv", Path("out.xlsx")).write()  # doctest: +SKIP
    """

    def __init__(
        self,
        model: str | Path,
        source: Source,
        output: Path | None = None,
        read_options: ReadOptions | None = None,
        track_progress: Callable[[Iterable[Chunk]], Iterable[Chunk]] = iter,
    ) -> None:
        if output:
            check_output_path(output, [source])
        self.table = open_table(source, read_options)
        self.roles = self.table.find_roles()
        self.predictor = kerassent.load(model, threads_per_op=1)
        self._output, self._track_progress = output, track_progress

    def iter_frames(self) -> Iterator[pd.DataFrame]:
        """Yield the input's rows with their predictions, and log a summary after the last."""
        error_count = 0
        for chunk in self._track_progress(self.table.iter_chunks()):
            frame = self._predict_chunk(chunk)
            error_count += frame["error"].count()
            yield frame
        self._log_statement()
        if error_count:
            logger.warning(f"{error_count:,} rows could not be scored; see the error column.")

    def write(self) -> None:
        """Score all rows, and write them to the output path."""
        if self._output is None:
            raise ValueError("`output` is required to write predictions.")
        write_table(self.iter_frames(), self._output, text_column=self.roles["text"])
        logger.info(f"Wrote {self.table.row_count:,} rows to {self._output}.")

    def predict_head(self, row_count: int) -> pd.DataFrame:
        """Return the first `row_count` rows with their predictions."""
        return self._predict_chunk(self._read_head(row_count))

    def explain_head(self, row_count: int) -> list[Explanation]:
        """Return the explanations of the first `row_count` rows, and log the unreadable ones."""
        chunk = self._read_head(row_count)
        examples = to_examples(chunk.frame, self.roles, self.table.name)
        for position, error in chunk.errors.items():
            logger.warning(f"{examples[position].origin}: {error}")
        return self.predictor.explain([e for i, e in enumerate(examples) if i not in chunk.errors])

    def _read_head(self, row_count: int) -> Chunk:
        chunk = next(self.table.iter_chunks())
        if not self._output:
            for _ in self.table.iter_chunks():  # count the rows for the statement
                pass
            self._log_statement()
        if len(chunk) > row_count:
            logger.info(f"Showing the first {row_count:,} rows. An output file receives all.")
        errors = {position: e for position, e in chunk.errors.items() if position < row_count}
        return Chunk(chunk.frame.head(row_count), errors)

    def _predict_chunk(self, chunk: Chunk) -> pd.DataFrame:
        frame = self.predictor.append_predictions(chunk.frame, self.roles)
        if chunk.errors:
            positions = list(chunk.errors)
            frame.iloc[positions, frame.columns.get_indexer(_PREDICTION_COLUMNS)] = None
            frame.iloc[positions, frame.columns.get_loc("error")] = list(chunk.errors.values())
        return frame

    def _log_statement(self) -> None:
        logger.info("%s", self.table.describe([self.roles["text"]]))
