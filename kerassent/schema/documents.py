"""A whole text with its annotations, and the conventions that its source follows."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Span(NamedTuple):
    """Code-point offsets into a text; `end` is exclusive."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Annotation:
    """One judgement in a text. Every field is optional.

    Attributes:
        aspect: The term's span. `None` for an implicit aspect.
        opinions: The spans of the opinion phrases about the aspect.
        category: The source's category name.
        polarity: The label. Empty for a term without a usable label, such as `conflict`.
    """

    aspect: Span | None = None
    opinions: tuple[Span, ...] = ()
    category: str = ""
    polarity: str = ""


@dataclass(frozen=True, slots=True)
class AnnotationScheme:
    """What a source annotates. A document trains and tests only what its scheme covers.

    Attributes:
        terms: `"all"` if every mention of a term is annotated, `"opinionated"` if only terms
            with an opinion are, and `None` if terms are not annotated.
        convention: The name of the guideline for terms with an opinion and for opinion spans.
            Sources with the same name share tagger heads. Empty if opinions are not annotated.
        categories: Whether categories are annotated.
        is_exhaustive: Whether text outside the annotations is known to hold no aspect.
    """

    terms: Literal["all", "opinionated"] | None = None
    convention: str = ""
    categories: bool = False
    is_exhaustive: bool = True


@dataclass(frozen=True, slots=True)
class Document:
    """A text and its annotations. The default scheme describes unlabelled text.

    Attributes:
        language: An ISO 639-1 code, or empty if unknown.
        origin: The file and row, for error messages.
        rejected: The terms and categories that are labelled as not being aspects.
    """

    text: str
    annotations: tuple[Annotation, ...] = ()
    scheme: AnnotationScheme = AnnotationScheme()
    language: str = ""
    origin: str = field(default="", compare=False)
    rejected: tuple[Annotation, ...] = ()
