"""Reading labelled data: tables, research formats and the exports of annotation tools."""

import json
import zipfile

import openpyxl
import pandas as pd
import pytest

from kerassent.errors import KerassentError
from kerassent.io.cells import parse_offset
from kerassent.io.options import Columns, ReadOptions
from kerassent.io.readers import read_documents, read_examples
from kerassent.schema.documents import Annotation, AnnotationScheme, Span
from kerassent.schema.examples import Example

EXPECTED = [
    Example("The crème brûlée, at last, was très good.", "crème brûlée", label="positive"),
    Example("None of the NA beers were cold.", "NA", label="negative"),
]
ROWS = [[example.text, example.aspect, example.label] for example in EXPECTED]


def format_table(header="text,aspect,label", delimiter=",", gap="", suffix=""):
    lines = [delimiter.join([f'"{text}"', aspect, label]) + suffix for text, aspect, label in ROWS]
    return f"{header}{suffix}\n" + f"\n{gap}".join(lines) + "\n"


@pytest.fixture
def read_file(tmp_path):
    def write_and_read(name, content, reader=read_examples, **columns):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(path, ReadOptions(columns=Columns(**columns)))

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        format_table(),
        format_table("text;aspect;label", ";"),
        format_table("text\taspect\tlabel", "\t"),
        format_table("text|aspect|label", "|"),
        format_table("text, aspect, label", ", "),
        format_table(" Text ,ASPECT,Label"),
        format_table("sentence,term,polarity"),
        format_table("review,aspect,label"),
        format_table(gap="\n,,\n"),
        format_table(suffix=",,"),
        format_table(gap="text,aspect,label\n"),
        "Reviews, March\n\n" + format_table(),
        f"```csv\n{format_table()}```\n",
        "sep=;\n" + format_table("text;aspect;label", ";"),
        format_table().replace("\n", "\r\n"),
        format_table().replace("\n", "\r"),
        format_table().replace("positive", " Positive "),
        format_table().replace("negative", "ＮＥＧＡＴＩＶＥ."),
        format_table().encode("utf-8-sig"),
        format_table().encode("utf-16"),
        format_table().encode("cp1252"),
    ],
)
def test_table_variants_give_the_same_examples(read_file, content):
    assert read_file("reviews.CSV", content) == EXPECTED


def test_workbook_with_cover_sheet_and_title(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet()
    for row in [["Reviews"], [], ["Text", "Aspect", "Label"], *ROWS]:
        sheet.append(row)
    workbook.save(tmp_path / "reviews.xlsx")
    examples = read_examples(tmp_path / "reviews.xlsx")
    assert examples == EXPECTED
    assert examples[1].origin.endswith("reviews.xlsx, row 5")


def test_quotes_in_unquoted_tsv_are_text(read_file):
    (example,) = read_file("a.tsv", 'text\taspect\tlabel\n"Fresh" fish\tfish\t-1\n')
    assert example.text == '"Fresh" fish'


def test_named_columns(read_file):
    assert read_file("a.csv", format_table("a,b,c"), text="A", aspect="b", label="c") == EXPECTED


def test_late_accent_determines_the_encoding(read_file):
    header, _, rows = format_table().partition("\n")
    content = f"{header}\n" + "plain tea,tea,1\n" * 15_000 + rows
    assert read_file("a.csv", content.encode("cp1252"))[-2:] == EXPECTED


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([1, 1.0, "+1", -1, 0], ["1", "1", "1", "-1", "0"]),
        (["positive", "POS", 1, "neg", -1], ["positive"] * 3 + ["negative"] * 2),
        (["positive", 1, "negative"], ["positive", "positive", "negative"]),
        (["pos", "neg"], ["pos", "neg"]),
        ([1, 2, "positive"], ["1", "2", "positive"]),
    ],
)
def test_label_aliases_are_merged(labels, expected):
    frame = pd.DataFrame({"text": "a", "category": "b", "label": labels})
    assert [example.label for example in read_examples(frame)] == expected


@pytest.mark.parametrize(
    ("cell", "offset"),
    [
        ("12.0", 12),
        ("12,0", 12),
        ("1.2E+01", 12),
        (" ", -1),
        ("1.5", -2),
        ("1,000", -2),
        ("inf", -2),
    ],
)
def test_parse_offset(cell, offset):
    assert parse_offset(cell) == offset


def test_dates_named_start_and_end_are_not_offsets(read_file):
    (example,) = read_file("a.csv", "text,aspect,label,start,end\nok tea,tea,1,2026-01-02,noon")
    assert (example.start, example.end) == (-1, -1)


def test_setfit_ordinal_counts_substrings(read_file):
    examples = read_file("a.csv", "text,span,label,ordinal\nsteak and tea,tea,1,1\ntea,tea,1,4\n")
    assert [(example.start, example.end) for example in examples] == [(10, 13), (-2, -2)]


