import numpy as np
import pytest
import tensorflow as tf

from kerassent.preprocessing.passages import PASSAGE_WORDS, split_passages
from kerassent.preprocessing.segmenter import INSIDE, load_segmenter
from kerassent.preprocessing.tokenizer import PADDING, UNKNOWN, Tokenizer

VOCABULARY = [PADDING, UNKNOWN, "good", "love", "god", "lo", "##o", "##ve", "‡", "†", "•"]


def tokenize(*texts):
    return Tokenizer(VOCABULARY)(tf.constant(texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fish &amp; chips", {"fish": "fish", "&amp;": "&", "chips": "chips"}),
        (
            "caf&eacute; caf&#233; caf&#xE9;",
            dict.fromkeys(("caf&eacute;", "caf&#233;", "caf&#xE9;"), "cafe"),
        ),
        ('<b>hot</b>&nbsp;<a href="x">tea</a>', {"hot": "hot", "tea": "tea"}),
        ("a<b &x1;", {"a": "a", "<": "<", "b": "b", "&": "&", "x1": "x1", ";": ";"}),
        ("a\0b &lt;", {"a": "a", "b": "b", "&lt;": "<"}),
        ("😍👎🍕", {"😍": "‡", "👎": "†", "🍕": "•"}),
    ],
)
def test_markup_and_emoji_keep_their_offsets(text, expected):
    words = tokenize(text)
    fields = zip(words.starts.numpy(), words.ends.numpy(), words.forms.numpy(), strict=True)
    assert {text[start:end]: form.decode() for start, end, form in fields} == expected


def test_elongated_word_gets_the_pieces_of_its_usual_spelling():
    pieces = tokenize("gooooood loooove").pieces.numpy()
    assert [[VOCABULARY[i] for i in row if i] for row in pieces] == [["good"], ["love"]]


@pytest.mark.parametrize("separator", ["\n", "\r\n", "<br/>", " </li><li>"])
def test_line_break_starts_a_clause(separator):
    words = tokenize("x\n", f"good pay{separator}long hours")
    assert words.starts_line.numpy().tolist() == [False, False, False, True, False]
    assert load_segmenter()(words)[3] != INSIDE


def test_passages_are_bounded_and_start_at_sentences():
    words = tokenize("It cost 4.50 in all. " * 100, "", "and so " * 500, "Fine.")
    passages = split_passages(words)
    splits = passages.splits.numpy()
    assert 0 < np.diff(splits).min() <= np.diff(splits).max() < 2 * PASSAGE_WORDS
    np.testing.assert_array_equal(tf.gather(passages.row_ids, passages.passage_ids), words.row_ids)
    assert set(words.forms.numpy()[splits[:-1][passages.row_ids == 0]]) == {b"it"}
