"""One aspect in its text: the classifier's input record."""

import re
from dataclasses import dataclass, field

NO_OFFSET = -1
BAD_OFFSET = -2  # an offset that is not an integer; it fails only its own row


@dataclass(slots=True)
class Example:
    """A text with an aspect (a term, a span, a category, or several) and an optional label.

    Attributes:
        start: The term's offset in code points, or `NO_OFFSET`.
        end: Its exclusive end offset, or `NO_OFFSET`.
        rewrite_of: In a robustness test set, the ID shared by a sentence and its rewrites.
        origin: The file and row, for error messages.
    """

    text: str
    aspect: str = ""
    category: str = ""
    start: int = NO_OFFSET
    end: int = NO_OFFSET
    label: str = ""
    rewrite_of: str = ""
    origin: str = field(default="", compare=False)

    @property
    def source(self) -> str:
        """The file name in `origin`."""
        return self.origin.rpartition(",")[0]

    @property
    def has_term(self) -> bool:
        """Whether the aspect is a term or a span, and not only a category."""
        return bool(self.aspect) or self.start != NO_OFFSET

    @property
    def is_bare(self) -> bool:
        """Whether there is only a text. In labelled data, such a text has no aspects."""
        return not (self.has_term or self.category or self.label)


def normalize_text(text: str) -> str:
    """Remove differences of case and whitespace."""
    return " ".join(text.casefold().split())


def make_sentence_key(text: str) -> str:
    """Return a key that ignores case, whitespace and punctuation, for finding duplicates."""
    return re.sub(r"\W+", "", text.casefold()) or text
