"""The key under which spellings of one term compare equal."""

import re
import unicodedata
from functools import lru_cache

# English plurals that the lemmatizer gets wrong, or whose singular has another meaning.
_ENGLISH_SINGULARS = {"lenses": "lens", "leaves": "leaf", "lives": "life"} | {
    word: word for word in ("shorts", "glasses", "windows", "goods", "tights", "its", "specs")
}
_ENGLISH_PLURAL_ENDINGS = ("s", "men", "children", "feet", "teeth", "mice")
_BRITISH_SPELLINGS = (
    (re.compile(r"(?<=\w{3})our(?=ing|ful|$)"), "or"),
    (re.compile(r"(?<=\w{3})tre$"), "ter"),
    (re.compile(r"tyre$"), "tire"),
)
_POSSESSIVE = re.compile(r"['’]s\b")
# Latin accents, emoji variation selectors and skin tones. The marks of other scripts are letters.
_MODIFIERS = re.compile("[\u0300-\u036f\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


@lru_cache(maxsize=200_000)
def make_term_key(term: str, language: str = "en") -> str:
    """Return a key that ignores case, accents, number, punctuation and spacing.

    Args:
        term: One or more words.
        language: An ISO 639-1 code. Words are not lemmatized if it is empty or unsupported.

    Returns:
        A string for comparison, not for display.

    Example:
        >>> make_term_key("Wi-Fi") == make_term_key("wifi")
        True
        >>> make_term_key("Batteries")
        'battery'
    """
    text = _POSSESSIVE.sub("", unicodedata.normalize("NFKC", term).lower())
    words = "".join(" " if unicodedata.category(c)[0] in "PZC" else c for c in text).split()
    if language == "en":
        # Only the head noun inflects. Other lemmas would merge "parking" with "park".
        words = [*words[:-1], *(_singularize(_remove_accents(word)) for word in words[-1:])]
        for pattern, replacement in _BRITISH_SPELLINGS:
            words = [pattern.sub(replacement, word) for word in words]
    else:
        words = [_lemmatize(word, language) for word in words]
    return _remove_accents("".join(words).casefold()) or term


def _remove_accents(text: str) -> str:
    return text if text.isascii() else _MODIFIERS.sub("", unicodedata.normalize("NFD", text))


def _singularize(word: str) -> str:
    if word in _ENGLISH_SINGULARS or len(word) < 3 or not word.endswith(_ENGLISH_PLURAL_ENDINGS):
        return _ENGLISH_SINGULARS.get(word, word)
    import simplemma  # deferred, with its dictionary, until the first plural

    if simplemma.is_known(word, "en"):
        return simplemma.lemmatize(word, "en")
    return re.sub(r"(?<!s)s$", "", word)  # product names and new words


def _lemmatize(word: str, language: str) -> str:
    import simplemma
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return simplemma.lemmatize(word, language) if language in SUPPORTED_LANGUAGES else word