def test_repeated_term_is_resolved_by_mention(read_file):
    text = "Tea was hot but the steak and the iced tea were not"
    examples = read_file("a.csv", f"text,aspect,label\n{text},tea,pos\n{text},tea,neg\n")
    assert [(example.start, example.label) for example in examples] == [(0, "pos"), (39, "neg")]


def test_semeval_xml(read_file):
    content = """<?xml version="1.0"?><Reviews><sentence><text>Tea &amp; cake</text><Opinions>
        <Opinion target="cake" category="FOOD#QUALITY" polarity="positive" from="6" to="10"/>
        <Opinion target="NULL" category="RESTAURANT#GENERAL" polarity="neutral" from="0" to="0"/>
        </Opinions></sentence></Reviews>"""
    assert read_file("a.xml.gold", content) == [
        Example("Tea & cake", "cake", "FOOD#QUALITY", 6, 10, "positive"),
        Example("Tea & cake", "", "RESTAURANT#GENERAL", label="neutral"),
    ]


def test_every_target_marker_is_replaced(read_file):
    assert read_file("a.raw", "oh $T$ , dear $T$\nmy phone\n-1\n") == [
        Example("oh my phone , dear my phone", "my phone", "", 3, 11, "-1")
    ]


def test_arts_offsets_are_repaired(read_file):
    row = {"sentence": "A fine Tea", "term": "tea", "polarity": "positive", "from": 2, "to": 5}
    (example,) = read_file("a.json", json.dumps({"1": row}, indent=1))
    assert (example.start, example.end) == (7, 10)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "text,aspect,label\n", "no rows"),
        ("a.csv", "text,label\nok,1\n", "`aspect_column`"),
        ("a.csv", "a,b,aspect,label\nit is so good,it is so bad,it,1\n", "`text_column`"),
        ("a.csv", "text,Text,aspect,label\na,b,a,1\n", "two columns"),
        ("a.csv", "text,text,aspect,label\na,b,a,1\n", "two columns"),
        ("a.csv", "text,aspect,label\nok,ok,1\n\nok,ok,\n", "row 4: the label is blank"),
        ("a.csv", "text,aspect,label\nwell, ok,ok,1\n", "row 2: 4 cells"),
        ("a.csv", 'text,aspect,label\nok,ok,1\n"ok, so,ok,1\nok,ok,1\n', "row 3"),
        ("a.csv", "text,aspect,label\na,a,postive\n" + "a,a,positive\n" * 10, "row 2: .* misspel"),
        ("a.csv", "text,aspect,label\nok tea,tea,1\nok tea,tea,0\n", "row 2: .* mentions it 1"),
        ("a.csv", "text,aspect,opinion,label\nok tea,tea,hot,1\n", "row 2: the opinion 'hot'"),
        ("a.jsonl", '{"text": "a", "term": "a", "label": 1}\n{"text": \n', "line 2: not JSON"),
        ("a.jsonl", "[1]\n", "line 1: expected an object"),
        ("a.jsonl", '{"text": "😀 tea", "label": [[1, 4, "pos"]]}', "line 1: the offset 1"),
        ("a.conll", "Hot O\ntea\n", "line 2: expected a token and a tag"),
        ("a.txt", "Hot tea####[([5], [0], 'POS')]", "line 1: expected"),
        ("a.raw", "a $T$\nb\n1\nc $T$\nd\n", "line 4: expected three lines"),
        ("a.xml", "<a><b></a>", "line 1"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "y">]><a>&x;</a>', "entities"),
        ("a.xlsx", "text", "damaged"),
        ("a.parquet", "text", "damaged"),
    ],
)
def test_invalid_files_name_the_cause(read_file, name, content, message):
    with pytest.raises(KerassentError, match=f"{name}.*{message}"):
        read_file(name, content)


TEXT, BARE_TEXT = "😀 Fine green tea , rude staff", "We came at noon"
CSV_TWIN = f"""text,aspect,start,end,label
"{TEXT}",green tea,7,16,positive
"{TEXT}",staff,24,29,negative
"""
UTF16_SPANS = [[8, 17, "positive"], [24, 30, "negative"]]  # the second includes a space
REGIONS = [
    {"start": 7, "end": 16, "text": "green tea", "labels": ["Positive"]},
    {"start": 25, "end": 30, "text": "staff", "labels": ["Negative"]},  # in UTF-16 units
]
ENTITIES = [dict(zip(("start_offset", "end_offset", "label"), s, strict=True)) for s in UTF16_SPANS]


