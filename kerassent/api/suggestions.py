"""`kerassent.suggest`."""

import logging
import os
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Unpack

from kerassent.api.loading import ModelSource, resolve_single_export
from kerassent.api.read_keywords import ReadKeywords, make_read_options
from kerassent.api.types import PathLike
from kerassent.errors import KerassentError
from kerassent.presets.registry import BUNDLED
from kerassent.schema.labels import NOT_AN_ASPECT

if TYPE_CHECKING:
    import pandas as pd

_MAX_TEXT_COUNT = 5000
_MAX_TEXT_LENGTH = 10_000  # a longer text is impractical to check, and may not fit a cell

log = logging.getLogger(__name__)


def suggest(
    reviews: PathLike | pd.DataFrame,
    count: int = 100,
    *,
    model: ModelSource = BUNDLED,
    output: PathLike | None = None,
    vectors: PathLike | None = None,
    seed: int = 0,
    **read_keywords: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Select the terms in `reviews` that are most worth checking, prefilled by `model`.

    Args:
        reviews: A file or a DataFrame of unlabelled texts.
        count: The number of rows to select.
        model: A `Predictor`, an export or a preset's name. It must extract aspects.
        output: A file to write the rows to. An `.xlsx` file has a drop-down list for `label`.
        vectors: The location of the model's vectors or encoder, if its metadata does not give it.
        seed: The seed for sampling 5,000 texts from a larger input.
        **read_keywords: `read_options`, or single options such as `text_column` and `encoding`.

    Returns:
        `text`, `aspect`, `label`, `ordinal` and `confidence`, most useful row first. Once the
        labels are checked, it is `data` for `train`, with `model` as `start`.

    Example:
        >>> sheet = kerassent.suggest("reviews.csv", 100, output="to_check.xlsx")
    """
    from kerassent.io.editable_table import write_editable_table
    from kerassent.io.readers import open_table
    from kerassent.io.writers import check_output_path

    if count < 1:
        raise KerassentError(f"`count` must be at least 1; got {count}.")
    if output:
        check_output_path(Path(output), [reviews])
    table = open_table(reviews, make_read_options(read_keywords), "texts")
    column = table.find_text_column()
    strings = dict.fromkeys(
        text for chunk in table.iter_chunks() for text in chunk.get_strings(column)
    )
    log.info("%s", table.describe([column]))
    texts = [text for text in strings if text.strip() and len(text) <= _MAX_TEXT_LENGTH]
    if not texts:
        raise KerassentError(f"{table.name} has no text of up to {_MAX_TEXT_LENGTH:,} characters.")
    if len(texts) > _MAX_TEXT_COUNT:
        texts = Random(seed).sample(texts, _MAX_TEXT_COUNT)

    predictor = resolve_single_export(model)
    export = predictor.export
    if not (predictor.finds_aspects and export.metadata.tagger_heads):
        raise KerassentError(
            f"`model` {export.path} has no tagger of format 2. Train a new version with it as "
            "`start`, and with `find_aspects`."
        )
    from kerassent.training import suggestions, warm_start

    source = warm_start.load_start_vectors(export, os.fspath(vectors) if vectors else None)
    tagger = warm_start.load_tagger(export, source)
    candidates = suggestions.find_candidates(export, tagger, source.tokenizer, texts)
    if candidates.empty:
        raise KerassentError(f"`model` finds no terms in {table.name}.")
    sheet = suggestions.make_sheet(suggestions.select_candidates(candidates, count))
    if output:
        write_editable_table(sheet, Path(output), {"label": [*predictor.labels, NOT_AN_ASPECT]})
    return sheet
