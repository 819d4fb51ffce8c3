"""Workbooks, and the limits on any file."""

import pytest
import xlsxwriter

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items():
                sheet.write_row(at, row)
    return path


def test_a_workbook_may_hold_a_title_its_key_and_several_classes(tmp_path):
    answers = {"A1": ["June"], "B3": ["id", "Q1", "Q2"], "B4": ["007", 1, 2.0], "B6": [8, None, 1]}
    key = {"A1": ["Item", "Key"], "A2": ["Q1", 1], "A3": ["Q2", 1]}
    path = workbook(tmp_path / "a.xlsx", key=key, one=answers)
    data = nd.read(path, path)
    assert (data.cells.tolist(), data.persons["id"].to_list()) == ([[0, 1], [OMIT, 0]], ["007", "8"])
    workbook(path, key=key, one=answers, two=answers | {"C6": ["?"]})
    with pytest.raises(nd.InputError, match="`sheet`"):
        nd.read(path, path)
    with pytest.raises(nd.InputError, match="row 6, column Q1"):
        nd.read(path, path, sheet="TWO")


def test_sizes_past_the_limits_are_refused(read_lines, tmp_path, monkeypatch):
    for lines, message in [
        (["id,a", "x" * 40_000 + ",A"], "row 2, column id: a cell has over 32,767"),
        (["id,a", '"x,' + "x" * 200_000 + '",A'], "row 2: a cell has over"),
        (["a," * 60_000], "the limit is 50,000"),
        (["A" * 30_000], "the limit is 20,000"),
    ]:
        with pytest.raises(nd.InputError, match=message):
            read_lines(*lines)
    with pytest.raises(nd.InputError, match="11 different answers, and the limit is 10"):
        read_lines("id,a", *(f"{n},word {n}" for n in range(11)), key={"a": "word 1"})
    path = workbook(tmp_path / "far.xlsx", one={"A1": ["id"], "XFD1000000": [1]})
    monkeypatch.setattr("nedelsky.readers.compaction.MOST_EMPTY_CELLS", 3)
    with pytest.raises(nd.InputError, match="the limit is 3 empty cells"):
        nd.read(path)
    monkeypatch.setattr("nedelsky.readers.compaction.MOST_WORKBOOK_BYTES", 1000)
    with pytest.raises(nd.InputError, match="unpacks to"):
        nd.read(path)


def test_far_cells_cost_nothing_and_rows_keep_their_numbers(tmp_path):
    rows = {"A2": ["June"], "C5": ["id", "Q1", "Q2"], "C7": ["a", "A", "B"], "C900000": ["b", "B", "B"]}
    path = workbook(tmp_path / "far.xlsx", one=rows | {"XFD1000000": ["x"]})
    data = nd.read(path, "AB")
    assert (data.persons["id"].to_list(), data.cells.tolist()) == (["a", "b"], [[0, 1], [1, 1]])
    assert "the header is row 5" in data.notes[0]
    assert "row 1000000 has cells only outside" in data.notes[1]
    with pytest.raises(nd.InputError, match="row 900000, column Q2"):
        nd.read(workbook(path, one=rows | {"E900000": ["?"]}), "AB")
