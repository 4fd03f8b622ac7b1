"""The entry points for reading a file or a DataFrame."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kerassent.errors import raise_row_errors
from kerassent.io import labeled_rows
from kerassent.io.columns import to_examples
from kerassent.io.conversion import infer_documents
from kerassent.io.formats.registry import open_reader
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Chunk, Reader, RowUnit
from kerassent.io.table import Table, translate_read_errors
from kerassent.schema.documents import Document, Span
from kerassent.schema.examples import Example
from kerassent.schema.labels import NOT_AN_ASPECT, get_polarity_names

type Source = str | os.PathLike[str] | pd.DataFrame

logger = logging.getLogger("kerassent")


class LabeledData(NamedTuple):
    """The validated rows of a labelled file, and their opinion spans if it has any."""

    rows: list[Example]
    opinions: list[Span | None]

    def to_examples(self) -> list[Example]:
        """Return one example per aspect. A row labelled `NOT_AN_ASPECT` keeps only its text."""
        rows = [
            Example(row.text, origin=row.origin) if row.label == NOT_AN_ASPECT else row
            for row in self.rows
        ]
        rows = labeled_rows.merge_opinion_rows(rows) if any(self.opinions) else rows
        return [row for row in rows if not row.is_bare or row.text.strip()]

    def to_documents(self) -> list[Document]:
        """Return one document per distinct text."""
        return [each for each in infer_documents(self.rows, self.opinions) if each.text.strip()]


def open_table(
    source: Source, options: ReadOptions | None = None, unit: RowUnit = "aspects"
) -> Table:
    """Open a file or a DataFrame, and resolve the options that are not given.

    Args:
        source: A path or a DataFrame.
        options: How to read it.
        unit: What a row is in formats that nest annotations in texts: `"aspects"`, `"texts"`, or
            `"both"` for each aspect and each text without one. With `"texts"`, a text file
            without a header has one text per line.

    Returns:
        A table, whose rows can be iterated any number of times.

    Raises:
        KerassentError: If the file is missing, empty, damaged or ambiguous.

    Example:
        >>> table = open_table(pd.DataFrame({"review": ["Good tea."]}))
        >>> [chunk.get_strings(table.find_text_column()) for chunk in table.iter_chunks()]
        [['Good tea.']]
    """
    options = options or ReadOptions()
    if isinstance(source, pd.DataFrame):
        return Table("the DataFrame", Reader(options, lambda: iter([Chunk(source)])))
    path = Path(source)
    with translate_read_errors(str(path)):
        return Table(str(path), open_reader(InputFile(path, options.encoding), options, unit))


def read_examples(
    source: Source,
    options: ReadOptions | None = None,
    required: tuple[str, ...] = ("aspect", "label"),
) -> list[Example]:
    """Read labelled data as one example per aspect.

    Args:
        source: A path or a DataFrame.
        options: How to read it.
        required: The roles that must have a column. With `"aspect"`, a row with only a text is
            valid, and states that the text has no aspects.

    Returns:
        The examples, in file order.

    Raises:
        KerassentError: With the number of each row that is unreadable or has an invalid label.

    Example:
        >>> frame = pd.DataFrame({"text": ["Good tea."], "aspect": ["tea"], "label": ["Positive"]})
        >>> read_examples(frame)[0].label
        'positive'
    """
    return read_labeled_data(source, options, required).to_examples()


def read_documents(source: Source, options: ReadOptions | None = None) -> list[Document]:
    """Read labelled data as one document per distinct text, with its opinion spans if it has any.

    Args:
        source: A path or a DataFrame.
        options: How to read it.

    Returns:
        The documents in file order. They share the scheme that the file's columns support.

    Raises:
        KerassentError: With the number of each row that is unreadable, has an invalid label, or
            has a term or an opinion that is not in its text.

    Example:
        >>> row = {"text": "Good tea.", "aspect": "tea", "opinion": "Good", "label": "pos"}
        >>> read_documents(pd.DataFrame([row]))[0].annotations[0].opinions
        (Span(start=0, end=4),)
    """
    data = read_labeled_data(source, options)
    labeled_rows.validate_terms(data.rows)
    polarities = get_polarity_names({row.label for row in data.rows}) | {"conflict": ""}
    for row in data.rows:
        row.label = polarities[row.label]
    return data.to_documents()


def read_labeled_data(
    source: Source,
    options: ReadOptions | None = None,
    required: tuple[str, ...] = ("aspect", "label"),
) -> LabeledData:
    """Read labelled rows once, for both examples and documents. See `read_examples`."""
    table = open_table(source, options, "both")
    roles = table.find_roles(required)
    chunks = list(table.iter_chunks())
    raise_row_errors(
        [
            f"{table.name}, {chunk.frame.index.name} {chunk.frame.index[position]}: {error}"
            for chunk in chunks
            for position, error in chunk.errors.items()
        ]
    )
    frame = pd.concat(chunk.frame for chunk in chunks)
    examples = to_examples(frame, roles, table.name)
    labeled_rows.validate_labels(examples, required)
    opinions = []
    if roles.keys() & {"opinion", "opinion_start"}:
        opinions = labeled_rows.locate_opinions(examples, frame, roles)
    if not any(opinions):  # one mention may have several opinions
        labeled_rows.resolve_repeated_terms(examples)
    logger.info("%s", table.describe([roles["text"]]))
    return LabeledData(examples, opinions)
