"""The documents that the multilingual preset trains on."""

from dataclasses import replace
from random import Random

from kerassent.data.corpora import load_documents, load_translations
from kerassent.data.detokenization import detokenize
from kerassent.data.overlap import remove_overlapping_documents
from kerassent.data.sources import MABSA_LANGUAGES, RESTAURANT_LANGUAGES, STARTER, SUPPLEMENT
from kerassent.distillation.tagger_augmentation import add_typing_noise, join_documents
from kerassent.experiments import bundled_data
from kerassent.schema.documents import Document

NATIVE_SETS = (*(f"restaurants_{language}" for language in RESTAURANT_LANGUAGES), "czech_opinions")
TRANSLATED_SETS = tuple(f"mabsa_{language}" for language in MABSA_LANGUAGES)
ENGLISH_SETS = (
    *(SUPPLEMENT, STARTER, "semeval14_restaurants", "semeval14_laptops"),
    *(name for name in bundled_data.AUXILIARY_SETS if name.startswith(("memd_", "aste_"))),
    *(name for name in bundled_data.PRIMARY_SETS if name.startswith("dmaste_")),
)
LANGUAGES = tuple(sorted({*MABSA_LANGUAGES, *RESTAURANT_LANGUAGES}))
# Sets with short opinion spans share the served heads with those that annotate terms alone.
_SERVED_CONVENTION = "reviews"


def build_multilingual_data(seed: int) -> bundled_data.BundledData:
    """The training documents with their augmented copies.

    Only English and Czech have opinion spans. They transfer through the shared vectors.
    """
    random = Random(seed)
    english = bundled_data.load_training_documents(random, ENGLISH_SETS)
    held_out = bundled_data.load_held_out_documents() + [
        document
        for name in NATIVE_SETS
        for split in ("validation", "test")
        for document in load_documents(name)[split]
    ]
    native = [detokenize(each) for name in NATIVE_SETS for each in load_documents(name)["train"]]
    native = remove_overlapping_documents(native, held_out)
    translated = [
        document
        for language in MABSA_LANGUAGES
        for document in load_translations(language, held_out)["train"]
    ]
    labeled = [
        document if name.startswith("dmaste_") else _use_served_convention(document)
        for name in ENGLISH_SETS
        for document in english[name]
    ]
    native = list(map(_use_served_convention, native))
    labeled += native + [add_typing_noise(document, random) for document in native]
    random.shuffle(translated)
    joined_count = len(translated) // 3
    labeled += translated[joined_count:]
    labeled += join_documents(sorted(translated[:joined_count], key=lambda d: d.language), random)
    return bundled_data.BundledData(list(map(bundled_data.mask_unmapped_categories, labeled)))


def _use_served_convention(document: Document) -> Document:
    if not document.scheme.convention:
        return document
    return replace(document, scheme=replace(document.scheme, convention=_SERVED_CONVENTION))
