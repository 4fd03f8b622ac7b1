"""The `starter` corpus: model-written, model-labelled review sentences.

Each line marks its aspects inline as `[term|category|polarity]`. An implicit aspect has no
term and is at the end of the line. A line without markup has no aspects.
"""

import re
from pathlib import Path

from kerassent.schema.examples import NO_OFFSET, Example

_MARKUP = re.compile(r"\[([^|\]]*)\|([^|\]]+)\|([-+0])\]")
POLARITY_SYMBOLS = {"+": "positive", "-": "negative", "0": "neutral"}


def read_starter() -> list[Example]:
    """Return one example for each aspect, and a bare one for each line without aspects."""
    examples = []
    for path in sorted(Path(__file__).with_name("starter").glob("*.txt")):
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
            text = _MARKUP.sub(r"\1", line).rstrip()
            origin = f"starter/{path.name}, line {number}"
            if text and not _MARKUP.search(line):
                examples.append(Example(text, origin=origin))
            for match in _MARKUP.finditer(line):
                term, category, polarity = match.groups()
                start = len(_MARKUP.sub(r"\1", line[: match.start()]))
                span = (start, start + len(term)) if term else (NO_OFFSET, NO_OFFSET)
                label = POLARITY_SYMBOLS[polarity]
                examples.append(Example(text, term, category, *span, label, origin=origin))
    return examples
