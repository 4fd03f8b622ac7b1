"""Named data sets as `Document`s."""

import logging
from collections.abc import Iterable

from kerassent.data.overlap import (
    mask_unseen_texts,
    remove_overlapping_documents,
    split_by_text,
    split_documents,
)
from kerassent.data.records import Record, decode_record
from kerassent.data.sources import DATA_SETS, MABSA_LANGUAGES, STARTER, SUPPLEMENT, DataSet
from kerassent.data.starter_corpus import read_starter
from kerassent.data.supplement_corpus import read_supplement
from kerassent.errors import make_choice_error
from kerassent.io.conversion import group_examples
from kerassent.schema.documents import AnnotationScheme, Document
from kerassent.schema.examples import Example

SPLIT_NAMES = ("train", "validation", "test")
CORPUS_NAMES = tuple(name for name in DATA_SETS if name != "gum")

logger = logging.getLogger(__name__)


def load_documents(name: str) -> dict[str, list[Document]]:
    """Load a named data set.

    Published splits are unchanged, so different sets share texts. Before pooling them, apply
    `remove_overlapping_documents`. A labelled set with training data and no validation split has
    a tenth of its training texts held out.

    Args:
        name: One of `CORPUS_NAMES`.

    Returns:
        The documents of `train`, `validation` and `test`; a split that the set lacks is empty.
        Unlabelled sets are all `train`. OATS sets also have `unlabeled`.

    Example:
        >>> splits = load_documents("supplement")
        >>> splits["train"][0].scheme.convention
        'dmaste'
    """
    if name not in CORPUS_NAMES:
        raise make_choice_error("data set", name, CORPUS_NAMES)
    data_set = DATA_SETS[name]
    splits: dict[str, list[Document]] = {split: [] for split in SPLIT_NAMES}
    if name == SUPPLEMENT:
        splits["train"], splits["validation"] = split_documents(read_supplement())
    elif is_stored_as_examples(name):
        stored = load_stored_examples(name)
        for split, examples in stored.items():
            clear_conflict_labels(examples, f"{name}, {split} split")
        if "train" in stored and "validation" not in stored:
            stored["train"], stored["validation"] = split_by_text(stored["train"])
        for split, examples in stored.items():
            splits[split] = group_examples(examples, data_set.scheme, data_set.language)
    else:
        for split, records in _load_records(name).items():
            splits[split] = _decode_records(records, data_set, split)
    return splits


def load_ratings(name: str) -> list[str]:
    """Return the rating of each document in `load_documents(name)["train"]`.

    Args:
        name: `amazon_reviews` or an `unlabeled_` set.

    Returns:
        `"1"` to `"5"` for `unlabeled_amazon`, `unlabeled_employers` and `unlabeled_pet_insurance`;
        `"0"` (negative) or `"1"` (positive) for the others.

    Example:
        >>> ratings = load_ratings("unlabeled_apps")  # doctest: +SKIP
    """
    rated_names = [key for key in CORPUS_NAMES if not DATA_SETS[key].has_aspects]
    if name not in rated_names:
        raise make_choice_error("data set of rated reviews", name, rated_names)
    return [record["label"] for record in _load_records(name)["train"]]


def load_translations(language: str, held_out: Iterable[Document]) -> dict[str, list[Document]]:
    """Load `mabsa_<language>` without the translations of held-out English text.

    Each line of M-ABSA translates the same line of its English file, so a document is removed if
    that English sentence, or its own text, overlaps `held_out` as in
    `remove_overlapping_documents`. This cannot detect an English sentence that was reworded, one of
    under 20 letters that is only part of a held-out text, or a translation from another source.

    Args:
        language: One of `MABSA_LANGUAGES`.
        held_out: The validation and test documents, in English or in `language`.

    Returns:
        The splits, as from `load_documents`.

    Example:
        >>> held_out = load_documents("semeval15_restaurants")["test"]  # doctest: +SKIP
        >>> german = load_translations("de", held_out)["train"]  # doctest: +SKIP
    """
    if (name := f"mabsa_{language}") not in DATA_SETS:
        raise make_choice_error("language", language, MABSA_LANGUAGES)
    held_out = list(held_out)
    translations = find_translations(name, (document.text for document in held_out))
    return {
        split: remove_overlapping_documents(
            [document for document in documents if document.text not in translations], held_out
        )
        for split, documents in load_documents(name).items()
    }


def find_translations(name: str, texts: Iterable[str]) -> set[str]:
    """Return the texts of data set `name` whose English original overlaps one of `texts`."""
    if DATA_SETS[name].format != "mabsa":
        return set()
    records = [record for records in _load_records(name).values() for record in records]
    mask = mask_unseen_texts((record["original"] for record in records), texts)
    return {row["text"] for row, is_unseen in zip(records, mask, strict=True) if not is_unseen}


def is_stored_as_examples(name: str) -> bool:
    """Return whether the files of data set `name` have one row for each aspect."""
    return DATA_SETS[name].format in ("examples", STARTER)


def load_stored_examples(name: str) -> dict[str, list[Example]]:
    """Return the published splits of a set that `is_stored_as_examples`, in file order."""
    if name == STARTER:
        return {"train": read_starter()}
    return {
        split: [Example(**record) for record in records]
        for split, records in _load_records(name).items()
    }


def clear_conflict_labels(examples: list[Example], source: str) -> None:
    """Clear SemEval's `conflict` label in place, as the literature does, and log the count."""
    conflicts = [example for example in examples if example.label == "conflict"]
    for example in conflicts:
        example.label = ""
    if conflicts:
        logger.info("Left out %d rows labelled 'conflict' from %s.", len(conflicts), source)


def _load_records(name: str) -> dict[str, list[Record]]:
    from kerassent.data.builders import load_records  # TFDS is slow to import.

    return load_records(name)


def _decode_records(records: list[Record], data_set: DataSet, split: str) -> list[Document]:
    scheme = AnnotationScheme() if split == "unlabeled" else data_set.scheme
    return [decode_record(record, scheme, data_set.language) for record in records]
