"""Training, validation and test splits from data set names, files and DataFrames."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kerassent.data import corpora
from kerassent.data.overlap import (
    mask_unseen_texts,
    remove_overlapping_examples,
    remove_shared_texts,
    split_by_text,
)
from kerassent.data.sources import BENCHMARK_SETS, DATA_SETS, STARTER
from kerassent.errors import KerassentError
from kerassent.io.conversion import flatten_documents, group_examples, infer_documents
from kerassent.io.options import ReadOptions
from kerassent.io.readers import Source, read_labeled_data
from kerassent.schema.documents import Document
from kerassent.schema.examples import Example, make_sentence_key
from kerassent.schema.labels import merge_label_aliases

# A string is a data set name, a path, or several of those separated by commas.
type Data = Source | Sequence[Source]

NAMED = tuple(name for name, data_set in DATA_SETS.items() if data_set.has_aspects)
_MIN_SPLIT_TEXTS = 10


@dataclass(frozen=True)
class Splits:
    """The labelled examples of each split.

    Attributes:
        name: The data and its credit, from `describe_data`.
        unrated: Each split's examples without a label, which aspect extraction needs: texts
            without aspects, and terms with conflicting polarities.
        source_documents: For each split, the documents that its examples may come from.
    """

    train: list[Example]
    validation: list[Example]
    test: list[Example]
    name: str = ""
    unrated: dict[str, list[Example]] = field(default_factory=dict)
    source_documents: dict[str, list[Document]] = field(default_factory=dict, repr=False)

    @property
    def held_out(self) -> dict[str, list[Example]]:
        """The labelled validation examples, and the test examples if there are any."""
        return {"validation": self.validation} | ({"test": self.test} if self.test else {})

    @property
    def all_held_out(self) -> list[Example]:
        """Every validation and test example, labelled or not."""
        return self.get_examples("validation") + self.get_examples("test")

    @property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.train + self.validation})

    @cached_property
    def documents(self) -> dict[str, list[Document]]:
        """The texts of each split, with all the annotations and the scheme of their source."""
        return {
            split: _Split(
                self.get_examples(split), self.source_documents.get(split, [])
            ).select_documents()
            for split in corpora.SPLIT_NAMES
        }

    def get_examples(self, split: str) -> list[Example]:
        """Return the labelled and unrated examples of `split`."""
        return getattr(self, split) + self.unrated.get(split, [])


class _Split(NamedTuple):
    """Splitting and filtering act on `examples`. `documents` may include removed texts."""

    examples: list[Example]
    documents: list[Document]

    def select_documents(self) -> list[Document]:
        """Return the documents of `examples`, inferring one for each text that has none."""
        keys = [make_sentence_key(example.text) for example in self.examples]
        document_keys = [make_sentence_key(document.text) for document in self.documents]
        shared_keys = set(keys) & set(document_keys)
        return [
            *compress(self.documents, (key in shared_keys for key in document_keys)),
            *infer_documents(list(compress(self.examples, (k not in shared_keys for k in keys)))),
        ]


def describe_data(data: Data) -> str:
    """Return the name and credit of each source. A file is named without its directory."""

    def describe_source(source: Source) -> str:
        if name := _get_name(source):
            return f"{name} ({DATA_SETS[name].credit})"
        return "DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name

    return ", ".join(map(describe_source, list_sources(data)))


def list_sources(data: Data) -> list[Source]:
    """Return each name, path and DataFrame in `data`. An existing file's name may have commas."""
    if isinstance(data, str) and not Path(data).is_file():
        return [name.strip() for name in data.split(",")]
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return [data]
    if not isinstance(data, list | tuple) or not data:
        raise KerassentError(
            f"Expected a data set name, a path, a DataFrame or a list of them; got {data!r:.80}."
        )
    return [source for item in data for source in list_sources(item)]


def is_named_data(data: Data) -> bool:
    """Return whether every source in `data` is a named data set."""
    return all(map(_get_name, list_sources(data)))


