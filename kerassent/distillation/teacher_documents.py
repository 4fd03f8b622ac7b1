"""Unlabelled texts annotated by a teacher export, as documents for a student tagger."""

from collections.abc import Sequence
from dataclasses import replace

from kerassent.data.datasets import Splits
from kerassent.data.overlap import remove_overlapping_documents
from kerassent.inference.predictor import Predictor
from kerassent.preprocessing.preprocessor import MAX_CHARACTERS
from kerassent.schema.documents import Annotation, Document, Span
from kerassent.schema.predictions import Aspect


def annotate_texts(teacher: Predictor, splits: Splits, texts: Sequence[str]) -> list[Document]:
    """Annotate `texts` by the scheme of the training data. Held-out and training texts are omitted.

    Returns no documents if `teacher` does not find aspects.
    """
    if not teacher.finds_aspects:
        return []
    scheme = splits.documents["train"][0].scheme
    documents = remove_overlapping_documents(
        [
            Document(text, (), scheme)
            for text in dict.fromkeys(texts)
            if len(text) <= MAX_CHARACTERS
        ],
        [document for split in splits.documents.values() for document in split],
    )
    results = teacher.analyze([document.text for document in documents])
    return [
        replace(document, annotations=tuple(map(_to_annotation, aspects)))
        for document, aspects in zip(documents, results, strict=True)
    ]


def _to_annotation(aspect: Aspect) -> Annotation:
    span = Span(aspect.start, aspect.end) if aspect.start is not None and aspect.end else None
    opinions = tuple(Span(opinion.start, opinion.end) for opinion in aspect.opinions)
    return Annotation(span, opinions, aspect.category or "", aspect.polarity)
