import numpy as np
import pytest

import kerassent
from kerassent import KerassentError
from kerassent.data.datasets import Splits
from kerassent.distillation.augmentation import Augmenter
from kerassent.distillation.teacher_labels import generate_teacher_labels
from kerassent.distillation.unlabeled_data import add_candidate_aspects, read_unlabelled
from kerassent.io.options import ReadOptions
from kerassent.schema.examples import Example, make_sentence_key

SHORT_EXAMPLES = [
    Example("The soup was superb.", "soup", "food", 4, 8, "positive"),
    Example("A dull patio!", "patio", "ambience", 7, 12, "negative"),
    Example("Cold soup.", "soup", "food", 5, 9, "negative"),
]


def test_unlabelled_text_receives_known_terms_and_categories():
    rows = add_candidate_aspects(
        [Example("We came at noon. The Soup was hot. The soupy tea was not.")], SHORT_EXAMPLES
    )
    assert rows == [Example("The Soup was hot.", "Soup", "food", 4, 8)]


def test_unlabelled_xml_keeps_its_terms(tmp_path):
    sentence = (
        '<sentence><text>Hot pie</text><aspectTerm term="pie" polarity="positive"/></sentence>'
    )
    (path := tmp_path / "more.xml").write_text(f"<a>{sentence}</a>")
    assert read_unlabelled(str(path), ReadOptions()) == [Example("Hot pie", "pie")]


def test_copies_keep_their_aspect_and_add_the_opposite_opinion():
    augmenter = Augmenter(SHORT_EXAMPLES)
    for _ in range(50):
        perturbed, with_distractor = (
            augmenter.perturb_context(SHORT_EXAMPLES[0]),
            augmenter.add_distractor(SHORT_EXAMPLES[0], "positive"),
        )
        assert all(
            copy.text[copy.start : copy.end] == "soup" for copy in (perturbed, with_distractor)
        )
        assert (
            "The soup was superb" in with_distractor.text and "dull patio" in with_distractor.text
        )


def test_held_out_sentences_are_excluded(predictor, toy_data):
    splits = toy_data.splits
    test_example = Example("Honestly the soup was superb today", "soup", label="positive")
    leaks = [
        splits.validation[0].text.upper(),
        f"We sat down and {test_example.text.lower()}, we said.",
    ]
    unlabelled = [Example(text) for text in [*leaks, "My tea was lovely."]]
    distillation = generate_teacher_labels(
        predictor, Splits(splits.train, splits.validation, [test_example]), unlabelled, 1
    )
    extra = "\n".join(make_sentence_key(example.text) for example in distillation.examples)
    assert "myteawaslovely" in extra
    assert not any(
        make_sentence_key(example.text) in extra for example in [*splits.validation, test_example]
    )
    assert len(distillation.targets) == len(splits.train) + len(distillation.examples)
    np.testing.assert_allclose(distillation.targets.sum(axis=1), 1, atol=1e-4)


def test_teacher_predictions_are_cached(predictor, toy_data, monkeypatch):
    first = generate_teacher_labels(predictor, toy_data.splits, [], 1)
    monkeypatch.setattr(predictor, "predict_examples", None)
    np.testing.assert_array_equal(
        generate_teacher_labels(predictor, toy_data.splits, [], 1).targets, first.targets
    )


def test_teacher_with_other_labels_is_rejected(predictor):
    with pytest.raises(KerassentError, match="teacher's labels"):
        generate_teacher_labels(
            predictor, Splits([Example("a", label="x")], [Example("b", label="y")], []), [], 1
        )


def test_distill_command(command, predictor, toy_file, tmp_path):
    (lines := tmp_path / "more.txt").write_text("The tea was superb.\n\nThe waiter was dull.\n")
    (table := tmp_path / "more.csv").write_text("id,review\n1,Our soup was lovely indeed.\n")
    options = ["--data", toy_file, "--model", "td-lstm", "--vectors", "random", "--epochs", 2]
    run = command(
        "distill", predictor.path, *options, "--out", tmp_path, "--unlabelled", lines, table
    )
    assert run.returncode == 0, run.stderr
    record = kerassent.load(tmp_path).record
    assert record["unlabelled"] == ["more.txt", "more.csv"]
    assert record["scores"]["validation"]["accuracy"] >= 0.9
