r"""The `supplement` corpus: model-written, model-labelled reviews with opinion spans.

Each line is a review, in which `\n` is a line break. The inline markup is:

- `[term|category|polarity]`: a term. Terms are numbered from 1 in each line.
- `{opinion|1,3}`: an opinion about the terms with those numbers.
- `{opinion|category|polarity}`: an opinion about an implicit aspect.
"""

import re
from dataclasses import replace
from pathlib import Path

from kerassent.data.sources import DATA_SETS, SUPPLEMENT
from kerassent.data.starter_corpus import POLARITY_SYMBOLS
from kerassent.errors import KerassentError
from kerassent.schema.documents import Annotation, Document, Span

_MARKUP = re.compile(
    r"(?P<bracket>[\[{])(?P<phrase>[^\[\]{}|]+)\|"
    r"(?:(?P<category>[a-z]+)\|(?P<polarity>[-+0])[\]}]|(?P<term_numbers>\d+(?:,\d+)*)\})"
)


def parse_supplement_line(line: str, origin: str = "") -> Document:
    """Return the review in `line`, with one annotation for each pair of aspect and opinion."""
    line = line.strip().replace(r"\n", "\n")
    text, cursor = "", 0
    terms, implicit, links = [], [], dict[int, list[Span]]()
    for match in _MARKUP.finditer(line):
        text += line[cursor : match.start()] + match["phrase"]
        span, cursor = Span(len(text) - len(match["phrase"]), len(text)), match.end()
        if match["term_numbers"]:
            for number in match["term_numbers"].split(","):
                links.setdefault(int(number), []).append(span)
        elif match["bracket"] == "[":
            terms.append(
                Annotation(span, (), match["category"], POLARITY_SYMBOLS[match["polarity"]])
            )
        else:
            polarity = POLARITY_SYMBOLS[match["polarity"]]
            implicit.append(Annotation(None, (span,), match["category"], polarity))
    text += line[cursor:]
    if re.search(r"[\[\]{}|]", text) or not all(0 < number <= len(terms) for number in links):
        raise KerassentError(f"{origin}: invalid markup in {line!r}.")
    explicit = [
        annotation
        for number, term in enumerate(terms, 1)
        for annotation in [replace(term, opinions=(span,)) for span in links.get(number, ())]
        or [term]
    ]
    return Document(text, (*explicit, *implicit), DATA_SETS[SUPPLEMENT].scheme, "en", origin)


def read_supplement() -> list[Document]:
    """Return every review of the corpus, in file order."""
    return [
        parse_supplement_line(line, f"{SUPPLEMENT}/{path.name}, line {number}")
        for path in sorted(Path(__file__).with_name(SUPPLEMENT).glob("*.txt"))
        for number, line in enumerate(path.read_text("utf-8").splitlines(), 1)
        if line.strip()
    ]
