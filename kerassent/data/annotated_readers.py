"""Readers for the public data sets that annotate whole texts."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from kerassent.data.records import Files, SplitRecords, encode_record, get_split_name
from kerassent.errors import KerassentError
from kerassent.io.triplets import (
    SEPARATOR,
    find_phrase,
    find_word_spans,
    parse_polarity,
    parse_triplet_line,
)
from kerassent.schema.documents import Annotation, Span
from kerassent.schema.examples import make_sentence_key


def _read_lines(name: str, path: Path) -> Iterator[tuple[str, str]]:
    """Yield each line with its origin. Only a line feed ends a line."""
    for number, line in enumerate(path.read_bytes().decode().removesuffix("\n").split("\n"), 1):
        yield line, f"{name}, line {number}"


def read_triplets(files: Files) -> SplitRecords:
    """Read ASTE or DMASTE, whose spans are word indices."""
    for name, path in files.items():
        for line, origin in _read_lines(name, path):
            text, annotations = parse_triplet_line(line, origin)
            yield get_split_name(name), encode_record(text, origin, annotations)


def read_phrases(files: Files) -> SplitRecords:
    """Read lines whose spans are strings, skipping those that are malformed or do not match."""
    for name, path in files.items():
        for line, origin in _read_lines(name, path):
            with suppress(KerassentError):
                text, annotations = parse_triplet_line(line, origin)
                yield get_split_name(name), encode_record(text, origin, annotations)


def read_mabsa(files: Files) -> SplitRecords:
    """Read one language of M-ABSA. Each record's `original` is its English sentence."""
    translations = {name: path for name, path in files.items() if "/en/" not in name} or files
    originals = {}
    for name, path in translations.items():
        *directories, _, file_name = name.split("/")
        english = _read_lines(name, files["/".join([*directories, "en", file_name])])
        for (_, origin), (line, _) in zip(_read_lines(name, path), english, strict=True):
            originals[origin] = line.partition(SEPARATOR)[0]
    for split, record in read_phrases(translations):
        if record["text"]:
            yield split, record | {"original": originals[record["origin"]]}


def read_memd(files: Files) -> SplitRecords:
    """Read MEMD, whose spans are half-open ranges of word indices."""
    for name, path in files.items():
        for number, entry in enumerate(json.loads(path.read_bytes()), 1):
            words = find_word_spans(entry["raw_words"])
            annotations = []
            for quadruple in entry["quadruples"]:
                aspect, opinion = (
                    Span(words[part["from"]].start, words[part["to"] - 1].end)
                    if part["from"] >= 0
                    else None
                    for part in (quadruple["aspect"], quadruple["opinion"])
                )
                category = quadruple["category"] if "#" in str(quadruple["category"]) else ""
                polarity = parse_polarity(quadruple["sentiment"])
                opinions = (opinion,) if opinion else ()
                annotations.append(Annotation(aspect, opinions, category, polarity))
            record = encode_record(entry["raw_words"], f"{name}, entry {number}", annotations)
            yield get_split_name(name), record


def read_opener(files: Files) -> SplitRecords:
    """Read OpeNER. A discontinuous term becomes the span that covers its parts."""
    for name, path in files.items():
        for number, entry in enumerate(json.loads(path.read_bytes()), 1):
            annotations = []
            for opinion in entry["opinions"]:
                parts, opinions = (
                    sorted(Span(*map(int, offsets.split(":"))) for offsets in opinion[key][1])
                    for key in ("Target", "Polar_expression")
                )
                aspect = Span(parts[0].start, parts[-1].end) if parts else None
                polarity = parse_polarity(opinion["Polarity"])
                annotations.append(Annotation(aspect, tuple(opinions), polarity=polarity))
            record = encode_record(entry["text"], f"{name}, entry {number}", annotations)
            yield get_split_name(name), record


def read_oats(files: Files) -> SplitRecords:
    """Read OATS as whole reviews, split 80/10/10 by a hash of the text.

    A review without any annotation was not labelled, and goes to the `unlabeled` split.
    """
    for name, path in files.items():
        for number, review in enumerate(ElementTree.parse(path).iter("Review"), 1):
            text, annotations = "", list[Annotation]()
            for sentence in review.iter("sentence"):
                sentence_text = sentence.findtext("text", "")
                annotations += (
                    _parse_oats_opinion(opinion, sentence_text, len(text))
                    for opinion in sentence.iter("Opinion")
                )
                text += sentence_text + " "
            bucket = zlib.crc32(make_sentence_key(text).encode()) % 10
            split = {0: "test", 1: "validation"}.get(bucket, "train")
            if text := text.rstrip():
                record = encode_record(text, f"{name}, review {number}", annotations)
                yield split if annotations else "unlabeled", record


def _parse_oats_opinion(element: Element, sentence: str, offset: int) -> Annotation:
    def find_span(key: str) -> Span | None:
        # Many offsets are off by one and some phrases are truncated inside a word, so search
        # for the phrase and extend it to word boundaries.
        phrase = element.attrib[key]
        span = find_phrase(sentence, phrase, int(element.attrib[f"{key}_from"]))
        if phrase == "NULL" or span is None:
            return None
        start, end = span
        while start and sentence[start - 1 : start + 1].isalnum():
            start -= 1
        while end < len(sentence) and sentence[end - 1 : end + 1].isalnum():
            end += 1
        return Span(offset + start, offset + end)

    category = element.attrib["category"]
    return Annotation(
        find_span("target"),
        (opinion,) if (opinion := find_span("opinion_phrase")) else (),
        "" if category.startswith("POLARITY#") else category,
        parse_polarity(element.attrib["polarity"]),
    )
