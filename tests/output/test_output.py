import csv
import errno
import os
import stat
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from nedelsky.errors import InputError
from nedelsky.output import check_writable, write_file, write_folder

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and pipes")

EARLIER = {
    "items.csv": "old items",
    "groups.csv": "old groups",
    "summary.json": "old summary",
    "mine.txt": "mine",
}
NEW = {"items.csv": "new items", "scores.csv": "new scores", "summary.json": "new summary"}
N_MOVES = 6  # Three earlier files leave and three new ones arrive.


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.iterdir()}


def written_rows(frame, folder):
    write_file(folder / "table.csv", frame)
    with (folder / "table.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def disk_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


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


def test_a_file_is_written_as_utf8_in_a_new_folder(tmp_path):
    write_file(str(tmp_path / "a" / "b" / "model.json"), "é\n")
    assert [path.read_bytes() for path in (tmp_path / "a" / "b").iterdir()] == [b"\xc3\xa9\n"]


def test_a_failed_write_keeps_the_earlier_file_and_names_it(folder, monkeypatch):
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space") as failure:
        write_file(folder / "items.csv", "new items")
    assert failure.value.filename == str(folder / "items.csv")
    assert contents(folder) == EARLIER


def test_a_folder_loses_stale_results_and_keeps_other_files(folder):
    write_folder(folder, NEW, stale=["items.csv", "groups.csv", "long gone.csv"])
    assert contents(folder) == NEW | {"mine.txt": "mine"}


def test_a_full_disk_leaves_earlier_results_whole(folder, monkeypatch):
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        write_folder(folder, NEW, stale=["groups.csv"])
    assert contents(folder) == EARLIER


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("step", range(N_MOVES))
def test_a_failure_at_any_move_leaves_earlier_results_whole(folder, monkeypatch, step, moved, failure):
    replace, steps = Path.replace, iter(range(2 * N_MOVES))

    def failing_once(source, target):
        failing = next(steps) == step
        if moved or not failing:
            replace(source, target)
        if failing:
            raise failure

    monkeypatch.setattr(Path, "replace", failing_once)
    with pytest.raises(failure):
        write_folder(folder, NEW, stale=["groups.csv"])
    assert contents(folder) == EARLIER


def test_a_kill_at_any_move_would_not_mix_runs_or_leave_a_false_summary(folder, monkeypatch):
    replace, states = Path.replace, []

    def watched(source, target):
        replace(source, target)
        states.append({name: text for name, text in contents(folder).items() if text and name != "mine.txt"})

    monkeypatch.setattr(Path, "replace", watched)
    write_folder(folder, NEW, stale=["groups.csv"])
    assert len(states) == N_MOVES
    assert all(state.items() <= EARLIER.items() or state.items() <= NEW.items() for state in states)
    assert [state for state in states if "summary.json" in state] == [NEW]


@posix_only
def test_new_files_follow_the_umask_and_replaced_ones_keep_their_mode(folder):
    (folder / "items.csv").chmod(0o600)
    write_folder(folder, NEW)
    assert stat.S_IMODE((folder / "items.csv").stat().st_mode) == 0o600
    assert (folder / "scores.csv").stat().st_mode == (folder / "mine.txt").stat().st_mode


@posix_only
def test_a_file_is_written_through_a_link(folder):
    (folder / "link").symlink_to("items.csv")
    write_file(folder / "link", "new items")
    assert (folder / "items.csv").read_text() == "new items"


@posix_only
def test_a_special_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="special file"):
        write_file(tmp_path / "pipe", "text")


@posix_only
def test_an_input_is_recognised_under_another_name(folder):
    (folder / "link").symlink_to("items.csv")
    with pytest.raises(InputError, match="is an input"):
        check_writable([folder / "items.csv"], inputs=[folder / "absent.csv", folder / "link"])


@pytest.mark.parametrize(
    ("name", "reason"), [(".", "it is a folder"), ("mine.txt/a/b.csv", "is not a folder")]
)
def test_impossible_destinations_are_refused(folder, name, reason):
    with pytest.raises(InputError, match=reason):
        check_writable([folder / name])


def test_checking_creates_nothing(folder):
    check_writable([folder / "new" / "scores.csv", folder / "items.csv"])
    assert contents(folder) == EARLIER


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
