import csv
import gzip
import io
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support import write, write_table

from seqkit import SeqkitError, limits
from seqkit.config import FileOptions
from seqkit.data.files import read_lines, read_text
from seqkit.data.labelled import read_labelled
from seqkit.data.texts import as_texts, read_texts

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
    st.lists(st.text('ab ,;"\t\n张', min_size=1).map(lambda each: f"x{each}x"), min_size=4),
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
    with pytest.raises(SeqkitError, match="in one line: 101 is over the limit of 100"):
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


def test_two_stray_quotes_swallow_no_rows_between_them():
    rows = [(f"text {i}", "AB"[i % 2]) for i in range(20)]
    rows[3], rows[15] = ('"Best ever, said nobody', "B"), ('a screen of 15"', "B")
    assert read(write_table("data.tsv", rows, "\t")) == rows


def test_a_cell_of_several_lines_keeps_the_line_numbers_and_may_cross_a_block(monkeypatch, caplog):
    monkeypatch.setattr("seqkit.data.files._BLOCK_BYTES", 128)
    content = CLEAN + '"Hello, world\nThanks, bye",X\n' * 30 + "orphan,\nlast,Y\n"
    assert read(write("data.csv", content)) == [
        *ROWS,
        *[("Hello, world\nThanks, bye", "X")] * 30,
        ("last", "Y"),
    ]
    assert "skipped line 68," in caplog.text


@pytest.mark.parametrize(
    "encoding", ["latin-1", "utf-8-sig", "cp936", "cp932", "cp949", "mac_roman"]
)
def test_every_encoding_that_python_knows(encoding):
    rows = [("£5" if encoding in ("latin-1", "mac_roman") else "中", "X"), *ROWS[2:]]
    content = "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows)
    assert read(write("data.csv", content, encoding), encoding=encoding) == rows


def workbook(**sheets):
    with xlsxwriter.Workbook("data.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
            sheet.hide() if name == "hidden" else sheet.activate()
    return Path("data.xlsx")


def test_the_one_visible_sheet_with_a_table_is_read_and_several_are_refused():
    table, other = [("text", "label"), *ROWS], [("text", "label"), *ROWS[::-1]]
    assert read(workbook(hidden=other, cover=[["A report"], ["by us"]], data=table)) == ROWS
    with pytest.raises(SeqkitError, match=r"data\.sheet to one of Jan, Feb"):
        read(workbook(Jan=other, Feb=table))
    assert read(Path("data.xlsx"), sheet="feb") == ROWS


def test_a_total_below_labelled_rows_is_no_example(caplog):
    assert read(write("data.csv", CLEAN + "Total,6\n")) == ROWS
    assert "skipped line 8, below the table" in caplog.text


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        (["1", "1.0", "2.0", "2"], {"1", "2"}),
        (["A", "a", "B", "b"], {"A", "a", "B", "b"}),
        (["Good", "good", "Bad", "bad"], {"Good", "Bad"}),
        (["007", "7"], {"007", "7"}),
    ],
)
def test_which_spellings_are_one_label(written, wanted):
    assert {label for _, label in read([(f"t{i}", x) for i, x in enumerate(written * 5)])} == wanted


def test_one_label_in_two_common_cases_is_refused_until_told():
    rows = [(f"t{i}", x) for i, x in enumerate(["Polish", "polish", "wax", "soap"] * 5)]
    with pytest.raises(SeqkitError, match=r"data\.label_case"):
        read(rows)
    assert read(rows, label_case="keep") == rows


def test_fasttext_lines():
    path = write("data.txt", "".join(f"__label__{y} {x}, thanks\n" for x, y in ROWS))
    assert read(path) == [(f"{x}, thanks", y) for x, y in ROWS]
    assert texts(path) == [f"{x}, thanks" for x, _ in ROWS]


def test_typed_cells_are_read_as_the_values_they_are():
    pl.DataFrame({"text": [b"ab", b"cd"], "label": [1, 2], "tags": [["p"], []]}).write_parquet(
        "a.parquet"
    )
    assert read(Path("a.parquet")) == [("ab", "1"), ("cd", "2")]
    frame = pd.DataFrame({"text": ["ab", pd.NA, "cd"], "label": pd.array([1, 2, pd.NA], "Int64")})
    assert read(frame) == [("ab", "1")]


def test_a_class_may_be_called_license_but_a_licence_is_no_class(caplog):
    write("set/license.txt", "renew my license\n")
    write("set/LICENSE", "Copyright 2020\nPermission is hereby granted")
    assert read(Path("set")) == [("renew my license", "license")]
    assert "LICENSE: skipped" in caplog.text


def test_an_unknown_header_is_never_predicted_for():
    towns = [("Kunde", "Stadt"), *((text, "Berlin") for text, _ in ROWS)]
    assert texts(write_table("in.csv", towns)) == [text for text, _ in ROWS]
    with pytest.raises(SeqkitError, match=r"data\.header"):
        texts(write("in.csv", "Kunde,Stadt\nLi,Rom\nWu,Bonn\n"))


def test_python_tables_give_a_text_for_each_row():
    frame = pl.DataFrame({"id": [1, 2], "text": ["ab", None]})
    for table in (
        frame,
        frame.to_dicts(),
        frame.to_dict(),
        pd.DataFrame(frame.to_dicts()),
        frame["text"],
    ):
        assert as_texts(table, FileOptions()) == ["ab", ""]
