"""Timings of each table reader and writer, without a model."""

import gzip
from pathlib import Path

import pandas as pd

from benchmarks.timing import measure_seconds
from kerassent.io.readers import open_table
from kerassent.io.writers import TABLE_SUFFIXES, write_table


def measure_formats(frame: pd.DataFrame, directory: Path) -> list[list[str | float]]:
    """Return each format's suffix, megabytes, rows written per second and rows read per second."""

    def read_file(path: Path) -> None:
        row_count = sum(map(len, open_table(path, unit="texts").iter_chunks()))
        if row_count != len(frame):
            raise RuntimeError(f"Read {row_count} rows of {path}; expected {len(frame)}.")

    def measure_format(suffix: str) -> list[str | float]:
        path = directory / f"table{suffix}"
        write_rate: str | float = ""
        if suffix in TABLE_SUFFIXES:
            write_rate = len(frame) / measure_seconds(lambda: write_table([frame], path), 1)
        read_rate = len(frame) / measure_seconds(lambda: read_file(path), 1)
        return [f"`{suffix}`", path.stat().st_size / 1e6, write_rate, read_rate]

    (directory / "table.csv.gz").write_bytes(gzip.compress(frame.to_csv(index=False).encode()))
    frame.to_json(directory / "table.json", orient="records")
    (directory / "table.txt").write_text("".join(f"{text}\n" for text in frame["text"]), "utf-8")
    return [measure_format(suffix) for suffix in (*TABLE_SUFFIXES, ".csv.gz", ".json", ".txt")]