def load_splits(
    data: Data,
    *,
    validation: Data | None = None,
    test: Data | None = None,
    read_options: ReadOptions | None = None,
    hold_out: bool = True,
) -> Splits:
    """Load training, validation and test data.

    Args:
        data: Data set names, paths or DataFrames. Several sources are pooled.
        validation: Replaces the validation split of `data`. If there is neither, a tenth of the
            training texts is held out.
        test: Replaces the test split of `data`.
        read_options: How to read files and DataFrames.
        hold_out: If False, no validation split is created, and any number of labels is valid.

    Returns:
        The splits. The texts of `validation` and `test` are removed from the training data. A
        single named set's own splits are as published, so that scores compare with the papers'.

    Example:
        >>> load_splits("starter").labels
        ['negative', 'neutral', 'positive']
    """
    sources = list_sources(data)
    names = [name for source in sources if (name := _get_name(source))]
    own = _load_sources(sources, read_options, hold_out=hold_out)
    if "train" not in own:
        raise KerassentError(
            f"{describe_data(data)} has no training split. Pass it as `test`, or evaluate on it."
        )
    train, dev, tested = (own.get(split, _Split([], [])) for split in corpora.SPLIT_NAMES)

    def remove_texts(split: _Split, held_out: _Split) -> _Split:
        examples = remove_shared_texts(held_out.examples, split.examples)
        return split._replace(examples=_remove_derived_texts(examples, held_out.examples, names))

    if validation is not None:
        dev = _load_validation(validation, read_options)
    if test is not None:
        tested = _load_test(test, read_options)
        if len(sources) > 1 or list(map(_get_name, list_sources(test))) != names:
            train, dev = remove_texts(train, tested), remove_texts(dev, tested)
    if validation is not None:
        train = remove_texts(train, dev)
    if hold_out and not dev.examples:
        train, dev = _split_validation(train)
    parts = _merge_aliases({"train": train, "validation": dev, "test": tested})
    splits = Splits(
        **{split: [row for row in part.examples if row.label] for split, part in parts.items()},
        name=describe_data(data),
        unrated={
            split: [row for row in part.examples if not row.label] for split, part in parts.items()
        },
        source_documents={split: part.documents for split, part in parts.items()},
    )
    if hold_out and (not splits.train or len(splits.labels) < 2):
        raise KerassentError(
            f"{splits.name}: training needs at least two labels and two different texts, apart "
            f"from the test data. The labels found are {splits.labels}."
        )
    return splits


def load_test(data: Data, read_options: ReadOptions | None = None) -> list[Example]:
    """Load test examples.

    Args:
        data: Data set names, paths or DataFrames.
        read_options: How to read files and DataFrames.

    Returns:
        Every row of a file or DataFrame, and the test split of a named set, or its validation
        split if it has none. Unrated examples have an empty label.

    Example:
        >>> examples = load_test("starter")
    """
    return _load_test(data, read_options).examples


def load_test_documents(data: Data, read_options: ReadOptions | None = None) -> list[Document]:
    """Load the texts of `load_test(data, read_options)` as documents."""
    return _load_test(data, read_options).select_documents()


def _get_name(source: Source) -> str:
    """Return `source` if it is the name of a data set with aspects, and otherwise `""`."""
    return source if isinstance(source, str) and source in NAMED else ""


def _load_test(data: Data, read_options: ReadOptions | None) -> _Split:
    tested = _Split([], [])
    for source in list_sources(data):
        splits = _load_source(source, read_options)
        if _get_name(source):
            split = splits.get("test") or _add_validation_split(splits)["validation"]
        else:
            split = splits["train"]
        tested.examples.extend(split.examples)
        tested.documents.extend(split.select_documents())
    return tested


def _load_validation(data: Data, read_options: ReadOptions | None) -> _Split:
    sources = list_sources(data)
    if len(sources) == 1 and not _get_name(sources[0]):
        return _load_test(data, read_options)
    splits = _load_sources(sources, read_options)
    if splits.keys() == {"test"}:
        raise KerassentError(
            f"{describe_data(data)} is a test set only, and cannot be used as `validation`."
        )
    return _add_validation_split(splits)["validation"]


def _split_validation(train: _Split) -> tuple[_Split, _Split]:
    train_examples, validation_examples = split_by_text(train.examples)
    return _Split(train_examples, train.documents), _Split(validation_examples, train.documents)


def _add_validation_split(splits: dict[str, _Split]) -> dict[str, _Split]:
    if "validation" in splits or "train" not in splits:
        return splits
    train, validation = _split_validation(splits["train"])
    return splits | {"train": train, "validation": validation}


