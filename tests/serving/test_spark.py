import os
import shutil
import sys
from dataclasses import asdict

import pandas as pd
import pytest

pyspark = pytest.importorskip("pyspark")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Two executors, each in its own process."""
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ |= {"SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13"}
    builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    session = builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def local_frame(toy_examples):
    rows = [(2**60 + n, e.text, e.aspect, "input") for n, e in enumerate(toy_examples[:50])]
    rows.append((None, None, "tea", None))
    return pd.DataFrame(rows, columns=["review.id", "text", "aspect", "error"], dtype=object)


@pytest.fixture(scope="module")
def frame(session, local_frame):
    schema = "`review.id` long, text string, aspect string, error string"
    return session.createDataFrame(local_frame.to_numpy().tolist(), schema)


def test_predictions_equal_local_ones(frame, local_frame, predictor):
    from kerassent.serving import spark

    actual = spark.predict(frame, predictor.path)
    expected = predictor.predict_frame(local_frame)
    assert actual.columns == list(expected) and actual.dtypes[0] == ("review.id", "bigint")
    records = expected.astype(object).where(expected.notna(), None).to_dict("records")
    for row, record in zip(actual.collect(), records, strict=True):
        for name, value in record.items():
            is_float = value and name in ("confidence", "probabilities")
            assert row[name] == (pytest.approx(value, abs=1e-4) if is_float else value)


@pytest.mark.parametrize("keywords", [{"themes": ["food", "staff"]}, {"aspects": ["tea"]}])
def test_aspects_equal_local_ones(frame, local_frame, predictor, keywords):
    from kerassent.serving import spark

    rows = spark.analyze(frame, predictor.path, **keywords).collect()
    assert [row["review.id"] for row in rows] == local_frame["review.id"].tolist()
    expected = predictor.analyze(local_frame["text"], **keywords)
    assert any(expected)
    for row, aspects in zip(rows, expected, strict=True):
        row = row.asDict(recursive=True)
        defaults = {"theme": None, "language": row.get("language")}
        assert [defaults | aspect for aspect in row["aspects"]] == [
            asdict(aspect) | {"confidence": pytest.approx(aspect.confidence, abs=1e-4)}
            for aspect in aspects
        ]
