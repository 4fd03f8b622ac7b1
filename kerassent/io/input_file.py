"""Access to the bytes and the text of an input file, which may be compressed."""

import gzip
import io
import zipfile
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, TextIO, cast

import chardet

from kerassent.errors import KerassentError

_BLOCK_BYTES = 2**14
_SAMPLE_BLOCKS = 30


class InputFile:
    """A plain, `.gz` or `.zip` file.

    Attributes:
        suffix: The lower-case suffix of the uncompressed content.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        if not path.is_file():
            raise KerassentError(f"{path}: {'not a regular' if path.exists() else 'no such'} file.")
        self.path, self._encoding = path, encoding
        self._container = self.suffix = path.suffix.lower()
        if self._container == ".gz":
            self.suffix = Path(path.stem).suffix.lower()
        elif self._container == ".zip":
            self._members = self._list_members()
            self.suffix = Path(self._members[0]).suffix.lower()

    def __str__(self) -> str:
        return str(self.path)

    def open_binary(self) -> IO[bytes]:
        """Open the uncompressed content."""
        if self._container == ".gz":
            return cast(IO[bytes], gzip.open(self.path))
        if self._container != ".zip":
            return self.path.open("rb")
        with zipfile.ZipFile(self.path) as archive:
            if len(self._members) == 1:
                return archive.open(self._members[0])
            return io.BytesIO(b"\n".join(archive.read(name).rstrip() for name in self._members))

    @cached_property
    def encoding(self) -> str:
        """The encoding that was given, or else the detected one."""
        if self._encoding:
            return self._encoding
        with self.open_binary() as file:
            blocks = iter(lambda: b"".join(file.readlines(_BLOCK_BYTES)), b"")
            # ASCII blocks carry no evidence, and the first other byte may be anywhere.
            sample = next(blocks, b"")
            sample += b"".join(
                islice((each for each in blocks if not each.isascii()), _SAMPLE_BLOCKS)
            )
        return chardet.detect(sample, max_bytes=len(sample) + 1)["encoding"] or "utf-8"

    def open_text(self, newline: str | None = None) -> TextIO:
        """Open the content as text. Undecodable bytes become lone surrogates."""
        file = io.TextIOWrapper(self.open_binary(), self.encoding, "surrogateescape", newline)
        if file.read(1) != "\N{BYTE ORDER MARK}":
            file.seek(0)
        return file

    def describe_decoding_error(self) -> str:
        """Return the error message for a row with undecodable bytes."""
        return f"contains bytes that are not valid {self.encoding}. Set `encoding`."

    def _list_members(self) -> list[str]:
        """List the data files of an archive: one file, or doccano's JSON Lines file per user."""
        with zipfile.ZipFile(self.path) as archive:
            members = [
                member
                for member in archive.infolist()
                if not member.is_dir() and not Path(member.filename).name.startswith(".")
            ]
        names = [member.filename for member in members]
        if any(member.flag_bits & 1 for member in members):
            raise KerassentError(f"{self}: the archive is encrypted. Extract it first.")
        if len(names) != 1 and {Path(name).suffix for name in names} != {".jsonl"}:
            raise KerassentError(
                f"{self}: expected one file in the archive; found {len(names)}. Extract one."
            )
        return names
