"""A table for manual editing: in a workbook, it has wrapped text and drop-down lists."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from kerassent.io.serializers import write_excel
from kerassent.io.writers import write_atomically, write_table

_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 14, 90  # in characters


def write_editable_table(
    frame: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[str]]
) -> None:
    """Write `frame` as `write_table` does.

    Args:
        frame: The rows.
        path: Its suffix selects the format.
        choices: The drop-down values of each column that has them. Only `.xlsx` stores these.
    """
    if path.suffix.lower() != ".xlsx":
        write_table([frame], path)
        return
    import openpyxl
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    with write_atomically(path) as temporary_path:
        write_excel([frame], temporary_path)
        with temporary_path.open("rb") as file:
            workbook = openpyxl.load_workbook(file)
        sheet = workbook.worksheets[0]
        sheet.freeze_panes = "A2"
        for name, cells in zip(frame.columns, sheet.columns, strict=True):
            letter = cells[0].column_letter
            width = max(_MIN_COLUMN_WIDTH, *(len(str(cell.value)) + 2 for cell in cells))
            sheet.column_dimensions[letter].width = min(width, _MAX_COLUMN_WIDTH)
            for cell in cells:
                cell.alignment = Alignment(wrap_text=True, vertical="top")
            if name in choices:
                values = ",".join(choices[name]).replace('"', '""')
                drop_down = DataValidation("list", formula1=f'"{values}"')
                drop_down.add(f"{letter}2:{letter}1048576")
                sheet.add_data_validation(drop_down)
        workbook.save(temporary_path)
