"""The REST API of `kerassent serve` and, where it is installed, of TF Serving."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from kerassent.errors import KerassentError
from kerassent.serving.server import serve
from kerassent.serving.signatures import Signature

ROOT = Path(__file__).parents[2]
TEXT = "The soup was superb, but the waiter was cold."
ROW = {"text": TEXT, "aspect": "waiter"}


@pytest.fixture(scope="module")
def tf_serving_url(predictor, tmp_path_factory):
    if not (program := shutil.which("tensorflow_model_server")):
        pytest.skip("tensorflow_model_server is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {"port": 0, "grpc_socket_path": tmp_path_factory.mktemp("grpc") / "socket"}
    options |= {"rest_api_port": port, "model_name": "toy", "enable_batching": "true"}
    options |= {"model_base_path": predictor.path.parent}
    with subprocess.Popen(
        [program, *(f"--{key}={value}" for key, value in options.items())]
    ) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
        server.terminate()


@pytest.fixture(params=["server_url", "tf_serving_url"])
def client(request):
    url = request.getfixturevalue(request.param)
    with httpx.Client(base_url=f"{url}/v1/models", trust_env=False, timeout=60) as client:
        yield client


def test_row_and_columnar_formats_match_the_python_api(client, predictor):
    rows = [ROW, {"text": {"b64": "/w=="}, "aspect": "pie"}]
    valid, invalid = client.post("/toy:predict", json={"instances": rows}).json()["predictions"]
    expected = predictor.predict(TEXT, "waiter")
    assert (valid["polarity"], valid["evidence"]) == (expected.polarity, expected.evidence)
    assert valid["confidence"] == pytest.approx(expected.confidence, abs=1e-4)
    assert (invalid["polarity"], invalid["start"]) == ("", -1) and invalid["error"]
    body = {"inputs": {name: [value] for name, value in ROW.items()}}
    outputs = client.post("/toy/versions/1:predict", json=body).json()["outputs"]
    assert outputs["polarity"] == [valid["polarity"]] and outputs.keys() == valid.keys()


def test_sole_input_may_be_unnamed_and_outputs_are_padded(client):
    body = {"signature_name": "analyze", "instances": ["", TEXT, " " * 70_000]}
    empty, analyzed, long = client.post("/toy:predict", json=body).json()["predictions"]
    assert analyzed["aspect"] == ["soup", "waiter"] and analyzed["count"] == 2
    assert empty == long and (empty["aspect"], empty["start"]) == (["", ""], [-1, -1])


def test_status_and_metadata(client):
    (status,) = client.get("/toy").json()["model_version_status"]
    assert (status["version"], status["state"]) == ("1", "AVAILABLE")
    signatures = client.get("/toy/metadata").json()["metadata"]["signature_def"]["signature_def"]
    assert signatures["serving_default"]["inputs"]["text"]["dtype"] == "DT_STRING"
    for path in ("/other", "/toy/versions/2"):
        assert client.get(path).status_code == 404 and client.get(path).json()["error"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff{",
        b"[]",
        b'{"instances": []}',
        b'{"instances": [{"text": "a"}]}',
        b'{"instances": [{"text": 1, "aspect": "a"}]}',
        b'{"instances": [{"text": ["a"], "aspect": null}]}',
        b'{"instances": [1], "inputs": [1]}',
        b'{"inputs": {"text": "a"}}',
        b'{"inputs": {"text": ["a"], "aspect": []}}',
        b'{"signature_name": "\\ud800", "instances": ["a"]}',
    ],
)
def test_invalid_request_gets_an_error_message(client, body):
    response = client.post("/toy:predict", content=body)
    assert response.status_code == 400 and response.json()["error"]


@pytest.mark.parametrize("name", ["serving_default", "detailed", "analyze"])
def test_outputs_do_not_depend_on_other_requests_in_the_batch(predictor, name):
    signature = Signature(predictor.export, name)
    texts = [TEXT, "", "The waiter was dull.", f"{TEXT} The tea was lovely, and the patio cold."]
    rows = [ROW | {"text": text, "category": "", "start": -1, "end": -1} for text in texts]
    for row, outputs in zip(rows, signature(rows), strict=True):
        signature.pad_outputs([outputs])
        ((_, expected),) = predictor.export.run(name, {key: [row[key]] for key in row})
        assert outputs.keys() == expected.keys()
        for key, (values,) in ((key, array.tolist()) for key, array in expected.items()):
            if expected[key].dtype == object:
                values = json.loads(json.dumps(values, default=bytes.decode))
            if values == []:  # a signature may give an output no columns; a response has one
                assert outputs[key] in ([""], [-1]), key
            else:
                assert outputs[key] == pytest.approx(values, abs=1e-4), key


def test_request_larger_than_a_batch_keeps_its_row_order(client):
    texts = [f"{'and ' * (index % 5 * 60)}the waiter was cold" for index in range(150)]
    body = {"inputs": {"text": texts, "aspect": ["waiter"] * len(texts)}}
    outputs = client.post("/toy:predict", json=body).json()["outputs"]
    assert outputs["start"] == [text.index("waiter") for text in texts]


def test_documented_requests_succeed(client):
    manual = (ROOT / "docs/serving.md").read_text("utf-8").replace("\\\n", "")
    requests = re.findall(r"^curl \S+/v1/models/\w+(\S*)(?: +-d '(.*)')?$", manual, re.MULTILINE)
    assert len(requests) == len(re.findall("^curl ", manual, re.MULTILINE))
    assert any('"analyze"' in body for _, body in requests)
    for route, body in requests:
        response = client.request("POST" if body else "GET", f"/toy{route}", content=body)
        assert response.status_code == 200, response.text
        assert not any(row["error"] for row in response.json().get("predictions", ()))


@pytest.mark.parametrize("keywords", [{"name": "a/b"}, {"timeout": 0}])
def test_serve_rejects_invalid_parameters(keywords):
    with pytest.raises(KerassentError, match=f"`{next(iter(keywords))}`"):
        serve("no_such_model", **keywords)


def test_command_serves_until_interrupted(predictor):
    command = [sys.executable, "-m", "kerassent", "serve", predictor.path, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            url = next(m[0] for line in server.stderr if (m := re.search(r"http\S+/v1/\S+", line)))
            response = httpx.post(f"{url}:predict", json={"instances": [ROW]}, trust_env=False)
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
    assert url.endswith(f"/{predictor.path.parent.name}")
    assert response.json()["predictions"][0]["polarity"] == "negative"
