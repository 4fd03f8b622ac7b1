import pytest
import tensorflow as tf

from kerassent.data.builders import load_records
from kerassent.experiments.segmenter_training import score_segmenter
from kerassent.preprocessing.segmenter import (
    CLAUSE_START,
    SENTENCE_START,
    WEIGHTS_PATH,
    load_segmenter,
)
from kerassent.preprocessing.tokenizer import Tokenizer


def split_text(text, min_boundary):
    words = Tokenizer()(tf.constant([text]))
    starts = words.starts[load_segmenter()(words) >= min_boundary].numpy().tolist()
    return [text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]


def test_wangs_example_has_four_clauses():
    clauses = [
        "The food is great and tasty",
        "and the hot dogs are especially top notch,",
        "but the setting space is too small",
        "and i don't like the ambience.",
    ]
    assert split_text(" ".join(clauses), CLAUSE_START) == clauses


def test_reviews_are_cut_at_sentence_ends():
    sentences = ["We paid $4.50 for tea with Dr. Lee.", "It was cold!", "Would I go back?", "No."]
    assert split_text(" ".join(sentences), SENTENCE_START) == sentences


def test_weights_file_is_under_two_megabytes():
    assert WEIGHTS_PATH.stat().st_size < 2_000_000


@pytest.mark.public_data
def test_f1_on_gum():
    assert score_segmenter(load_segmenter(), load_records("gum")["test"])["clause_f1"] >= 0.78
