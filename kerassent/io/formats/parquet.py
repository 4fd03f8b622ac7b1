"""Parquet files."""

from collections.abc import Iterator

import pandas as pd
import pyarrow.parquet

from kerassent.io.input_file import InputFile
from kerassent.io.options import ReadOptions
from kerassent.io.records import CHUNK_ROWS, Chunk, Reader, RowUnit


def open_parquet(file: InputFile, options: ReadOptions, unit: RowUnit) -> Reader:
    """Read a Parquet file into Arrow-backed columns, which keep their types in Parquet output."""

    def iter_chunks() -> Iterator[Chunk]:
        number = 1
        with file.open_binary() as stream:
            for batch in pyarrow.parquet.ParquetFile(stream).iter_batches(CHUNK_ROWS):
                frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
                frame.index = pd.RangeIndex(number, number + len(frame), name="row")
                number += len(frame)
                yield Chunk(frame)

    return Reader(options, iter_chunks, ["Parquet"])
