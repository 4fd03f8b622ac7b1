"""What can be shown about TF Serving without the server. test_server.py has the rest."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf
import tensorflow_text
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2
from tensorflow_serving.config import model_server_config_pb2

import kerassent

TEXT = "The soup was superb, but the waiter was cold."
CONFIGURATION = Path(__file__).parents[2] / "saved_models"
# The tensorflow-text libraries that exports use. The server's `ops_lib` links them all.
TEXT_OPS = (
    "fast_bert_normalizer",
    "fast_wordpiece_tokenizer",
    "regex_split_ops",
    "sentencepiece_tokenizer",
    "normalize_ops",
)


@pytest.fixture(scope="module")
def exports(toy_run, encoder_run, load_ready_model):
    """Static vectors, the same with a tagger, BERT with a tagger, RoBERTa, and the presets."""
    runs = [
        toy_run("td-lstm"),
        toy_run("hierarchical"),
        encoder_run("cased"),
        encoder_run("roberta"),
    ]
    return [each.path for each in (*runs, *map(load_ready_model, ("bundled", "multilingual")))]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("g++"), reason="needs g++ on Linux")
def test_cpp_loader_matches_python(exports, tmp_path):
    home, text_ops = Path(tf.__file__).parent, Path(tensorflow_text.__file__).parent / "python/ops"
    program, source = tmp_path / "run_export", Path(__file__).with_name("run_export.cc")
    flags = ["-DNDEBUG", "-w", *tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()]
    subprocess.run(["g++", source, "-o", program, *flags, "-l:libtensorflow_cc.so.2"], check=True)
    preloaded = " ".join(str(text_ops / f"_{name}.so") for name in TEXT_OPS)
    environment = {"LD_LIBRARY_PATH": str(home), "LD_PRELOAD": preloaded}
    for path in exports:
        run = subprocess.run([program, path, TEXT, "soup"], env=environment, capture_output=True)
        assert run.returncode == 0, run.stderr.decode()[-2000:]
        found = {name: float(value) for name, value in map(bytes.split, run.stdout.splitlines())}
        model = kerassent.load(path)
        expected = dict.fromkeys([b"serving_default", b"detailed"], model.predict(TEXT, "soup"))
        if model.finds_aspects:
            expected |= dict.fromkeys([b"analyze", b"analyze_terms"], model.analyze([TEXT])[0][0])
        assert found == pytest.approx({n: a.confidence for n, a in expected.items()}, abs=1e-4)


@pytest.mark.skipif("SERVING_PYTHON" not in os.environ, reason="see .ci/run for SERVING_PYTHON")
def test_the_servers_release_has_every_op_and_attribute(exports, tmp_path):
    (release,) = re.findall(
        r"tensorflow/serving:(\S+)", (CONFIGURATION / "compose.yaml").read_text()
    )
    script = """
import importlib.metadata, sys
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework import op_def_registry

release, libraries, *exports = sys.argv[1:]
text = importlib.metadata.distribution("tensorflow-text")
assert tf.__version__ == text.version == release
for name in libraries.split():
    tf.load_op_library(str(text.locate_file(f"tensorflow_text/python/ops/_{name}.so")))
problems, nodes = set(), 0
for path in exports:
    with open(f"{path}/saved_model.pb", "rb") as file:
        graph = saved_model_pb2.SavedModel.FromString(file.read()).meta_graphs[0].graph_def
    for node in [*graph.node, *(n for f in graph.library.function for n in f.node_def)]:
        nodes += 1
        if not (op := op_def_registry.get(node.op)):
            problems.add(node.op)
            continue
        known = {attribute.name: attribute.allowed_values.list.type for attribute in op.attr}
        for name, value in node.attr.items():
            if name not in known and not name.startswith("_"):
                problems.add(f"{node.op}.{name}")
            elif value.type and known.get(name) and value.type not in known[name]:
                problems.add(f"{node.op}.{name}={value.type}")
assert nodes > 1000 and not problems, problems
"""
    arguments = [os.environ["SERVING_PYTHON"], "-c", script, release, " ".join(TEXT_OPS), *exports]
    run = subprocess.run(arguments, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]


def test_exports_meet_the_servers_rules_and_their_warm_up_requests_run(exports):
    for path in exports:
        content = (path / "saved_model.pb").read_bytes()
        graph = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def
        assert not any(each.attr["_XlaMustCompile"].b for each in graph.library.function)
        export, warmed = kerassent.load(path).export, set()
        for record in tf.data.TFRecordDataset(path / "assets.extra/tf_serving_warmup_requests"):
            request = prediction_log_pb2.PredictionLog.FromString(
                record.numpy()
            ).predict_log.request
            inputs = {name: tf.constant(tf.make_ndarray(v)) for name, v in request.inputs.items()}
            warmed.add(name := request.model_spec.signature_name)
            assert {each.shape.rank for each in inputs.values()} == {1}
            for output in export.signatures[name](**inputs).values():
                assert len(output) == len(inputs["text"])
                assert output.dtype in (tf.string, tf.int32, tf.float32)
        assert warmed == set(export.signatures)


def test_the_model_configuration_parses():
    models = model_server_config_pb2.ModelServerConfig()
    text_format.Parse((CONFIGURATION / "models.config").read_text(), models)
    assert models.model_config_list.config[0].base_path == "/models/hierarchical"
