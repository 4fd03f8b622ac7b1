"""The settings of one benchmark run, and its lazily loaded inputs."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.inputs import make_frame
from benchmarks.processes import THIS_CHECKOUT, call_isolated


@dataclass
class Settings:
    """The options of `pipelines/benchmark.py`, and a temporary `directory`."""

    data: str
    review_data: str
    model: str
    row_count: int
    seconds: float
    baseline: Path | None
    torch_python: Path
    directory: Path

    @property
    def checkouts(self) -> list[Path]:
        """This checkout, then the baseline if there is one."""
        return [THIS_CHECKOUT, self.baseline.resolve()] if self.baseline else [THIS_CHECKOUT]

    @property
    def examples(self) -> list[dict[str, Any]]:
        """The labelled training examples, up to `row_count`."""
        return self._inputs[0][: self.row_count]

    def make_sentences(self, row_count: int) -> pd.DataFrame:
        """Return `row_count` distinct sentences, each with an aspect."""
        return make_frame(self._inputs[0], row_count)

    def make_reviews(self, row_count: int) -> pd.DataFrame:
        """Return `row_count` distinct whole reviews, each with an aspect."""
        return make_frame(self._inputs[1], row_count)

    @cached_property
    def _inputs(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        return call_isolated("inputs.load_inputs", self.data, self.review_data)
