import io
import json
import random
from itertools import groupby

import huggingface_hub
import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from safetensors.numpy import save_file

from kerassent.errors import KerassentError
from kerassent.layers.encoder import Encoder
from kerassent.preprocessing.pretrained import PretrainedEncoder
from kerassent.preprocessing.sentencepiece_tokenizer import UNKNOWN_ID, SentencePieceTokenizer
from kerassent.preprocessing.spans import find_term
from kerassent.preprocessing.tokenizer import Tokenizer
from kerassent.preprocessing.vectors import load_vectors

TERMS = {
    "The coffee wasn't hot, sadly.": "COFFEE",
    "这家店的服务很好。": "服务",
    "パンがおいしいです。": "パン",
    "อาหารอร่อยแต่น้ำไม่เย็น": "น้ำ",
    "खाना अच्छा था।": "खाना",
    "음식이 맛있어요": "음식",
    "الطعام لذيذ والخدمة سريعة": "الخدمة",
    "Yemek iyi ama İÇECEKLER ılık.": "içecekler",
    "Người bán lau bàn sạch.": "bàn",
}
FRAGMENTS = [
    *"aZ9é .,'\n\t\r\0服パーก้เาखा्음وİß½ﬁ▁😀👎❤\u0301\u200b\u200d\u200f\ufe0f\ufffd\u3000\u3164",
    *("&amp;", "&#233;", "<br>", "coffee", "\U000e0067", "\U00020000", "\U0010ffff"),
]


@pytest.fixture(scope="module")
def model():
    output = io.BytesIO()
    # Pairs of texts, so that the trainer sees repeated substrings and learns longer pieces.
    corpus = [f"{first} {second} ‡ † • * café" for first in TERMS for second in TERMS]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus),
        model_writer=output,
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1.0,
        user_defined_symbols=["服务"],
        minloglevel=2,
    )
    return output.getvalue()


@pytest.fixture(scope="module")
def tokenizer(model):
    return SentencePieceTokenizer(model)


@pytest.fixture
def model_directory(model, tmp_path):
    (tmp_path / "sentencepiece.bpe.model").write_bytes(model)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "xlm-roberta"}))
    matrix = np.random.default_rng(0).normal(3, 2, (300, 4)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": matrix}, tmp_path / "model.safetensors")
    return tmp_path


def tokenize_rows(tokenizer, texts):
    """The (start, end, form, piece ids) of each word of each text."""
    words = tokenizer(tf.constant(texts, tf.string))
    pieces = [[piece for piece in row if piece] for row in words.pieces.numpy().tolist()]
    forms = [form.decode() for form in words.forms.numpy()]
    rows = list(zip(words.starts.numpy(), words.ends.numpy(), forms, pieces, strict=True))
    splits = words.splits.numpy()
    return [rows[splits[index] : splits[index + 1]] for index in range(len(texts))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("iPhone很好。", "iPhone|很|好|。"),
        ("ハ\u309aンとコーヒー", "ハ\u309a|ン|と|コ|ー|ヒ|ー"),
        ("น้ำไม่เย็น", "น้ำ|ไม่|เย็|น"),
        ("खाना अच्छा था।", "खाना|अच्छा|था|।"),
        ("\u1112\u1161\u11ab식이", "\u1112\u1161\u11ab|식|이"),
        ("وَالجَوّ حلو", "وَ|الجَوّ|حلو"),
        ("pho\u031b\u0309 ngon 5€", "pho\u031b\u0309|ngon|5|€"),
    ],
)
def test_word_boundaries(tokenizer, text, expected):
    (words,) = tokenize_rows(tokenizer, [text])
    assert "|".join(text[start:end] for start, end, _, _ in words) == expected


def test_terms_are_found_at_their_offsets(tokenizer):
    words, count = tokenizer(tf.constant([*TERMS, *TERMS.values()])), len(TERMS)
    firsts, lengths = find_term(words, tf.range(count), tf.range(count) + count, 8)
    starts, ends = tf.gather(words.starts, firsts), tf.gather(words.ends, firsts + lengths - 1)
    found = [text[start:end] for text, start, end in zip(TERMS, starts, ends, strict=True)]
    assert found == ["coffee", "服务", "パン", "น้ำ", "खाना", "음식", "الخدمة", "İÇECEKLER", "bàn"]


def test_forms_keep_distinctive_marks(tokenizer):
    texts = ["कल", "काल", "कुल", "ข้าว", "ข่าว", "ขาว", "パン", "バン", "bàn", "bán"]
    forms = {tuple(word[2] for word in row) for row in tokenize_rows(tokenizer, texts)}
    assert len(forms) == len(texts)


def test_english_words_match_the_wordpiece_tokenizer(tokenizer):
    texts = tf.constant(["Tea &amp; <b>cake</b>😀 wasn’t bad.<br>Rude staff👎 ❤️", "", "a\r\nB"])
    actual, expected = (each(texts)._asdict() for each in (tokenizer, Tokenizer()))
    for name in actual.keys() - {"pieces"}:
        np.testing.assert_array_equal(actual[name], expected[name], name)


