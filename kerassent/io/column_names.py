"""The vocabulary of column names, and measures of whether a value is a name or prose."""

import re
import unicodedata
from functools import lru_cache

ROLE_NAMES = {
    "text": ("text", "sentence"),
    "aspect": ("aspect", "term", "target", "aspect term", "span"),
    "category": ("category", "aspect category"),
    "label": ("label", "polarity", "sentiment"),
    "start": ("start", "from"),
    "end": ("end", "to"),
}
# Roles without an entry in `Columns`: SetFit's occurrence index, and opinion phrases.
AUXILIARY_ROLE_NAMES = {
    "ordinal": ("ordinal",),
    "opinion": ("opinion", "opinion term"),
    "opinion_start": ("opinion start",),
    "opinion_end": ("opinion end",),
}


def _split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TEXT_WORDS = _split_words(
    """text sentence review reviews reviewtext body content comment comments feedback message
    opinion tweet verbatim texto reseña comentario comentarios opinión avaliação comentário texte
    avis commentaire commentaires bewertung kommentar rezension testo recensione commento tekst
    recensie opinia komentarz recenze yorum ulasan отзыв текст комментарий 评论 評論 评价 評價
    内容 评论内容 评价内容 文本 レビュー コメント 本文 口コミ 리뷰 후기 내용 รีวิว ความคิดเห็น
    ข้อความ تعليق نص"""
)
_METADATA_WORDS = _split_words(
    """id date time timestamp rating stars score title name author user product url link location
    address version language"""
)
_REPLY_WORDS = _split_words("reply replies owner developer")
# In a survey these name the text; beside a review they name the reply to it.
_RESPONSE_WORDS = _split_words("response responses answer answers")
_KNOWN_NAMES = (
    _TEXT_WORDS
    | _METADATA_WORDS
    | _RESPONSE_WORDS
    | {name for names in (ROLE_NAMES | AUXILIARY_ROLE_NAMES).values() for name in names}
    | {"pros", "cons", "respondent id", "start date", "review id", "review text", "review body"}
)
_MAX_NAME_LENGTH = 300

# Scripts without spaces between words, with their approximate characters per word.
_UNSPACED_SCRIPTS = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff]"), 2),  # Japanese and Chinese
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"), 4),  # Thai to Khmer
)


def normalize_column_name(name: object) -> str:
    """Remove differences of case and word separators: "reviewText" becomes "review text"."""
    return _normalize_name(str(name)[:_MAX_NAME_LENGTH])


@lru_cache(maxsize=4096)
def _normalize_name(name: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.sub(r"[_-]|\.(?=\w)", " ", name).casefold().split())


def is_known_name(name: object) -> bool:
    """Return whether `name` is exactly a common column name."""
    return normalize_column_name(name) in _KNOWN_NAMES


def is_text_name(name: object) -> bool:
    """Return whether `name` denotes a review's text: "Customer Review", but not "Review Date"."""
    words = normalize_column_name(name).split()
    is_reply = not (_REPLY_WORDS | _RESPONSE_WORDS).isdisjoint(words)
    return 0 < len(words) <= 3 and words[-1] in _TEXT_WORDS and not is_reply


def is_metadata_name(name: object) -> bool:
    """Return whether `name` denotes something that is never the text, such as a date or a reply."""
    words = normalize_column_name(name).split()
    if not words or is_question(str(name)):
        return False
    return words[-1] in _METADATA_WORDS or not _REPLY_WORDS.isdisjoint(words)


def is_question(value: str) -> bool:
    """Return whether `value` ends as a question does, as the header of a survey column may."""
    return value.rstrip().endswith(("?", "？", "؟"))


def count_words(text: str) -> float:
    """Estimate the number of words in `text`, in any script. Numbers are not counted."""
    count = 0.0
    if not text.isascii():
        for script, word_length in _UNSPACED_SCRIPTS:
            text, character_count = script.subn(" ", text)
            count += character_count / word_length
    return count + sum(any(map(str.isalpha, word)) for word in text.split())
