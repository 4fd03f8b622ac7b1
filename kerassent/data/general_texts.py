"""The packaged, model-labelled corpora as one general sample of reviews."""

from collections.abc import Iterable
from random import Random

from kerassent.data.corpora import load_documents
from kerassent.data.overlap import mask_unseen_texts
from kerassent.data.sources import STARTER, SUPPLEMENT
from kerassent.schema.documents import Document


def sample_general_documents(
    split: str, excluded_texts: Iterable[str], seed: int
) -> list[Document]:
    """Return the shuffled documents of `split`, less those that overlap `excluded_texts`."""
    documents = [each for name in (STARTER, SUPPLEMENT) for each in load_documents(name)[split]]
    is_unseen = mask_unseen_texts((each.text for each in documents), excluded_texts)
    documents = [each for each, is_kept in zip(documents, is_unseen, strict=True) if is_kept]
    Random(seed).shuffle(documents)
    return documents