def test_ids_match_the_reference_tokenizer(tokenizer, model):
    reference = sentencepiece.SentencePieceProcessor(model_proto=model)
    texts = [*TERMS, "coffee Ω"]
    for text, words in zip(texts, tokenize_rows(tokenizer, texts), strict=True):
        actual = [piece for word in words for piece in word[3]]
        expected = [piece + 1 if piece else UNKNOWN_ID for piece in reference.encode(text)]
        assert [key for key, _ in groupby(actual)] == [key for key, _ in groupby(expected)]


def test_characters_of_one_piece_share_it(tokenizer):
    (words,) = tokenize_rows(tokenizer, ["的服务"])
    assert words[1][3] == words[2][3] == [tokenizer.get_vocabulary().index("服务")]


def test_encoder_reads_a_shared_piece_once():
    sizes = {"size": 8, "num_layers": 1, "num_heads": 2, "intermediate_dim": 8, "num_segments": 0}
    encoder = Encoder(
        vocabulary_size=20,
        max_positions=32,
        cls_id=0,
        separator_ids=[2, 2],
        shares_pieces=True,
        **sizes,
    )

    def encode_words(pieces, term):
        category = tf.zeros([2, 2, 1], tf.int32)
        inputs = {"pieces": tf.constant([pieces] * 2), "term": tf.constant([term] * 2)}
        table, index, _ = encoder(inputs | {"category": category})
        return tf.gather(table, index[1]).numpy()

    first, second, third = encode_words([[5], [6], [7]], [0, 1, 0])
    actual = encode_words([[5, 6], [6, 0], [6, 0], [6, 7]], [0, 1, 1, 0])
    expected = [(first + second) / 2, second, second, (second + third) / 2]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_entities_and_emoji_have_known_pieces(tokenizer):
    rows = tokenize_rows(tokenizer, ["caf&eacute;", "café", "❤️", "👎", "🍕", "⭐"])
    pieces = [tuple(word[3]) for (word,) in rows]
    assert pieces[0] == pieces[1]
    assert len(set(pieces[1:])) == 5
    assert not any(UNKNOWN_ID in ids for ids in pieces)


def test_random_unicode_gives_valid_words_in_any_batch(tokenizer):
    generator = random.Random(0)
    texts = ["".join(generator.choices(FRAGMENTS, k=generator.randrange(12))) for _ in range(2000)]
    rows = tokenize_rows(tokenizer, texts)
    assert tokenize_rows(tokenizer, texts[::-1]) == rows[::-1]
    for text, words in zip(texts, rows, strict=True):
        previous_end = 0
        for start, end, form, pieces in words:
            assert previous_end <= start < end <= len(text), ascii(text)
            assert form and pieces, ascii(text)
            assert text[start] not in "\u0301\u0e49\u093e\u094d \n", ascii(text)
            previous_end = end
        covered = "".join(text[start:end] for start, end, _, _ in words)
        assert all(covered.count(letter) == text.count(letter) for letter in "Z服กख음"), ascii(text)


def test_saved_model_tokenizes_without_the_model_file(tokenizer, tmp_path):
    module = tf.Module()
    module.tokenize = tf.function(
        lambda texts: tokenizer(texts).pieces, [tf.TensorSpec([None], tf.string)], autograph=False
    )
    tf.saved_model.save(module, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    for texts in (tf.constant(list(TERMS)), tf.constant([""]), tf.constant([], tf.string)):
        np.testing.assert_array_equal(loaded.tokenize(texts), tokenizer(texts).pieces)


def test_vectors_and_encoder_load_from_a_directory(model_directory, tokenizer, monkeypatch):
    monkeypatch.setattr("kerassent.preprocessing.vectors._READ_BLOCK_ROWS", 50)
    vectors, encoder = load_vectors(str(model_directory)), PretrainedEncoder(str(model_directory))
    matrix = np.random.default_rng(0).normal(3, 2, (tokenizer.get_vocabulary_size(), 4))
    matrix -= matrix.mean(axis=0)
    np.testing.assert_allclose(vectors.table, matrix * 0.4 / matrix.std(), atol=2e-3)
    assert (encoder.cls_id, encoder.separator_ids, encoder.shares_pieces) == (0, [2, 2], True)
    for source in (vectors, encoder):
        assert tokenize_rows(source.tokenizer, ["服务"]) == tokenize_rows(tokenizer, ["服务"])


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("sentencepiece.bpe.model", "truncated", "sentencepiece.bpe.model is damaged"),
        ("sentencepiece.bpe.model", None, "has no vocab.txt or sentencepiece.bpe.model"),
        ("config.json", '{"model_type": "camembert"}', "is a camembert model"),
    ],
)
def test_unusable_model_directory_is_rejected(model_directory, name, contents, message):
    (model_directory / name).unlink()
    if contents:
        (model_directory / name).write_text(contents)
    with pytest.raises(KerassentError, match=message):
        load_vectors(str(model_directory))


def test_hub_model_loads_when_the_request_for_vocab_txt_fails(model_directory, monkeypatch):
    def download_file(source, name, **kwargs):
        if name == "vocab.txt":
            raise huggingface_hub.errors.LocalEntryNotFoundError(name)
        return model_directory / name

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download_file)
    assert "服务" in load_vectors("nobody/multilingual").vocabulary