def _load_sources(
    sources: list[Source], read_options: ReadOptions | None, *, hold_out: bool = True
) -> dict[str, _Split]:
    """Load one source, or pool several.

    Public sets share sentences, so a pool that includes one excludes every benchmark's test split.
    """
    if len(sources) == 1:
        return _load_source(sources[0], read_options)
    parts = [_load_source(source, read_options) for source in sources]
    for index, part in enumerate(parts):
        # A tenth of a few corrections would be all of them, or too many.
        if hold_out and len(part.get("train", _Split([], [])).documents) >= _MIN_SPLIT_TEXTS:
            parts[index] = _add_validation_split(part)
    train, validation, test = (
        _concatenate_splits([part[split] for part in parts if split in part])
        for split in corpora.SPLIT_NAMES
    )
    names = [name for source in sources if (name := _get_name(source))]
    held_out = list(test.examples)
    if any(DATA_SETS[name].path_pattern for name in names):
        held_out += (
            row for name in BENCHMARK_SETS for row in corpora.load_stored_examples(name)["test"]
        )
    for split in (validation, train):
        examples = remove_overlapping_examples(split.examples, held_out)
        split.examples[:] = _remove_derived_texts(examples, held_out, names)
        held_out += split.examples
    return {"train": train, "validation": validation, "test": test}


def _concatenate_splits(splits: list[_Split]) -> _Split:
    examples = {
        (make_sentence_key(row.text), row.aspect, row.category, row.start): row
        for split in splits
        for row in split.examples
    }
    documents = dict.fromkeys(document for split in splits for document in split.select_documents())
    return _Split(list(examples.values()), list(documents))


def _remove_derived_texts(
    examples: list[Example], held_out: list[Example], names: Iterable[str]
) -> list[Example]:
    """Remove the excerpts, retokenizations and translations of `held_out` in the sets `names`.

    `starter` and the benchmark sets have none, since they consist of original sentences.
    """
    if not (derived_names := set(names) - {STARTER, *BENCHMARK_SETS}):
        return examples
    held_out_texts = {example.text for example in held_out}
    texts = list({example.text for example in examples})
    seen = set(texts) - set(compress(texts, mask_unseen_texts(texts, held_out_texts)))
    for name in derived_names:
        seen |= corpora.find_translations(name, held_out_texts)
    seen_keys = set(map(make_sentence_key, seen))
    return [example for example in examples if make_sentence_key(example.text) not in seen_keys]


def _merge_aliases(splits: dict[str, _Split]) -> dict[str, _Split]:
    """Give each class one label when the training and validation sources spell it differently."""
    labels = {row.label for row in splits["train"].examples + splits["validation"].examples}
    names = merge_label_aliases(labels - {""})
    if all(label == name for label, name in names.items()):
        return splits

    def rename_polarities(document: Document) -> Document:
        annotations = (
            replace(annotation, polarity=names.get(annotation.polarity, annotation.polarity))
            for annotation in document.annotations
        )
        return replace(document, annotations=tuple(annotations))

    return {
        name: _Split(
            [replace(row, label=names.get(row.label, row.label)) for row in split.examples],
            list(map(rename_polarities, split.documents)),
        )
        for name, split in splits.items()
    }


def _load_source(source: Source, read_options: ReadOptions | None) -> dict[str, _Split]:
    """Return the splits that `source` has. A file or a DataFrame is all `train`."""
    if name := _get_name(source):
        return _load_named_set(name)
    if isinstance(source, str) and not Path(source).is_file():
        cause = "has no aspects" if source in DATA_SETS else "is neither a file nor a data set"
        raise KerassentError(f"{source!r} {cause}. Data sets with aspects: {', '.join(NAMED)}.")
    data = read_labeled_data(source, read_options)
    if not isinstance(source, pd.DataFrame) and ".xml" in Path(source).name.lower():
        corpora.clear_conflict_labels(data.rows, str(source))
    return {"train": _Split(data.to_examples(), data.to_documents())}


def _load_named_set(name: str) -> dict[str, _Split]:
    data_set = DATA_SETS[name]
    if corpora.is_stored_as_examples(name):
        splits = corpora.load_stored_examples(name)
        for split, examples in splits.items():
            corpora.clear_conflict_labels(examples, f"{name}, {split} split")
        return {
            split: _Split(examples, group_examples(examples, data_set.scheme, data_set.language))
            for split, examples in splits.items()
        }
    return {
        split: _Split(flatten_documents(documents), documents)
        for split, documents in corpora.load_documents(name).items()
        if documents and split in corpora.SPLIT_NAMES
    }
