import tensorflow as tf

from kerassent.experiments.language_training import (
    NATIVE,
    WRITTEN,
    LabeledText,
    evaluate_language_detector,
    train_language_detector,
)
from kerassent.preprocessing.language import LanguageDetector

ROWS = [
    LabeledText("the food was good and the staff were kind", "en", NATIVE),
    LabeledText("das Essen schmeckt gut und die Leute sind nett", "de", NATIVE),
    LabeledText("il cibo era buono e i camerieri gentili", "it", WRITTEN),
]


def test_trained_detector_is_saved_loaded_and_evaluated(tmp_path):
    train_language_detector(ROWS, ROWS[:2], step_count=20).save(tmp_path / "language.npz")
    detector = LanguageDetector.load(tmp_path / "language.npz")
    assert detector(tf.constant([row.text for row in ROWS])).numpy().tolist() == [
        b"en",
        b"de",
        b"und",
    ]
    mislabeled, short = ROWS[0]._replace(language="de"), LabeledText("gut", "de", NATIVE)
    scores = evaluate_language_detector(detector, [*ROWS, mislabeled, short])
    assert scores[NATIVE] == {"count": 2, "correct": 0.5, "english": 0.5, "undetermined": 0.0}
