"""Clause and sentence boundaries from the GUM corpus's CoNLL-U files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kerassent.data.records import Files, SplitRecords


class Sentence(NamedTuple):
    text: str
    clause_starts: list[int]  # offsets of the clauses after the first


def read_sentences(path: Path) -> Iterator[Sentence]:
    for block in path.read_text("utf-8").strip().split("\n\n"):
        text = re.findall(r"^# text = (.*)$", block, re.MULTILINE)[0]
        tokens = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        starts, cursor = [], 0
        for number, form, *_, misc in tokens:
            # Skip multiword ranges ("1-2") and empty nodes ("1.1").
            if number.isdigit() and (start := text.find(form, cursor)) >= 0:
                if start and "Discourse=" in misc:
                    starts.append(start)
                cursor = start + len(form)
        yield Sentence(text, starts)


def read_splits(path: Path) -> dict[str, list[str]]:
    """Return the document names of each split in `splits.md`."""
    sections = re.split(r"^## ", path.read_text("utf-8"), flags=re.MULTILINE)[1:]
    return {section.split()[0]: re.findall(r"GUM_\w+", section) for section in sections}


def read_gum(files: Files) -> SplitRecords:
    """Read one record for each sentence, with the fields of `Sentence`."""
    names = read_splits(files["gum/splits.md"])
    for split, section in {"train": "train", "validation": "dev", "test": "test"}.items():
        for name in names[section]:
            if path := files.get(f"gum/{name}.conllu"):
                yield from ((split, sentence._asdict()) for sentence in read_sentences(path))
