"""Escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re

_FORMULA = re.compile(r"\s*(=|[-+@](?![\d.,\s]*([eE][-+]?\d+)?$))")  # signed numbers are safe


def is_formula(cell: str) -> bool:
    """Return whether a spreadsheet would evaluate `cell`."""
    return _FORMULA.match(cell) is not None


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `cell`."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
