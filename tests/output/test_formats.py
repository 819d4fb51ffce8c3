"""Tables as CSV and as workbooks."""

import csv
import subprocess
import sys

import openpyxl
import pandas as pd
import polars as pl
import pytest

from nedelsky.output import write_file
from nedelsky.readers import read_file

EARLIER = {
    "items.csv": "old items",
    "groups.csv": "old groups",
    "summary.json": "old summary",
    "mine.txt": "mine",
}


def written_rows(frame, folder):
    write_file(folder / "table.csv", frame)
    with (folder / "table.csv").open(newline="", encoding="utf-8-sig") as file:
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


@pytest.mark.parametrize(("name", "text"), [("id", "Ann"), ("id", "Zoë"), ("élève, nom", "Ann")])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_only_a_csv_with_accents_has_the_mark_that_excel_needs(tmp_path, name, text, dtype):
    write_file(
        path := tmp_path / "a.csv", pl.DataFrame({name: [text], "n": [1]}, {name: dtype, "n": pl.Int8})
    )
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") == (not (name + text).isascii())
    assert pd.read_csv(path)[name][0] == pl.read_csv(path)[name][0] == text
    assert read_file(path).header == (name, "n")


FULL_DISK = """
import resource, signal, sys, tempfile
from pathlib import Path
import polars as pl
from nedelsky.output import write_folder

tempfile.tempdir = sys.argv[1]
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
table = pl.DataFrame({"x": [n**0.5 for n in range(int(sys.argv[3]))]})
try:
    write_folder(Path(sys.argv[1]), {"items.csv": "new", sys.argv[2]: table})
except OSError as error:
    print(error.filename, error.strerror)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Needs a limit on the size of files.")
@pytest.mark.parametrize(
    ("name", "n_rows"), [("a.xlsx", 1), ("a.xlsx", 5000), ("a.parquet", 5000), ("a.csv", 5000)]
)
def test_a_failed_write_gives_one_error_and_leaves_no_trace(folder, name, n_rows):
    command = [sys.executable, "-B", "-c", FULL_DISK, folder, name, str(n_rows)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.stdout.startswith(f"{folder} File too large"), run.stderr) == (True, "")
    assert {path.name: path.read_text() for path in folder.iterdir()} == EARLIER
