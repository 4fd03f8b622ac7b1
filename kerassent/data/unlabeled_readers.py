"""Readers for the public reviews without aspects. Each record's `label` is its rating."""

import csv
import html
import io
import re
from collections.abc import Iterable, Iterator
from zipfile import ZipFile

from kerassent.data.records import Files, SplitRecords, encode_record
from kerassent.io.triplets import SEPARATOR


def _encode_reviews(name: str, reviews: Iterable[tuple[str, str]]) -> SplitRecords:
    for number, (text, rating) in enumerate(reviews, 1):
        if text := text.strip():
            yield "train", encode_record(text, f"{name}, review {number}", label=rating.strip())


def _parse_csv(content: bytes) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(content.decode(), newline=""))


def read_amazon(files: Files) -> SplitRecords:
    """Read `rating #### text` lines. Ratings are 1 to 5."""
    for name, path in files.items():
        fields = (line.partition(SEPARATOR) for line in path.read_text("utf-8").split("\n"))
        yield from _encode_reviews(name, ((text, rating) for rating, _, text in fields))


def read_apps(files: Files) -> SplitRecords:
    """Read one review a line. Ratings are 0 (negative) or 1 (positive)."""
    for name, path in files.items():
        rating = str(int("positive" in name))
        lines = path.read_text("utf-8").split("\n")
        yield from _encode_reviews(name, ((line, rating) for line in lines))


def read_shops(files: Files) -> SplitRecords:
    """Read ScandiSent's CSV files. Ratings are 0 or 1."""
    for name, path in files.items():
        with ZipFile(path) as archive:
            for member in sorted(archive.namelist()):
                if member.endswith(".csv") and not member.startswith("__MACOSX"):
                    rows = _parse_csv(archive.read(member))
                    reviews = ((row["text"], row["label"]) for row in rows)
                    yield from _encode_reviews(f"{name}/{member}", reviews)


def read_employers(files: Files) -> SplitRecords:
    """Read pros, cons and advice as separate texts. The rating, 1 to 5, is the whole review's."""
    for name, path in files.items():
        rows = list(_parse_csv(path.read_bytes()))
        for column in ("pros", "cons", "advice_to_management"):
            reviews = (
                ("" if row[column] == "NA" else row[column], row["score_overall"]) for row in rows
            )
            yield from _encode_reviews(f"{name}, column {column}", reviews)


def read_pet_insurance(files: Files) -> SplitRecords:
    """Read the `text` column. Ratings are 1 to 5."""
    for name, path in files.items():
        rows = _parse_csv(path.read_bytes())
        yield from _encode_reviews(name, ((row["text"], row["rating"]) for row in rows))


def read_pros_cons(files: Files) -> SplitRecords:
    """Read the tagged fragments. Ratings are 0 (cons) or 1 (pros)."""
    for name, path in files.items():
        with ZipFile(path) as archive:
            for rating, tag in enumerate(("Cons", "Pros")):
                member = f"pros_cons/Integrated{tag}.txt"
                texts = re.findall(f"<{tag}>(.*?)</{tag}>", archive.read(member).decode())
                reviews = ((html.unescape(text), str(rating)) for text in texts)
                yield from _encode_reviews(f"{name}/{member}", reviews)
