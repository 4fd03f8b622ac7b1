"""Reading unlabelled reviews: every row becomes a text or a row error."""

import csv
import gzip
import io
import json
import time
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kerassent.errors import KerassentError
from kerassent.io.options import Columns, ReadOptions
from kerassent.io.readers import open_table
from kerassent.io.records import CHUNK_ROWS

REVIEWS = ["<3 the pizza, truly", "[5 stars] Rude waiter; cold tea"]


@pytest.fixture
def open_file(tmp_path):
    def write_and_open(name, content, text=None, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(path, ReadOptions(**options, columns=Columns(text=text)), "texts")

    return write_and_open


def get_texts(table):
    column = table.find_text_column()
    return [text for chunk in table.iter_chunks() for text in chunk.get_strings(column)]


def get_errors(table):
    return {
        chunk.frame.index[position]: error
        for chunk in table.iter_chunks()
        for position, error in chunk.errors.items()
    }


def make_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


def make_archive(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "{0}\n\n{1}\n"),
        ("a.txt", "id\ttext\n1\t{0}\n2\t{1}\n"),
        ("a.txt", "Survey, May\n\nid\ttext\n1\t{0}\n2\t{1}\n"),
        ("a.txt", "```\nReview|stars\n{0}|5\n{1}|1\n```\n"),
        ("a.csv", "Review\n{0}\n{1}\n"),
        ("a.csv", "Q7\n{0}\n{1}\n"),
        ("a.csv", "# Exported: May\nreview\n{0}\n{1}\n"),
        ("a.csv", 'sep=,\nreview\n"{0}"\n{1}\n'),
        ("a.csv", 'March export\n\nreview\n"{0}"\n{1}\n'),
        ("a.csv", 'title,body\nA fine night out,"{0}"\nNever again for us,{1}\n'),
        ("a.csv", 'What did you think of our place?\n"{0}"\n{1}\n'),
        ("a.csv", 'Reviews\nid,opinion\n1,"{0}"\n2,{1}\n'),
        ("a.csv", 'Report,Reviews\nBy,Ana\n\nid,review\n1,"{0}"\n2,{1}\n'),
        ("a.csv", ',words\n0,"{0}"\n1,{1}\n'),
        ("a.csv", 'shop,words\nAldi,"{0}"\nTarget,{1}\n'),
        ("a.csv", 'Guest Review,Response\n"{0}",We thank you very much\n{1},We are sorry for it\n'),
        ("a.csv", 'Review Title,Review Text,Developer Reply Text\n,"{0}",So kind of you\n,{1},\n'),
        (
            "a.csv",
            'Q1,Q2\nRating,Comments\n"{{""ImportId"":""1""}}","{{""ImportId"":""2""}}"\n'
            '4,"{0}"\n2,{1}\n',
        ),
        ("a.csv", 'Respondent ID,Where?,,Why?\n,Home,Work,Other\n1,Home,,"{0}"\n2,,Work,{1}\n'),
        ("a.dat", "{0}$LABEL$1\n{1}$LABEL$0\n"),
        (
            "a.json",
            '{{"message": "ok", "data": {{"items": [{{"body": "{0}"}}, {{"body": "{1}"}}]}}}}',
        ),
        ("a.json", '{{"text": {{"0": "{0}", "1": "{1}"}}, "id": {{"0": 1, "1": 2}}}}'),
        ("a.json", '{{"text": ["{0}", "{1}"]}}'),
        ("a.json", '["{0}", "{1}"]'),
        ("a.jsonl", '[{{"text": "{0}"}},\n{{"text": "{1}"}}]'),
        (
            "a.jsonl",
            '{{"post": {{"title": "A b c", "body": "{0}"}}}}\n{{"post": {{"body": "{1}"}}}}',
        ),
        (
            "a.xml",
            "<a><sentence><text><![CDATA[{0}]]></text><Opinion/><Opinion/></sentence>"
            "<sentence><text>{1}</text></sentence></a>",
        ),
    ],
)
def test_layouts_give_the_same_reviews(open_file, name, content):
    assert get_texts(open_file(name, content.format(*REVIEWS))) == REVIEWS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            "review\nHot tea,cold cake\nBad bed,nice view\n",
            ["Hot tea,cold cake", "Bad bed,nice view"],
        ),
        (
            "a.csv",
            'review\n"Hot tea.\nOld cake."\n"Top" soup\n',
            ["Hot tea.\nOld cake.", '"Top" soup'],
        ),
        (
            "a.tsv",
            'id\ttext\n1\t"Hot tea\n2\tOld cake\n3\tA 9"\n',
            ['"Hot tea', "Old cake", 'A 9"'],
        ),
        ("a.csv", 'id,text\n1,"Hot tea\nand cake, too"\n', ["Hot tea\nand cake, too"]),
        ("a.csv", "product,review\nAcme Quiet Travel Kettle,Boils fast\n", ["Boils fast"]),
        ("a.csv", "text\n'=not a formula\n", ["'=not a formula"]),
        ("a.csv", "店,感想,分\n北京,菜很好吃但是服务员很慢,3\n", ["菜很好吃但是服务员很慢"]),
        ("a.csv", "ร้าน,ความเห็น,ดาว\nสยาม,อาหารอร่อยมากแต่บริการช้า,3\n", ["อาหารอร่อยมากแต่บริการช้า"]),
        (
            "a.txt",
            "Good soup.\ncontent\nprice,content\nOld tea.",
            ["Good soup.", "content", "price,content", "Old tea."],
        ),
        ("a.jsonl", '{"text": "Hot tea \\ud83d"}', ["Hot tea \ufffd"]),
        ("a.csv.gz", gzip.compress(b"text\nHot tea\n", mtime=0), ["Hot tea"]),
        ("a.zip", make_archive({"a.csv": "text\nHot tea\n", "__MACOSX/._a.csv": ""}), ["Hot tea"]),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_texts_are_read_unchanged(open_file, name, content, expected):
    assert get_texts(open_file(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Loved the cake\nThe tea was cold.\n", "`header_row`"),
        ("a.csv", "Terrible\nThe tea was cold.\n", "`header_row`"),
        ("a.csv", "1,Hot tea\n2,Old cake\n", "`header_row`"),
        ("a.csv", "Aldi,Hot tea\nAldi,Old cake\n", "`header_row`"),
        ("a.csv", "pros,cons\nThe tea was hot,The cake was old\n", "'pros', 'cons'.*`text_column`"),
        ("a.csv", "id,owner reply\n1,We thank you so much\n", "`text_column`"),
        ("a.json", '{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "`sheet`"),
        ("a.xlsx", make_workbook(a=[["text"], ["x"]], b=[["id", "review"], [1, "y"]]), "`sheet`"),
        ("a.xlsx", make_archive({"a.csv": "text"}), "damaged"),
        ("a.csv.gz", gzip.compress(b"text\nHot tea\n")[:-9], "damaged"),
        ("a.zip", make_archive({"a.csv": "text", "b.csv": "text"}), "one file"),
        ("a.pdf", "%PDF", "not supported"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_ambiguous_or_damaged_files_name_the_cause(open_file, name, content, message):
    with pytest.raises(KerassentError, match=f"{name}.*{message}"):
        get_texts(open_file(name, content))


def test_options_override_detection(open_file):
    assert get_texts(open_file("a.csv", "Hot tea\nOld cake, too\n", header_row=0)) == [
        "Hot tea",
        "Old cake, too",
    ]
    assert get_texts(open_file("a.csv", "Words\nHot tea\n", text="words")) == ["Hot tea"]
    assert get_texts(open_file("a.csv", "text\nWords\nHot tea\n", header_row=2)) == ["Hot tea"]
    assert get_texts(open_file("a.csv", "id~text\n1~Hot tea\n", delimiter="~")) == ["Hot tea"]
    assert get_texts(open_file("a.csv", "text\nHot tea\n", format="lines")) == ["text", "Hot tea"]
    assert get_texts(open_file("a.csv", b"text\n\xa35 tea\n", encoding="cp1252")) == ["£5 tea"]
    table = open_file("a.csv", "text\nHot tea\n".encode("utf-8-sig"), encoding="utf-8")
    assert list(table.head) == ["text"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("format", "doc"), ("encoding", "utf-9"), ("delimiter", "::"), ("header_row", -1)],
)
def test_invalid_options_are_rejected(name, value):
    with pytest.raises(KerassentError, match=f"`{name}`"):
        ReadOptions(**{name: value})


@pytest.mark.parametrize(
    ("name", "content", "number", "message"),
    [
        ("a.csv", b"id,text\n1,Hot tea\n2,Old cake, bad\n3,Ok\n", 3, "3 cells"),
        ("a.csv", b"id,text\n1,Hot tea\nand old cake\n3,Ok\n", 3, "1 cell"),
        ("a.csv", b'id,text\n1,Hot tea\n"2","A "top" cake"\n3,Ok\n', 3, "invalid quoting"),
        ("a.csv", b'id,text\n1,Hot tea\n2,"Cake\n3,Soup\n4,A 9"\n5,Ok\n', 3, "merges 3 lines"),
        ("a.csv", b"id,text\n1,Hot tea\n2,caf\xe9\n3,Ok\n", 3, "`encoding`"),
        ("a.txt", b"Hot tea\ncaf\xe9\nOk\n", 2, "`encoding`"),
        ("a.jsonl", b'{"text": "Hot tea"}\n{"text": \n{"text": "Ok"}\n', 2, "not JSON"),
    ],
)
def test_unreadable_row_does_not_affect_the_others(open_file, name, content, number, message):
    table = open_file(name, content, encoding="utf-8")
    assert get_texts(table) == ["Hot tea", "", "Ok"]
    assert list(errors := get_errors(table)) == [number]
    assert message in errors[number]


def test_statement_accounts_for_every_row(open_file, tmp_path):
    table = open_file("a.csv", "May export\nid;content\n1;Hot tea\nid;content\n2;Old;cake\n")
    get_texts(table)
    assert table.describe(["content"]) == (
        f"Read 2 rows of {tmp_path / 'a.csv'} (UTF-8, semicolon, header in row 2, 1 title row "
        "above it); text column: content; skipped 1 repeated header row; 1 unreadable row"
    )
    assert table.options == ReadOptions("csv", "ascii", ";", 2)


def test_sheets_with_the_same_columns_are_concatenated(open_file):
    content = make_workbook(
        About=[["Notes on the export"], ["Ask the desk for help with it"]],
        May=[["Guests"], [], [None, "id", "review"], [None, 1, REVIEWS[0]]],
        June=[["Review", "ID"], [REVIEWS[1], datetime(2024, 6, 1)]],
    )
    table = open_file("a.xlsx", content)
    frame = pd.concat(chunk.frame for chunk in table.iter_chunks())
    assert frame[["id", "review", "sheet"]].to_numpy().tolist() == [
        [1, REVIEWS[0], "May"],
        [datetime(2024, 6, 1), REVIEWS[1], "June"],
    ]
    assert frame.index.tolist() == [4, 2]
    assert "not read: 'About'" in table.describe(["review"])
    assert get_texts(open_file("a.xlsx", content, sheet="June")) == REVIEWS[1:]


def test_key_after_the_first_chunk_is_a_column(open_file):
    content = '{"text": "a", "aspect": "a"}\n' * CHUNK_ROWS + '{"text": "a", "start": 0, "end": 1}'
    assert open_file("a.jsonl", content).find_roles().keys() == {"text", "aspect", "start", "end"}


def test_rare_keys_share_one_column(open_file):
    lines = (json.dumps({"text": "Hot tea", f"key{index}": index}) for index in range(3000))
    frame = open_file("a.jsonl", "\n".join(lines)).head
    assert frame.iloc[-1].to_dict() == {"text": "Hot tea", "other_fields": '{"key2999": 2999}'}


def test_blank_columns_take_linear_time(open_file):
    start = time.process_time()
    table = open_file("a.csv", "".join(f"{c}{',' * 4000}x\n" for c in ("text", "Hot tea")))
    assert get_texts(table) == ["Hot tea"]
    assert time.process_time() - start < 5


def test_data_frame_keeps_its_index_and_excluded_columns_are_ignored():
    frame = pd.DataFrame({"when": ["Posted on the 3rd of May"], "words": REVIEWS[:1]}, index=[7])
    table = open_table(frame)
    assert table.find_text_column(exclude=["when"]) == "words"
    assert next(table.iter_chunks()).frame.equals(frame)


FRAGMENTS = ["tea", "Target", "review", "text", "5", "好", "😀", "é", "=", "'", " ", *',;|\t"\n']
CELLS = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    titles=st.lists(st.sampled_from(["Reviews", "May, 2024", "Store: Target", "评论"]), max_size=2),
    index_name=st.sampled_from([None, "", "id"]),
    delimiter=st.sampled_from(",;\t|"),
    text_name=st.sampled_from(["text", "Customer Review", "评论"]),
    rows=st.lists(st.tuples(CELLS.filter(str.strip), CELLS), min_size=1, max_size=6),
)
def test_each_row_of_a_generated_table_is_returned(
    tmp_path_factory, titles, index_name, delimiter, text_name, rows
):
    grid = [[text_name, "store"], *map(list, rows)]
    if index_name is not None:
        grid = [[index - 1 if index else index_name, *row] for index, row in enumerate(grid)]
    path = tmp_path_factory.getbasetemp() / "property.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([*([title] for title in titles), *grid])
    table = open_table(path, ReadOptions(encoding="utf-8"), "texts")
    (chunk,) = table.iter_chunks()
    assert chunk.frame[text_name].tolist() == [text for text, _ in rows]
