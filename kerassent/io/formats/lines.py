"""Plain text with one record per line."""

from collections.abc import Iterator

from kerassent.errors import KerassentError
from kerassent.io.cells import has_surrogates, replace_surrogates
from kerassent.io.header import is_code_fence
from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import Reader, Record, RowUnit, make_chunks


def iter_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the number and the content of each non-blank line, except for code fences."""
    with file.open_text() as lines:
        for number, line in enumerate(lines, 1):
            if not line.isspace() and not (line[0] == "`" and is_code_fence(line)):
                yield number, line.removesuffix("\n")


def iter_valid_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    """Yield the lines of `iter_lines`, and raise on one with undecodable bytes."""
    for number, line in iter_lines(file):
        if has_surrogates(line):
            raise KerassentError(f"{file}, line {number}: {file.describe_decoding_error()}")
        yield number, line


def open_lines(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read each line as one text."""

    def iter_records() -> Iterator[Record]:
        for number, line in iter_lines(file):
            if has_surrogates(line):
                yield number, [replace_surrogates(line)], file.describe_decoding_error()
            else:
                yield number, [line], None

    return Reader(
        options, lambda: make_chunks(iter_records(), ["text"], "line"), ["one text per line"]
    )
