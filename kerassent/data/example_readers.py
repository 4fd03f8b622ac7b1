"""Readers for the public data sets whose formats `read_examples` accepts."""

from dataclasses import asdict
from pathlib import PurePosixPath

from kerassent.data.records import Files, SplitRecords, encode_record, get_split_name
from kerassent.io.options import ReadOptions
from kerassent.io.readers import read_examples
from kerassent.schema.labels import POLARITY_NAMES


def read_aspect_rows(files: Files) -> SplitRecords:
    """Read one record for each `Example`, with its fields."""
    for name, path in files.items():
        for example in read_examples(path, ReadOptions()):
            example.label = POLARITY_NAMES.get(example.label, example.label)
            example.origin = example.origin.replace(str(path), PurePosixPath(name).name)
            yield get_split_name(name), asdict(example)


def read_rated_reviews(files: Files) -> SplitRecords:
    """Read whole reviews. Each record's `label` is its rating."""
    for name, path in files.items():
        for review in read_examples(path, ReadOptions(), required=("label",)):
            origin = review.origin.replace(str(path), name)
            yield "train", encode_record(review.text, origin, label=review.label)
