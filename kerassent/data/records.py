"""The JSON-compatible record in which the TFDS cache stores a text."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from kerassent.schema.documents import Annotation, AnnotationScheme, Document, Span

type Record = dict[str, Any]
type SplitRecords = Iterator[tuple[str, Record]]  # each record with the name of its split
type Files = dict[str, Path]  # keyed by the path under `KERASSENT_DATA`


def get_split_name(path: str) -> str:
    """Return the split that the file name in `path` indicates."""
    name = PurePosixPath(path).name.lower()
    return "train" if "train" in name else "test" if "test" in name else "validation"


def encode_record(
    text: str, origin: str, annotations: Iterable[Annotation] = (), **metadata: str
) -> Record:
    """Return the record of a text, without duplicate annotations."""
    rows = [(a.aspect, a.opinions, a.category, a.polarity) for a in dict.fromkeys(annotations)]
    return {"text": text, "origin": origin, "annotations": rows, **metadata}


def decode_record(record: Record, scheme: AnnotationScheme, language: str) -> Document:
    """Return the `Document` that `encode_record` stored."""
    annotations = tuple(
        Annotation(aspect and Span(*aspect), tuple(map(Span._make, opinions)), category, polarity)
        for aspect, opinions, category, polarity in record["annotations"]
    )
    return Document(record["text"], annotations, scheme, language, record["origin"])
