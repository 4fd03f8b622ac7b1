"""The keyword arguments that correspond to the commands' file and column options."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from kerassent.io.options import ReadOptions


class ReadKeywords(TypedDict, total=False):
    """A `ReadOptions`, and single fields of it or of its `columns`, which take precedence."""

    read_options: ReadOptions | None
    format: str | None
    encoding: str | None
    delimiter: str | None
    header_row: int | None
    sheet: str | None
    text_column: str | None
    aspect_column: str | None
    category_column: str | None
    label_column: str | None
    start_column: str | None
    end_column: str | None


def make_read_options(keywords: ReadKeywords) -> ReadOptions:
    """Combine `keywords` into one `ReadOptions`. An unknown keyword raises `TypeError`."""
    from kerassent.io.options import ReadOptions

    file_options: dict[str, Any] = {}
    columns: dict[str, Any] = {}
    for name, value in keywords.items():
        if name not in ReadKeywords.__optional_keys__:
            raise TypeError(f"Unexpected keyword argument {name!r}.")
        if value is not None and name != "read_options":
            role = name.removesuffix("_column")
            (file_options if role == name else columns)[role] = value
    options = keywords.get("read_options") or ReadOptions()
    return replace(options, **file_options, columns=replace(options.columns, **columns))
