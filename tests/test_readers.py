import csv
import gzip
import io
import json
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support import write, write_table

from seqkit import SeqkitError, limits
from seqkit.config import FileOptions
from seqkit.data.files import read_lines, read_text
from seqkit.data.labelled import read_labelled, read_texts

ROWS = [("Li", "X"), ("Müller", "Y"), ("007", "X"), ("NA", "Y"), ("de la Cruz", "X"), ("Wu", "Y")]
BODY = "".join(f"{text},{label}\n" for text, label in ROWS)
CLEAN = "text,label\n" + BODY


def read(source, **options):
    data = read_labelled(source, FileOptions(**options))
    return list(zip(data.inputs, data.labels, strict=True))


def texts(path, **options):
    return [text for chunk in read_texts(path, FileOptions(**options)) for text in chunk.inputs]


SAVED_AS = {
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "upper-case header": "TEXT, Label\n" + BODY,
    "unknown header": "who,where\n" + BODY,
    "label first": "".join(f"{label},{text}\n" for text, label in ROWS),
    "an id column": "id,label,text\n" + "".join(f"{i},{y},{x}\n" for i, (x, y) in enumerate(ROWS)),
    "a title": "My export\n\n" + CLEAN,
    "a padded title": "My export,\n,\n" + CLEAN,
    "a title with a comma": "Exported on Monday, by hand\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "spare columns": CLEAN.replace("\n", ",,\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes": "".join(f'"{text}", "{label}"\n' for text, label in ROWS),
    "label spellings": CLEAN.replace("Wu,Y", "Wu, y "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "joined files": CLEAN.replace("NA,", "text,label\nNA,"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert read(write("data.csv", content)) == ROWS


def test_other_formats_read_the_same():
    frame = pl.DataFrame(ROWS, ["text", "label"], orient="row")
    frame.write_parquet("data.parquet")
    frame.write_ndjson("data.jsonl")
    write("data.CSV.gz", gzip.compress(CLEAN.encode()))
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["A title"], [], ["text", "label"], *ROWS]):
            sheet.write_row(i, 0, row)
    files = map(Path, ["data.parquet", "data.jsonl", "data.CSV.gz", "data.xlsx"])
    for source in (*files, frame, frame.to_dicts(), frame.to_dict(as_series=False), ROWS):
        assert read(source) == ROWS


@given(
    st.lists(st.text('ab ,;"\t\n张', min_size=1).map(lambda own: f"x{own}x"), min_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_the_csv_module_writes_is_read_back(cells, separator, encoding):
    rows = [(cell, "AB"[i % 2]) for i, cell in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("text", "label"), *rows])
    assert read(write("data.csv", text.getvalue(), encoding)) == rows


@given(
    st.lists(st.text("ab 张\u2028\x0c", min_size=1), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_lines_survive_any_block_boundary(monkeypatch, lines, end):
    monkeypatch.setattr("seqkit.data.files._BLOCK_BYTES", 3)
    assert list(read_lines(write("lines.txt", end.join(lines), "utf-16"))) == lines


def test_a_stray_quote_swallows_no_row():
    rows = [('"Hello" he said', "A"), ('"open', "B"), ('5" nail', "A"), ("plain", "B")]
    assert read(write_table("data.tsv", rows, "\t")) == rows


def test_stray_lines_and_incomplete_rows_are_reported(caplog):
    stray = "kinds = ['X', 'Y',\n   'Z']\n" + BODY.replace(",", "\t") + "Orphan\n"
    assert read(write("data.txt", stray)) == ROWS
    assert "skipped lines 1, 2, above the table" in caplog.text
    assert "skipped line 9, with no text or no label" in caplog.text


def test_a_folder_has_a_file_for_each_label_and_whole_lines():
    write("set/Good.txt", "fine, really\tfine\n\nok\n")
    write("set/Bad.txt", "no")
    write("set/.DS_Store", b"\0\1")
    assert read(Path("set")) == [("no", "Bad"), ("fine, really\tfine", "Good"), ("ok", "Good")]


@pytest.mark.parametrize(
    ("content", "message", "setting"),
    [
        (
            CLEAN.encode("cp1252"),
            r"data\.csv, line 3: not utf-8.*data\.encoding",
            {"encoding": "cp1252"},
        ),
        (CLEAN.encode("utf-16-le"), r"data\.encoding", {"encoding": "utf-16le"}),
        (
            "a,b,c\n" + "".join(f"{x},{y},{i % 3}\n" for i, (x, y) in enumerate(ROWS)),
            r"which column is the label.*data\.label",
            {"label": "B"},
        ),
    ],
    ids=["Windows-1252", "UTF-16 without a mark", "two possible labels"],
)
def test_an_ambiguous_file_names_the_setting_that_settles_it(content, message, setting):
    with pytest.raises(SeqkitError, match=message):
        read(write("data.csv", content))
    assert read(Path("data.csv"), **setting) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.csv", CLEAN + "a, b,X\n", "line 8: 3 cells in a table of 2"),
        ("data.csv", "", "no rows"),
        ("data.csv", "one\ntwo\nthree\n", "needs a text and a label"),
        ("data.jsonl", json.dumps({"text": "a", "label": "b"}) + "\n{", "line 2"),
        ("data.csv.gz", gzip.compress(CLEAN.encode())[:-9], "data.csv.gz"),
        ("data.xlsx", "not a workbook", "cut off"),
        ("data.parquet", "not parquet", "cannot be read"),
    ],
)
def test_a_bad_file_gets_a_plain_message(name, content, message):
    with pytest.raises(SeqkitError, match=message):
        read(write(name, content))


def test_limits_are_named(monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 100)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(SeqkitError, match="line 1: length: 101 is over the limit of 100"):
        list(read_lines(write("long.txt", "a" * 101)))
    with pytest.raises(SeqkitError, match="unpacked bytes"):
        read_text(write("bomb.txt.gz", gzip.compress(b"a\n" * 1000)))


def test_texts_to_predict_for_come_from_lines_or_from_their_column():
    wanted = [text for text, _ in ROWS]
    assert texts(write("in.txt", "Li\n\nLi, Jr\n")) == ["Li", "", "Li, Jr"]
    assert texts(write("in.csv", "Name\nLi\n\nWu\n")) == ["Li", "", "Wu"]
    assert texts(write("in.csv", CLEAN)) == wanted
    assert texts(write_table("in.txt", ROWS, "\t")) == wanted
    assert texts(write_table("in.csv", [("a", "b"), *ROWS]), text="a") == wanted


def test_a_first_label_that_sounds_like_a_header_is_a_label():
    rows = [(f"line {i}", ["comment", "bug"][i % 2]) for i in range(8)]
    assert read(write_table("data.csv", rows)) == rows
