"""The requests that TF Serving runs on a new version before it takes traffic."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

WARM_UP_ROW = {
    "text": "The soup was hot, but the waiter was slow. We came back anyway.",
    "aspect": "waiter",
    "category": "",
    "terms": "",
    "start": -1,
    "end": -1,
}


def write_warm_up(version_directory: Path, signatures: Mapping[str, Any]) -> None:
    """Write a single-row and a batched request for each of `signatures`."""
    path = version_directory / "assets.extra" / "tf_serving_warmup_requests"
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, function in signatures.items():
            for row_count in (1, 32):
                log = prediction_log_pb2.PredictionLog()
                request = log.predict_log.request
                request.model_spec.signature_name = name
                for spec in function.input_signature:
                    values = tf.make_tensor_proto([WARM_UP_ROW[spec.name]] * row_count, spec.dtype)
                    request.inputs[spec.name].CopyFrom(values)
                writer.write(log.SerializeToString())
