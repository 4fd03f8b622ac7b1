"""The line formats of research code: `$T$` for a target, and `$LABEL$` before a rating."""

from collections.abc import Iterator
from itertools import batched

from kerassent.errors import KerassentError
from kerassent.io.formats.annotated import AnnotatedText, make_annotated_reader
from kerassent.io.formats.lines import iter_valid_lines
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, RowUnit

TARGET_MARKER = "$T$"
RATING_MARKER = "$LABEL$"


def open_marked_lines(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read groups of three lines: text, target and label. The first `$T$` gives the span."""

    def iter_texts() -> Iterator[AnnotatedText]:
        for (number, text), *others in batched(iter_valid_lines(file), 3, strict=False):
            values = [line.strip() for _, line in others]
            if TARGET_MARKER not in text or len(values) < 2 or TARGET_MARKER in "".join(values):
                raise KerassentError(
                    f"{file}, line {number}: expected three lines: a text with {TARGET_MARKER}, "
                    "the target, and the label."
                )
            (target, label), start = values, text.index(TARGET_MARKER)
            cells = {"aspect": target, "start": start, "end": start + len(target), "label": label}
            yield AnnotatedText(number, text.replace(TARGET_MARKER, target), [cells])

    columns = ("aspect", "start", "end", "label")
    return make_annotated_reader(iter_texts, options, unit, "$T$ lines", "line", columns)


def open_rated_lines(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read lines that hold a review, `$LABEL$` and a rating."""

    def iter_texts() -> Iterator[AnnotatedText]:
        for number, line in iter_valid_lines(file):
            text, marker, rating = line.rpartition(RATING_MARKER)
            error = None if marker else f"expected text{RATING_MARKER}rating."
            yield AnnotatedText(
                number, text if marker else line, [{"label": rating.strip()}], error
            )

    return make_annotated_reader(iter_texts, options, unit, "$LABEL$ lines", "line", ["label"])
