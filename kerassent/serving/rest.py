"""The request and response bodies of TF Serving's REST API."""

import base64
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import tensorflow as tf
from google.protobuf import json_format
from tensorflow.core.protobuf import saved_model_pb2

from kerassent.errors import KerassentError, make_choice_error
from kerassent.inference.saved_model import Export
from kerassent.serving.signatures import Row, Signature

MAX_ROWS = 2000


class PredictRequest(NamedTuple):
    """A validated `:predict` body. `is_columnar` is true if it had `inputs`, not `instances`."""

    signature: Signature
    rows: list[Row]
    is_columnar: bool


def build_status(version: str) -> dict[str, Any]:
    """Return the body of the model status route."""
    status = {"error_code": "OK", "error_message": ""}
    return {"model_version_status": [{"version": version, "state": "AVAILABLE", "status": status}]}


def build_metadata(export: Export, name: str, version: str) -> dict[str, Any]:
    """Return the body of the model metadata route."""
    saved_model = saved_model_pb2.SavedModel.FromString(
        (export.path / "saved_model.pb").read_bytes()
    )
    signatures = {
        key: json_format.MessageToDict(
            signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for key, signature in saved_model.meta_graphs[0].signature_def.items()
    }
    return {
        "model_spec": {"name": name, "signature_name": "", "version": version},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def parse_request(body: Any, signatures: Mapping[str, Signature]) -> PredictRequest:
    """Validate the decoded JSON `body` of a `:predict` request against `signatures`."""
    if not isinstance(body, dict) or ("instances" in body) == ("inputs" in body):
        raise KerassentError('The body must be an object with either "instances" or "inputs".')
    name = body.get("signature_name") or "serving_default"
    if not isinstance(name, str) or name not in signatures:
        raise make_choice_error("signature", str(name)[:80], signatures)
    dtypes = signatures[name].input_dtypes
    is_columnar = "inputs" in body
    instances = _transpose_inputs(body["inputs"], dtypes) if is_columnar else body["instances"]
    if not isinstance(instances, list):
        raise KerassentError('"instances" must be a list.')
    _check_row_count(len(instances))
    return PredictRequest(signatures[name], list(_parse_instances(instances, dtypes)), is_columnar)


def build_response(request: PredictRequest, outputs: list[Row]) -> dict[str, Any]:
    """Return the body that answers `request`, given each row's unpadded `outputs`."""
    request.signature.pad_outputs(outputs)
    if request.is_columnar:
        return {"outputs": {name: [row[name] for row in outputs] for name in outputs[0]}}
    return {"predictions": outputs}


def _check_row_count(row_count: int) -> None:
    if not 0 < row_count <= MAX_ROWS:
        raise KerassentError(f"The request has {row_count:,} rows; expected 1 to {MAX_ROWS:,}.")


def _transpose_inputs(inputs: Any, dtypes: Mapping[str, tf.DType]) -> list[Any]:
    if len(dtypes) == 1 and isinstance(inputs, list):
        return inputs
    if not isinstance(inputs, dict) or not all(isinstance(inputs.get(n), list) for n in dtypes):
        raise KerassentError(f'"inputs" must have a list for each of: {", ".join(dtypes)}.')
    columns = [inputs[name] for name in dtypes]
    if len(set(map(len, columns))) > 1:
        raise KerassentError('Every list in "inputs" must have the same length.')
    _check_row_count(len(columns[0]))
    return [dict(zip(dtypes, row, strict=True)) for row in zip(*columns, strict=True)]


def _parse_instances(instances: list[Any], dtypes: Mapping[str, tf.DType]) -> Iterator[Row]:
    for index, instance in enumerate(instances):
        if len(dtypes) == 1 and not (isinstance(instance, dict) and "b64" not in instance):
            instance = dict.fromkeys(dtypes, instance)  # a sole input may be unnamed
        if not isinstance(instance, dict) or instance.keys() != dtypes.keys():
            raise KerassentError(
                f"Instance {index} must have exactly these keys: {', '.join(dtypes)}."
            )
        yield {name: _parse_value(instance[name], name, dtype) for name, dtype in dtypes.items()}


def _parse_value(value: Any, name: str, dtype: tf.DType) -> str | int:
    if dtype is not tf.string:
        if type(value) is int and tf.int32.min <= value <= tf.int32.max:
            return value
        raise KerassentError(f"{name} must be a 32-bit integer, not {value!a:.40}.")
    if isinstance(value, str):
        return value
    try:
        return base64.b64decode(value["b64"]).decode(errors="replace")
    except TypeError, KeyError, ValueError:
        raise KerassentError(f"{name} must be a string, not {value!a:.40}.") from None
