import gzip

import huggingface_hub.constants
import numpy as np
import pytest
from safetensors.numpy import save_file

from kerassent import KerassentError
from kerassent.experiments.sentiment_vectors import METHODS, read_reviews
from kerassent.preprocessing.vectors import load_vectors

ENTRIES = {"Tea": [1, 0], "tea": [9, 9], "new_york": [5, 5], "café": [-1, 0]}
GLOVE = "".join(f"{word} {x} {y}\n" for word, (x, y) in ENTRIES.items()).encode()
BINARY = b"".join(f"{w} ".encode() + np.float32(v).tobytes() + b"\n" for w, v in ENTRIES.items())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("glove.txt.gz", gzip.compress(GLOVE, mtime=0)),
        ("word2vec.vec", b"4 2\n" + GLOVE.replace(b"\n", b" \r\n")),
        ("word2vec.bin", b"4 2\n" + BINARY),
    ],
)
def test_vector_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = load_vectors(str(tmp_path / name))
    assert vectors.vocabulary == ["[PAD]", "[UNK]", "tea", "cafe"]
    np.testing.assert_allclose(vectors.table, [[0, 0], [0, 0], [0.8, 0], [-0.8, 0]], atol=1e-3)


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "glove.txt").write_bytes(GLOVE + b"pie 1\n")
    with pytest.raises(KerassentError, match=r"glove\.txt, line 5"):
        load_vectors(str(tmp_path / "glove.txt"))


def test_a_model_folder(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\ntea\n##s\n")
    table = np.float32([[1], [3], [1], [3]])
    save_file({"bert.embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    np.testing.assert_allclose(load_vectors(str(tmp_path)).table[:, 0], [-0.4, 0.4] * 2, atol=1e-3)


def test_unreachable_hub_error_lists_other_sources(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(KerassentError, match=r"Could not reach.*directory.*GloVe.*'random'"):
        load_vectors("nobody/nothing")


@pytest.mark.parametrize("method", METHODS)
def test_learned_vectors_separate_polarities(method, command, tmp_path):
    words_by_rating = {5: ["good", "great"], 1: ["bad", "awful"], 3: ["middling"]}
    rows = [
        f"this one is so {word} indeed,{stars}"
        for stars in words_by_rating
        for word in words_by_rating[stars]
    ]
    (rated := tmp_path / "rated.csv").write_text("\n".join(["text,label", *rows * 100]))
    out = tmp_path / "vectors.txt"
    assert command("vectors", rated, "--method", method, "-o", out).returncode == 0
    vectors = load_vectors(str(out))
    assert "middling" not in vectors.vocabulary
    good, great, bad, awful = (
        vectors.table[vectors.vocabulary.index(word)].astype(float)
        for word in words_by_rating[5] + words_by_rating[1]
    )
    assert good @ great > good @ bad and bad @ awful > great @ awful


def test_ratings_need_both_polarities(tmp_path):
    (rated := tmp_path / "rated.dat").write_text("fine$LABEL$1\nnice$LABEL$1\n")
    with pytest.raises(KerassentError, match="must include negative and positive"):
        read_reviews(str(rated))
