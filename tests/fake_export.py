"""An export whose `analyze` signature applies word lists, for tests that need exact results."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from kerassent.inference.predictor import Predictor

_TERMS = re.compile(
    r"\b(cabin crew|crew|staff|seats?|soup|waiters?|water|wi-fi|shower|view|flight|nothing)\b",
    re.IGNORECASE,
)
_POLARITIES = {"cold": "negative", "rude": "negative", "cramped": "negative", "kind": "positive"}
_POLARITIES |= {"great": "positive", "two hours late": "negative"}
_OPINIONS = re.compile("|".join(_POLARITIES))
_LABELS = ["negative", "neutral", "positive"]


def _tag_text(text):
    """Link every term of a clause to every opinion of it; a clause without a term is implicit."""
    mentions, opinions = [], []
    for clause in re.finditer(r"[^.,]+", text):
        matches = list(_OPINIONS.finditer(text, *clause.span()))
        polarity = _POLARITIES[matches[0][0]] if matches else "neutral"
        terms = [(term[0], *term.span()) for term in _TERMS.finditer(text, *clause.span())]
        for term in terms or [("", -1, -1)] * bool(matches):
            opinions += [(match[0], *match.span(), len(mentions)) for match in matches]
            mentions.append((*term, "", polarity, 0.75, clause[0].strip()))
    return mentions, opinions[::-1]  # the signature does not specify an order


def _pad_outputs(rows, padding):
    width = max(1, *map(len, rows))
    padded = [row + [tuple(padding.values())] * (width - len(row)) for row in rows]
    outputs = {}
    for index, (name, value) in enumerate(padding.items()):
        values = np.array([[entry[index] for entry in row] for row in padded], object)
        if isinstance(value, str):
            outputs[name] = np.frompyfunc(lambda text: text.encode("utf-8", "replace"), 1, 1)(
                values
            )
        else:
            outputs[name] = values.astype(np.float32 if isinstance(value, float) else np.int32)
    return outputs


class FakeExport:
    """Like format 1 without `has_opinions`.

    A text is a row error if it contains "OVERSIZED", or if its language is not in `languages`.
    """

    batch_size = 2

    def __init__(self, *, has_opinions=True, has_languages=False, languages=None):
        self.path, self.record = Path("fake"), {"labels": _LABELS, "model": "fake"}
        self.metadata, self.loaded = SimpleNamespace(languages=languages), self
        self._has_opinions, self._has_languages = has_opinions, has_languages
        self.signatures = {
            "analyze": SimpleNamespace(structured_outputs=self._analyze([""])),
            "detailed": SimpleNamespace(structured_outputs={}),
        }

    def run(self, signature, fields, outputs=None):
        """Return batches of `batch_size` rows, last row first."""
        order = np.arange(len(fields["text"]))[::-1]
        batches = np.split(order, range(self.batch_size, len(order), self.batch_size))
        if signature == "detailed":
            scores = {"polarity": b"neutral", "confidence": 0.5, "evidence": b"", "error": b""}
            return [
                (rows, {name: np.full(len(rows), value, object) for name, value in scores.items()})
                for rows in batches
            ]
        return [(rows, self._analyze([fields["text"][row] for row in rows])) for rows in batches]

    def _analyze(self, texts):
        languages = ["de" if " war " in t else "fi" if " oli" in t else "en" for t in texts]
        errors = [
            b"the text is too long" * ("OVERSIZED" in text)
            or b"unsupported language" * (language not in (self.metadata.languages or [language]))
            for text, language in zip(texts, languages, strict=True)
        ]
        tags = [_tag_text("" if error else text) for text, error in zip(texts, errors, strict=True)]
        mentions, opinions = zip(*tags, strict=True)
        padding = {"aspect": "", "start": -1, "end": -1, "category": "", "polarity": ""}
        outputs = _pad_outputs(mentions, padding | {"confidence": 0.0, "evidence": ""})
        outputs |= {"count": np.array(list(map(len, mentions))), "error": np.array(errors, object)}
        if self._has_opinions:
            offsets = dict.fromkeys(("opinion_start", "opinion_end", "opinion_aspect"), -1)
            outputs |= _pad_outputs(opinions, {"opinion": ""} | offsets)
        if self._has_languages:
            outputs["language"] = np.array(list(map(str.encode, languages)), object)
        return outputs


def make_fake_predictor(**options):
    predictor = Predictor.__new__(Predictor)
    predictor.export = FakeExport(**options)
    predictor.record, predictor.labels = predictor.export.record, _LABELS
    return predictor
