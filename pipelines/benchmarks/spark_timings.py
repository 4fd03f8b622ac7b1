"""Timing of `kerassent.serving.spark` on a local cluster."""

import os
import sys
import time
from typing import Any

import pandas as pd
import pyspark

import kerassent
from kerassent.serving import spark


def measure_predict(model: str, frame: pd.DataFrame) -> tuple[float, int]:
    """Return the seconds on two warm executors, and the rows that differ from the local result."""
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ |= {"SPARK_HOME": pyspark.__path__[0], "SPARK_SCALA_VERSION": "2.13"}
    builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
    session = builder.config("spark.ui.enabled", "false").getOrCreate()
    spark.predict(session.createDataFrame(frame[:100]).repartition(2), model).collect()
    start_time = time.perf_counter()
    scored = spark.predict(session.createDataFrame(frame), model)
    actual: Any = scored.drop("probabilities").toPandas()
    seconds = time.perf_counter() - start_time
    session.stop()
    expected = kerassent.load(model).predict_frame(frame)
    differs = (actual["confidence"] - expected["confidence"]).abs() > 1e-4
    for name in ("text", "polarity", "start", "end", "evidence", "error"):
        differs |= actual[name].astype("str").fillna("") != expected[name].astype("str").fillna("")
    return seconds, int(differs.sum())
