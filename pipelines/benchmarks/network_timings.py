"""Training and scoring rates of kerassent's networks. Each function starts TensorFlow itself."""

import statistics
from pathlib import Path
from typing import Any

import kerassent
from benchmarks.timing import measure_seconds
from kerassent.data.datasets import Splits, load_test
from kerassent.runtime import get_recurrent_thread_count, start_tensorflow
from kerassent.schema.examples import Example


def measure_peak_flops() -> float:
    """Return the FLOP/s of a large float32 matrix product."""
    start_tensorflow(for_encoder=True)
    import tensorflow as tf

    matrix = tf.random.normal([2048, 2048])
    return 2 * 2048**3 / measure_seconds(lambda: matrix @ matrix, 9)


def measure_network(
    name: str, rows: list[dict[str, Any]], source: int | str, output_directory: Path
) -> dict[str, float]:
    """Return examples/s. `source` is the size of random frozen vectors, or an encoder's name."""
    is_encoder = isinstance(source, str)
    thread_count = None if is_encoder else get_recurrent_thread_count()
    start_tensorflow(threads_per_op=thread_count, for_encoder=is_encoder)
    from kerassent.preprocessing.pretrained import PretrainedEncoder
    from kerassent.preprocessing.vectors import load_vectors
    from kerassent.training import recipes
    from kerassent.training.config import TrainingConfig
    from kerassent.training.runs import run_network
    from kerassent.training.training_data import prepare

    examples = [Example(**row) for row in rows]
    splits = Splits(examples, examples[:50], [])  # validation is only a cost here
    if isinstance(source, int):
        data = prepare(splits, load_vectors("random", examples, source))
        config = TrainingConfig(units=source, epochs=4)
    else:
        data = prepare(splits, PretrainedEncoder(source))
        config = data.resolve_config(recipes.configure_default, name, epochs=2)
    run = run_network(name, data, config, 0, output_directory)
    predictor = kerassent.load(run.path)
    scoring_seconds = measure_seconds(lambda: predictor.predict_examples(examples), 3)
    # The first epoch includes tracing.
    epoch_seconds = statistics.median(epoch.seconds for epoch in run.history[1:])
    return {"training": len(rows) / epoch_seconds, "scoring": len(rows) / scoring_seconds}


def measure_export(data: str, export: str) -> tuple[float, float]:
    """Return the examples/s and the accuracy of `export` on the test split of `data`."""
    predictor = kerassent.load(export, threads_per_op=1)
    examples = [example for example in load_test(data) if example.label]
    pairs = zip(examples, predictor.predict_examples(examples), strict=True)
    accuracy = statistics.mean(example.label == result.polarity for example, result in pairs)
    # A static-vector model's pass is too short to time once.
    repeat_count = 1 if predictor.record.get("encoder") else 15
    seconds = measure_seconds(lambda: predictor.predict_examples(examples), repeat_count)
    return len(examples) / seconds, accuracy
