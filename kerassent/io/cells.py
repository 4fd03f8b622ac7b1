"""Conversion of cell values to strings and offsets."""

import re
from collections.abc import Hashable
from typing import Any

import pandas as pd

from kerassent.schema.examples import BAD_OFFSET, NO_OFFSET

_SURROGATE = re.compile("[\ud800-\udfff]")


def has_surrogates(text: str) -> bool:
    """Return whether `text` has a lone surrogate, which UTF-8 cannot encode."""
    try:
        text.encode()  # several times as fast as a search
    except UnicodeEncodeError:
        return True
    return False


def replace_surrogates(value: Any) -> Any:
    """Replace each lone surrogate in a possibly nested value with U+FFFD, preserving offsets."""
    match value:
        case str():
            return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", value)
        case list():
            return [replace_surrogates(item) for item in value]
        case dict():
            return {replace_surrogates(k): replace_surrogates(v) for k, v in value.items()}
    return value


def get_strings(frame: pd.DataFrame, column: Hashable) -> list[str]:
    """Return a column's values as strings; missing values, or a missing column, give "".

    Example:
        >>> get_strings(pd.DataFrame({"text": ["Good tea", None]}), "text")
        ['Good tea', '']
    """
    if column is None or column not in frame:
        return [""] * len(frame)
    strings = [cell if type(cell) is str else _to_string(cell) for cell in frame[column].tolist()]
    return replace_surrogates(strings) if has_surrogates("".join(strings)) else strings


def _to_string(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if pd.api.types.is_list_like(value):  # for example, a list of paragraphs
        return "\n".join(map(_to_string, value.values() if isinstance(value, dict) else value))
    return "" if pd.isna(value) else str(value)


def parse_offset(value: str) -> int:
    """Parse a character offset; return `NO_OFFSET` if it is blank and `BAD_OFFSET` if invalid."""
    if not (value := value.strip()):
        return NO_OFFSET
    try:
        # Spreadsheets save 12 as 12.0, 12,0 or 1.2E+01. "1,000" is ambiguous, so it is invalid.
        number = float(re.sub(r",0{1,2}$", "", value))
    except ValueError:
        return BAD_OFFSET
    return int(number) if number.is_integer() and NO_OFFSET <= number < 1e9 else BAD_OFFSET
