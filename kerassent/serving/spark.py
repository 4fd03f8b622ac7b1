"""Scoring and analyzing Spark DataFrames, with one predictor in each Python worker."""

import hashlib
import tarfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from pyspark import SparkFiles
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

from kerassent.io.columns import get_strings
from kerassent.io.options import Columns, ReadOptions
from kerassent.io.readers import open_table
from kerassent.io.writers import write_atomically
from kerassent.presets.loading import load
from kerassent.runtime import get_cache_directory

if TYPE_CHECKING:
    from kerassent.inference.predictor import Predictor
    from kerassent.inference.themes import ThemeSource

# The result columns that are neither strings nor backed by Arrow.
_RESULT_TYPES = {
    "confidence": types.DoubleType(),
    "probabilities": types.MapType(types.StringType(), types.DoubleType()),
    "start": types.IntegerType(),
    "end": types.IntegerType(),
}
# pandas would round a 64-bit integer in a column that has a null, and convert NaN to null.
_TYPES_SENT_AS_STRINGS = (types.IntegralType, types.FloatType, types.DoubleType)
_SAMPLE_ROW_COUNT = 1000

type ChunkFunction = Callable[[Predictor, pd.DataFrame], pd.DataFrame]


def predict(frame: DataFrame, model: str | Path | None = None, **columns: str) -> DataFrame:
    """Predict the polarity of each row's aspect, on the executors.

    Args:
        frame: Texts with their aspects.
        model: An export's directory on the driver, or the name of a preset. By default, as in
            `kerassent.load`, each text's language selects the preset.
        **columns: The column for `text`, `aspect`, `category`, `start` or `end`, where it has
            another name.

    Returns:
        `frame`'s rows and columns, followed by the columns that `Predictor.predict_frame` adds.

    Example:
        >>> spark.predict(reviews, text="review").show()  # doctest: +SKIP
    """
    sample = frame.limit(_SAMPLE_ROW_COUNT).toPandas()
    roles = open_table(sample, ReadOptions(columns=Columns(**columns))).find_roles()
    return _map_chunks(
        frame,
        load(model),
        lambda predictor, chunk: predictor.append_predictions(chunk, roles),
        is_routed=model is None,
    )


def analyze(
    frame: DataFrame,
    model: str | Path | None = None,
    aspects: Sequence[str] = (),
    *,
    text: str | None = None,
    themes: ThemeSource | None = None,
) -> DataFrame:
    """Extract the aspects of each row, on the executors.

    Args:
        frame: The reviews.
        model: An export's directory on the driver, or the name of a preset. By default, as in
            `kerassent.load`, each text's language selects the preset.
        aspects: Terms to search for and score, in place of extraction.
        text: The name of the text column. By default it is detected.
        themes: Theme names, example phrases by name, or the path of a TOML file. They are refined
            once, on the first 1,000 rows, so every partition uses the same themes.

    Returns:
        `frame`'s rows and columns, followed by `language` if the model detects it, an array
        `aspects`, and `error`.

    Example:
        >>> spark.analyze(reviews, themes=["food", "service"]).show()  # doctest: +SKIP
    """
    sample = frame.limit(_SAMPLE_ROW_COUNT).toPandas()
    column = open_table(sample, ReadOptions(columns=Columns(text=text)), "texts").find_text_column()
    driver_predictor = load(model)
    if themes is not None:
        analyzer = driver_predictor.create_analyzer(aspects, themes)
        analyzer.analyze({"text": get_strings(sample, column)})
        themes = analyzer.themes
    function = partial(_analyze_chunk, column, aspects, themes)
    return _map_chunks(frame, driver_predictor, function, is_routed=model is None)


# At module level, because pickling a nested function evaluates its annotations.
def _analyze_chunk(
    column: Hashable,
    aspects: Sequence[str],
    themes: ThemeSource | None,
    predictor: Predictor,
    chunk: pd.DataFrame,
) -> pd.DataFrame:
    analyzer = predictor.create_analyzer(aspects, themes)
    return analyzer.analyze({"text": get_strings(chunk, column)}).to_review_frame(chunk)


def _map_chunks(
    frame: DataFrame, predictor: Predictor, function: ChunkFunction, *, is_routed: bool
) -> DataFrame:
    archive = _create_archive(predictor.path)
    frame.sparkSession.sparkContext.addArchive(str(archive))
    archive_name, input_names = archive.name, frame.columns

    def map_partition(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            worker_predictor = _load_on_worker(archive_name, is_routed)
            result = function(worker_predictor, chunk.set_axis(input_names, axis=1))
            yield result.set_axis(_make_index_names(result.shape[1]), axis=1)

    # A row whose values are its columns' types shows each input column's final index and name.
    input_types = [field.dataType for field in frame.schema]
    probe = function(predictor, pd.DataFrame([input_types], columns=input_names, dtype=object))
    output_types, transfer_schema = [], types.StructType()
    for index, (name, column) in enumerate(probe.items()):
        is_input = isinstance(column.iloc[0], types.DataType)
        data_type = column.iloc[0] if is_input else _get_result_type(name, column)
        output_types.append(data_type)
        transfer_schema.add(str(index), _get_transfer_type(data_type) if is_input else data_type)
    inputs = _cast_columns(frame, list(map(_get_transfer_type, input_types)))
    outputs = inputs.mapInPandas(map_partition, transfer_schema)
    return _cast_columns(outputs, output_types).toDF(*probe.columns)


def _get_result_type(name: str, column: pd.Series) -> types.DataType:
    if isinstance(column.dtype, pd.ArrowDtype):
        return from_arrow_type(column.dtype.pyarrow_dtype)
    return _RESULT_TYPES.get(name, types.StringType())


def _get_transfer_type(data_type: types.DataType) -> types.DataType:
    return types.StringType() if isinstance(data_type, _TYPES_SENT_AS_STRINGS) else data_type


def _make_index_names(column_count: int) -> list[str]:
    """Return placeholder column names, since mapInPandas fails on a name that contains a dot."""
    return list(map(str, range(column_count)))


def _cast_columns(frame: DataFrame, data_types: list[types.DataType]) -> DataFrame:
    names = _make_index_names(len(data_types))
    columns = [functions.col(n).cast(t) for n, t in zip(names, data_types, strict=True)]
    return frame.toDF(*names).select(columns)


def _create_archive(version_directory: Path) -> Path:
    """Archive an export under a name derived from its content. Spark ships a name only once."""
    files = ("saved_model.pb", "variables/variables.index")
    digest = hashlib.sha256(b"".join((version_directory / file).read_bytes() for file in files))
    path = get_cache_directory() / f"spark-{digest.hexdigest()[:16]}.tar"
    if not path.exists():
        with write_atomically(path) as temporary_path, tarfile.open(temporary_path, "w") as archive:
            archive.add(version_directory.resolve(), "1")
    return path


@cache
def _load_on_worker(archive_name: str, is_routed: bool) -> Predictor:
    predictor = load(SparkFiles.get(archive_name), threads_per_op=1)
    from kerassent.presets.routing import RoutedPredictor  # after `load` has configured TensorFlow

    return RoutedPredictor(predictor) if is_routed else predictor
