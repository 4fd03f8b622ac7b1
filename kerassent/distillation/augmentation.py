"""Data augmentation for distillation."""

import random
import re
from collections import defaultdict
from dataclasses import replace

from kerassent.schema.examples import NO_OFFSET, Example

_WORD_CHANGE_PROBABILITY = 0.15
_COPULA = re.compile(r"\b(is|was|are|were)\b( not\b)?", re.IGNORECASE)
_CONNECTIVES = (", but ", " but ", ", and ", ", ", ". ")
_MAX_DISTRACTOR_WORDS = 12
_MAX_SAMPLING_ATTEMPTS = 20


class Augmenter:
    """Generates modified copies of examples. Every example with a term must have its offsets.

    Args:
        labeled_examples: The source of replacement words and distractor clauses.
    """

    def __init__(self, labeled_examples: list[Example]) -> None:
        self.random = random.Random(0)  # a fixed seed keeps the teacher's cached labels valid
        self.next_words: dict[str, list[str]] = defaultdict(list)
        examples_by_text: dict[str, list[Example]] = defaultdict(list)
        for example in labeled_examples:
            examples_by_text[example.text].append(example)
        for words in map(str.split, examples_by_text):
            for previous_word, word in zip(["", *words], words, strict=False):
                self.next_words[previous_word.casefold()].append(word)
        self.distractors = [
            rows
            for text, rows in examples_by_text.items()
            if len(text.split()) <= _MAX_DISTRACTOR_WORDS and len({row.label for row in rows}) == 1
        ]

    def perturb_context(self, example: Example) -> Example:
        """Delete, replace or negate words outside the term. The label may no longer apply."""
        should_negate = self.random.random() < 0.25

        def perturb_text(context: str) -> str:
            if should_negate and _COPULA.search(context) and self.random.random() < 0.7:
                return _COPULA.sub(lambda match: match[1] + " not" * (not match[2]), context, 1)
            words = context.split(" ")
            for index, previous_word in enumerate(["", *words[:-1]]):
                if words[index] and self.random.random() < _WORD_CHANGE_PROBABILITY:
                    # Sample the replacement from the training data's bigram distribution.
                    candidates = self.next_words.get(previous_word.casefold()) or [""]
                    words[index] = self.random.choice(["", self.random.choice(candidates)])
            return " ".join(words)

        if example.start == NO_OFFSET:
            return replace(example, text=perturb_text(example.text))
        left, right = example.text[: example.start], example.text[example.end :]
        return _replace_context(example, perturb_text(left), perturb_text(right))

    def add_distractor(self, example: Example, label: str) -> Example | None:
        """Add a clause about another aspect, with a polarity other than `label` or neutral.

        `label` still applies to the result. Returns None if no suitable clause is sampled.
        """
        for _ in range(_MAX_SAMPLING_ATTEMPTS if self.distractors else 0):
            rows = self.random.choice(self.distractors)
            is_related = any(_has_same_aspect(row, example) for row in rows)
            if rows[0].label not in (label, "neutral") and not is_related:
                break
        else:
            return None
        clause, connective = rows[0].text.strip(), self.random.choice(_CONNECTIVES)
        start, end = max(example.start, 0), example.end if example.end > 0 else 1
        left, right = example.text[:start], example.text[end:]
        if self.random.random() < 0.3:
            left = clause.rstrip(".!") + connective + left
        else:
            right = right.rstrip(".! ") + connective + clause[0].lower() + clause[1:]
        if example.start == NO_OFFSET:
            return replace(example, text=left + example.text[:1] + right)
        return _replace_context(example, left, right)


def _has_same_aspect(distractor: Example, example: Example) -> bool:
    entity = distractor.category.split("#")[0]
    if distractor.category and entity == example.category.split("#")[0]:
        return True
    return bool(distractor.aspect) and distractor.aspect.casefold() in example.text.casefold()


def _replace_context(example: Example, left: str, right: str) -> Example:
    term = example.text[example.start : example.end]
    return replace(example, text=left + term + right, start=len(left), end=len(left + term))
