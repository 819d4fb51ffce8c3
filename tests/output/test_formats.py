"""Tables as CSV and as workbooks."""

import csv

import openpyxl
import polars as pl
import pytest

from nedelsky.output import write_file

EARLIER = {
    "items.csv": "old items",
    "groups.csv": "old groups",
    "summary.json": "old summary",
    "mine.txt": "mine",
}


def written_rows(frame, folder):
    write_file(folder / "table.csv", frame)
    with (folder / "table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, "enum"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1\n+A1"])
def test_text_never_becomes_a_formula(tmp_path, text, dtype):
    column = pl.Series(text, [text], dtype=pl.Enum([text]) if dtype == "enum" else dtype)
    assert written_rows(column.to_frame(), tmp_path) == [[f"'{text}"], [f"'{text}"]]


def test_numbers_and_harmless_text_are_written_as_they_are(tmp_path):
    frame = pl.DataFrame(
        {"id": ["007", "-1", "+2.5", 'é, "a=b"', None], "theta": [-1.5, -1e-9, 0.1, 2.0, None]}
    )
    header, *rows = written_rows(frame, tmp_path)
    assert header == ["id", "theta"]
    assert [(name or None, float(theta) if theta else None) for name, theta in rows] == frame.rows()


def test_a_workbook_keeps_text_as_text_and_loses_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr("nedelsky.output.formats.SHEET_ROWS", 4)
    texts = ["=1+1", "{=A1}", "007", "<r>x</r>", "http://example.com", "1e3"]
    frame = pl.DataFrame({"=id": texts, "theta": [0.5, None, float("inf"), -1.0, 2.0, 3.0]})
    write_file(tmp_path / "book.xlsx", {"scores": frame})
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert book.sheetnames == ["scores", "scores 2"]
    assert {cell.data_type for sheet in book for cell in sheet["A"]} == {"s"}
    rows = [row for sheet in book for row in list(sheet.values)[1:]]
    assert rows == list(zip(texts, [0.5, None, "inf", -1, 2, 3], strict=True))
