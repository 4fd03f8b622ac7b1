"""The sheet of corrections: writing it, and reading it back."""

import openpyxl
import pandas as pd

from kerassent.io.editable_table import write_editable_table
from kerassent.io.readers import read_documents, read_examples
from kerassent.schema.documents import Span

TEXT = "=1+1 is the price, and the tea is good."
FRAME = pd.DataFrame(
    {"text": TEXT, "aspect": ["price", "tea"], "label": ["Not an aspect", "positive"]}
)


def test_workbook_has_drop_downs_and_no_formulas(tmp_path):
    write_editable_table(FRAME, tmp_path / "sheet.xlsx", {"label": ["positive", "not an aspect"]})
    sheet = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type) == (TEXT, "s")
    (drop_down,) = sheet.data_validations.dataValidation
    assert drop_down.formula1 == '"positive,not an aspect"'
    assert "C2" in drop_down and "C1" not in drop_down and "B2" not in drop_down


def test_rejected_term_is_neither_an_annotation_nor_a_label(tmp_path):
    write_editable_table(FRAME, tmp_path / "sheet.xlsx", {})
    (document,) = read_documents(tmp_path / "sheet.xlsx")
    assert [each.aspect for each in document.annotations] == [Span(27, 30)]
    assert [each.aspect for each in document.rejected] == [Span(12, 17)]
    assert [row.label for row in read_examples(tmp_path / "sheet.xlsx")] == ["", "positive"]
