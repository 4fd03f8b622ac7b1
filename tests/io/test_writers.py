import csv
import json
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from kerassent.errors import KerassentError
from kerassent.io import serializers
from kerassent.io.readers import open_table, read_examples
from kerassent.io.writers import TABLE_SUFFIXES, check_output_path, write_atomically, write_table


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_values_round_trip(tmp_path, suffix):
    values = ["007", "NA", "12345678901234567890", ' a,"b"\n\tc', "'=x", "é😀"]
    if suffix not in (".csv", ".tsv"):
        values += ["=1+1", "@me"]
    frame = pd.DataFrame({"text": values, "aspect": "x"})
    write_table([frame[:3], frame[3:]], path := tmp_path / f"out{suffix}")
    assert open_table(path).head["text"].tolist() == values


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_unusual_values_give_a_readable_file(tmp_path, suffix):
    values = ["a\ud83d", "b\uffff\x00", "😀" * 20_000, {}, {"a": float("nan")}, float("inf")]
    values += [datetime(2024, 3, 1, tzinfo=UTC), b"\xff", 10**30, Decimal("1.5"), [1, "a"]]
    frame = pd.DataFrame([["Hot tea", *values]], dtype=object).rename(columns={0: "text"})
    write_table([frame], path := tmp_path / f"out{suffix}")
    head = open_table(path).head
    assert head.shape == frame.shape and head["text"].tolist() == ["Hot tea"]
    if suffix == ".jsonl":
        assert json.loads(path.read_text(), parse_constant=pytest.fail)["5"] == {"a": None}


def test_formulas_are_escaped(tmp_path):
    frame = pd.DataFrame({"text": ["=1+1", "- nice", "-1.5"]})
    for name in ("a.csv", "a.xlsx"):
        write_table([frame], tmp_path / name)
    with (tmp_path / "a.csv").open() as file:
        assert [row[0] for row in csv.reader(file)] == ["text", "'=1+1", "'- nice", "-1.5"]
    assert {c.data_type for c in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]} == {"s"}


def test_offsets_index_the_escaped_text(tmp_path):
    rows = [["@shop bad tea", "tea", 10, 13], ["@shop is bad", "@shop", 0, 5], ["tea", "tea", 0, 3]]
    frame = pd.DataFrame(rows, columns=["text", "aspect", "start", "end"]).assign(label="neg")
    write_table([frame], path := tmp_path / "a.csv", text_column="text")
    terms = [(row.text[row.start : row.end], row.aspect) for row in read_examples(path)]
    assert terms == [("tea", "tea"), ("@shop", "@shop"), ("tea", "tea")]

    frame = pd.DataFrame(
        {"a": "- tea", "b": "a tea", "column": ["a", "b", "a"], "start": [2, 2, None]}
    )
    write_table([frame], path, text_column=["a", "b"])
    assert open_table(path).head["start"].tolist() == ["3", "2", ""]


def test_rows_beyond_the_sheet_limit_continue_on_another(tmp_path, monkeypatch):
    monkeypatch.setattr(serializers, "_EXCEL_MAX_ROWS", 3)
    write_table([pd.DataFrame({"text": list("abc")})], path := tmp_path / "a.xlsx")
    sheets = [[cell.value for cell in sheet["A"]] for sheet in openpyxl.load_workbook(path)]
    assert sheets == [["text", "a", "b"], ["text", "c"]]


def test_parquet_columns_keep_their_types(tmp_path):
    table = pyarrow.table(
        {
            "small": pyarrow.array([1, None], pyarrow.int8()),
            "ratio": pyarrow.array([0.5, None], pyarrow.float32()),
            "time": pyarrow.array([1, 2], pyarrow.timestamp("ns", "Europe/Paris")),
            "price": pyarrow.array([Decimal("1.50"), None], pyarrow.decimal128(9, 2)),
            "group": pyarrow.array(["a", "b"]).dictionary_encode(),
            "blank": pyarrow.array([None, None], pyarrow.string()),
            "nested": [{"a": [1]}, None],
        }
    )
    pyarrow.parquet.write_table(table, source := tmp_path / "in.parquet")
    write_table([open_table(source).head], output := tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(output).equals(pyarrow.parquet.read_table(source))


def test_parquet_types_may_change_between_frames(tmp_path):
    rows = [{"a": None, "b": 1, "c": 2**60 + 1}, {"a": 2**60, "b": {"x": 1}, "c": 0.5, "d": [1]}]
    write_table([pd.DataFrame([row], dtype=object) for row in rows], tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict() == {
        "a": [None, 2**60],
        "b": ["1", '{"x": 1}'],
        "c": [str(2**60 + 1), "0.5"],
        "d": [None, [1]],
    }
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_interrupted_write_keeps_the_old_file(tmp_path, suffix):
    def iter_frames():
        yield pd.DataFrame({"a": [1]})
        raise SystemExit(143)

    (path := tmp_path / f"out{suffix}").write_text("old")
    with pytest.raises(SystemExit):
        write_table(iter_frames(), path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(path.name, "old")]


def test_replacement_keeps_the_mode_and_the_symbolic_link(tmp_path):
    (target := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(target)
    with write_atomically(link) as temporary_path:
        temporary_path.write_text("new")
        assert temporary_path.stat().st_mode & 0o077 == 0
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.csv", "is an input"),
        ("link.csv", "is an input"),
        ("a.doc", "Unknown output format"),
        ("directory.csv", "not a regular file"),
        ("a.csv/b.csv", "not a writable directory"),
    ],
)
def test_invalid_output_paths_are_rejected(tmp_path, name, message):
    (source := tmp_path / "a.csv").touch()
    (tmp_path / "link.csv").symlink_to(source)
    (tmp_path / "directory.csv").mkdir()
    with pytest.raises(KerassentError, match=message):
        check_output_path(tmp_path / name, [None, pd.DataFrame(), f"starter,{source}"])
