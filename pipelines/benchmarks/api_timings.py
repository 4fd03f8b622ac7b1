"""Timings of the Python API. They use only calls that every release has."""

import itertools
import time

import pandas as pd

import kerassent
from benchmarks.timing import measure_seconds


def measure_calls(model: str, sentences: pd.DataFrame, reviews: pd.DataFrame) -> dict[str, float]:
    """Return the milliseconds of each call, on frames with the columns `text` and `aspect`."""
    start_time = time.perf_counter()
    predictor = kerassent.load(model)
    seconds = {"`load`": time.perf_counter() - start_time}
    import tensorflow as tf  # after `load`, which configures it

    def measure_frame(unit: str, frame: pd.DataFrame) -> dict[str, float]:
        pairs = itertools.cycle(zip(frame["text"], frame["aspect"], strict=True))
        tensors = {name: tf.constant(frame[name][:256]) for name in ("text", "aspect")}
        signature = predictor.export.signatures["serving_default"]
        texts = frame[["text"]]
        calls = {
            f"`predict`, one {unit}": (lambda: predictor.predict(*next(pairs)), 300),
            f"`analyze`, one {unit}": (lambda: predictor.analyze([next(pairs)[0]]), 200),
            f"`predict_frame`, 10 {unit}s": (lambda: predictor.predict_frame(frame[:10]), 20),
            f"`predict_frame`, {len(frame):,} {unit}s": (lambda: predictor.predict_frame(frame), 1),
            f"`analyze_frame`, {len(frame):,} {unit}s": (lambda: predictor.analyze_frame(texts), 1),
            f"`serving_default`, {len(frame[:256])} {unit}s": (lambda: signature(**tensors), 5),
        }
        return {name: measure_seconds(*call) for name, call in calls.items()}

    seconds |= measure_frame("sentence", sentences) | measure_frame("review", reviews)
    return {name: 1000 * value for name, value in seconds.items()}