def format_json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def format_tags(*tag_lists, delimiter=" ", bare_tag="O"):
    sentences = [zip(TEXT.split(), tags.split(","), strict=True) for tags in tag_lists]
    sentences.append((word, bare_tag) for word in BARE_TEXT.split())
    return "\n".join("".join(f"{w}{delimiter}{tag}\n" for w, tag in each) for each in sentences)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", format_tags("O,O,B-POS,I-POS,O,O,B-NEG", delimiter="\t")),
        ("a.txt", format_tags("O,O,T-POS,T-POS,O,O,T-NEG")),
        (
            "a.conll",
            "-DOCSTART- -X- O\n"
            + format_tags("O,O,B-Positive,I-Positive,O,O,B-Negative", delimiter=" -X- _ "),
        ),
        (
            "a.dat.atepc",
            format_tags(
                "O -999,O -999,B-ASP Positive,I-ASP Positive,O -999,O -999,B-ASP -999",
                "O -999,O -999,O -999,O -999,O -999,O -999,B-ASP Negative",
                bare_tag="O -999",
            ),
        ),
        ("a.txt", f"{TEXT}####[([2, 3], [1], 'POS'), ([6], [5], 'NEG')]\n{BARE_TEXT}####[]\n"),
        (
            "a.json",
            json.dumps(
                [
                    {"id": 1, "data": {"review": "Not annotated yet"}, "annotations": []},
                    {
                        "id": 2,
                        "data": {"review": TEXT},
                        "annotations": [
                            {"result": [{"value": REGIONS[0]}]},
                            {"result": [{"value": region} for region in REGIONS]},
                            {"result": [], "was_cancelled": True},
                        ],
                    },
                    {"id": 3, "data": {"review": BARE_TEXT}, "annotations": [{"result": []}]},
                ]
            ),
        ),
        (
            "a.json",
            json.dumps(
                [
                    {"id": 1, "text": "Not annotated yet"},
                    {"id": 2, "text": TEXT, "annotation_id": 1, "terms": REGIONS[:1]},
                    {"id": 2, "text": TEXT, "annotation_id": 2, "terms": REGIONS},
                    {"id": 3, "text": BARE_TEXT, "annotation_id": 3},
                ]
            ),
        ),
    ],
    ids=["conll", "unified", "studio-conll", "atepc", "aste", "studio", "studio-min"],
)
def test_label_formats_match_their_csv_twin(read_file, name, content):
    assert read_file(name, content) == read_file("twin.csv", f"{CSV_TWIN}{BARE_TEXT},,,,\n")


@pytest.mark.parametrize(("key", "spans"), [("label", UTF16_SPANS), ("entities", ENTITIES)])
def test_doccano_matches_its_csv_twin(read_file, tmp_path, key, spans):
    expected = read_file("twin.csv", CSV_TWIN)
    unannotated = format_json_lines({"id": 1, "text": BARE_TEXT, key: [], "Comments": []})
    annotated = format_json_lines({"id": 2, "text": TEXT, key: spans, "Comments": []})
    assert read_file("all.jsonl", unannotated + annotated) == expected
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("ana.jsonl", unannotated + annotated)
        archive.writestr("bo.jsonl", annotated)
        archive.writestr("cy.jsonl", format_json_lines({"id": 2, "text": TEXT, key: []}))
    assert read_examples(tmp_path / "export.zip") == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Hot but weak tea####[([3], [0], 'POS'), ([3], [2], 'NEG')]"),
        ("a.csv", "text,term,opinion,label\n{0},tea,Hot,pos\n{0},tea,weak,neg\n"),
        ("a.csv", "text,term,opinion_start,opinion_end,label\n{0},tea,0,3,1\n{0},tea,8,12,-1\n"),
    ],
)
def test_documents_keep_opinion_spans(read_file, name, content):
    content = content.format("Hot but weak tea")
    (document,) = read_file(name, content, read_documents)
    assert document.scheme == AnnotationScheme("opinionated", "aste")
    assert document.annotations == (
        Annotation(Span(13, 16), (Span(0, 3),), polarity="positive"),
        Annotation(Span(13, 16), (Span(8, 12),), polarity="negative"),
    )
    assert [(example.aspect, example.label) for example in read_file(name, content)] == [
        ("tea", "")
    ]


def test_documents_without_opinions_annotate_all_terms(read_file):
    documents = read_file("a.csv", f"{CSV_TWIN}{BARE_TEXT},,,,\n", read_documents)
    assert [len(document.annotations) for document in documents] == [2, 0]
    assert documents[0].scheme == AnnotationScheme("all")
    content = "text,aspect,label\n" + "Hot tea,tea,1\n" * 20 + "Hot tea,cake,1\n"
    with pytest.raises(KerassentError, match="row 22: the term 'cake' is not in the text"):
        read_file("a.csv", content, read_documents)
