"""The documents that the English preset's teacher and student train on."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from kerassent.data.categories import map_category
from kerassent.data.corpora import CORPUS_NAMES, load_documents
from kerassent.data.detokenization import detokenize
from kerassent.data.overlap import remove_overlapping_documents
from kerassent.data.sources import (
    DATA_SETS,
    DMASTE_SOURCE_DOMAINS,
    DMASTE_UNSEEN_DOMAINS,
    STARTER,
    SUPPLEMENT,
)
from kerassent.distillation.tagger_augmentation import (
    add_typing_noise,
    join_documents,
    substitute_phrases,
)
from kerassent.schema.documents import Document

# The sets that train the served heads. The first one's convention is the served one.
PRIMARY_SETS = (
    *(f"dmaste_{domain}" for domain in DMASTE_SOURCE_DOMAINS),
    *(SUPPLEMENT, STARTER, "semeval14_restaurants", "semeval14_laptops"),
)
# These train the shared layers, polarity and categories, and the teacher's other heads.
AUXILIARY_SETS = (
    *("mams_terms", "aste_14res", "aste_14lap", "aste_16res", "opener_en"),
    *("semeval15_restaurants", "semeval15_laptops"),
    *(name for name in CORPUS_NAMES if name.startswith(("memd_", "oats_"))),
)
# The number of texts that the teacher labels from each set, which balances the trades.
UNLABELED_COUNTS = {
    "unlabeled_amazon": 12_000,
    "unlabeled_apps": 12_000,
    "unlabeled_employers": 9_000,
    "unlabeled_pet_insurance": 4_500,
    "unlabeled_pros_cons": 10_000,
    "unlabeled_shops": 7_000,
    "amazon_reviews": 1_000,
    "memd_hotel": 2_000,
    "memd_restaurant": 3_000,
    "oats_hotels": 1_000,
    "oats_courses": 500,
}
CALIBRATION_SETS = (
    *(f"dmaste_{domain}" for domain in DMASTE_UNSEEN_DOMAINS),
    *(name for name in CORPUS_NAMES if name.startswith("memd_")),
    *("semeval14_restaurants", "semeval14_laptops"),
)
_TOKENIZED_PREFIXES = ("dmaste_", "aste_", "memd_", "oats_", "opener_", "unlabeled_amazon")
_TEACHER_AUXILIARY_SHARE = 0.35  # bounds the teacher's training time
_DETOKENIZED_SHARE = 0.85
_SUBSTITUTED_COPIES = {
    SUPPLEMENT: 6,
    STARTER: 2,
    "semeval14_restaurants": 2,
    "semeval14_laptops": 3,
}


class BundledData(NamedTuple):
    labeled: list[Document]
    teacher_labeled: Sequence[Document] = ()  # the subset that the teacher trains on
    unlabeled: Sequence[Document] = ()  # for the teacher to label


def load_held_out_documents() -> list[Document]:
    """Every English test text, and the validation texts that settings are chosen on."""
    names = [n for n, each in DATA_SETS.items() if each.has_aspects and each.language == "en"]
    validated = [name for name in names if name.startswith("dmaste_") or name in PRIMARY_SETS]
    return [
        *(document for name in names for document in load_documents(name)["test"]),
        *(document for name in validated for document in load_documents(name)["validation"]),
    ]


def load_training_documents(random: Random, names: Sequence[str]) -> dict[str, list[Document]]:
    """Each set's training documents, mostly detokenized, less every held-out text."""
    by_set = {}
    for name in names:
        is_tokenized = name.startswith(_TOKENIZED_PREFIXES)
        by_set[name] = [
            detokenize(each) if is_tokenized and random.random() < _DETOKENIZED_SHARE else each
            for each in load_documents(name)["train"]
        ]
    pooled = [document for documents in by_set.values() for document in documents]
    unseen = set(map(id, remove_overlapping_documents(pooled, load_held_out_documents())))
    return {name: [d for d in documents if id(d) in unseen] for name, documents in by_set.items()}


def build_english_data(seed: int) -> BundledData:
    """The training documents with their augmented copies."""
    random = Random(seed)
    by_set = load_training_documents(
        random, list(dict.fromkeys([*PRIMARY_SETS, *AUXILIARY_SETS, *UNLABELED_COUNTS]))
    )
    labeled = []
    for name in PRIMARY_SETS:
        documents = by_set[name]
        labeled += documents + [add_typing_noise(each, random) for each in documents]
        if not name.startswith("dmaste_"):  # which has whole reviews
            labeled += join_documents(documents, random)
    auxiliary = [mask_unmapped_categories(each) for name in AUXILIARY_SETS for each in by_set[name]]

    unlabeled = [
        Document(document.text)
        for name, count in UNLABELED_COUNTS.items()
        for document in random.sample(by_set[name], min(count, len(by_set[name])))
    ]
    for name, copies in _SUBSTITUTED_COPIES.items():
        substituted = substitute_phrases(by_set[name], copies, random)
        unlabeled += substituted[::2] + list(join_documents(substituted[1::2], random))
    unlabeled = [add_typing_noise(d, random) if random.random() < 0.1 else d for d in unlabeled]
    sample = random.sample(auxiliary, round(_TEACHER_AUXILIARY_SHARE * len(auxiliary)))
    unlabeled = list({each.text: each for each in unlabeled}.values())
    return BundledData(labeled + auxiliary, labeled + sample, unlabeled)


def mask_unmapped_categories(document: Document) -> Document:
    """Stop a document with a category outside the preset's from teaching that one is absent."""
    if all(map_category(each.category) for each in document.annotations):
        return document
    return replace(document, scheme=replace(document.scheme, categories=False))
