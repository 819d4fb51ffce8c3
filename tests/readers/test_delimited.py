"""Text files, however they were saved."""

import contextlib
import csv
import random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nedelsky.data import Cell, read
from nedelsky.errors import InputError
from nedelsky.readers import read_file

SHEET = "id,town,Q1,Q2,Q3\n007,Zürich,A,B,C\n008,Genève,D,,A\n009,Zürich,B,C,\n"
KEY = "item,key,n_options,block\nQ1,A,4,Größe\nQ2,B/C,4,Größe\nQ3,D,4,Größe\n"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SAVINGS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "windows encoding": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "title": lambda text: '"Final" exam; item key, spring\n\n' + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n \n"),
    "header case": lambda text: text[: text.index("\n")].swapcase() + text[text.index("\n") :],
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces before quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "trailing separators": each_line(lambda line: line + ",,"),
    "trailing blanks dropped": each_line(lambda line: line.rstrip(",")),
    "unnamed first column": each_line(lambda line: "," + line),
}


@pytest.fixture
def read_text(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return lambda sheet, key=KEY, **options: read(save("sheet.csv", sheet), save("key.csv", key), **options)


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_the_way_of_saving_changes_nothing(read_text, save):
    data = read_text(save(SHEET), save(KEY), group="town")
    assert data.cells.tolist() == [[0, 1, 2], [3, Cell.OMITTED, 0], [1, 2, Cell.NOT_REACHED]]
    assert data.persons.rows() == [("007", "Zürich"), ("008", "Genève"), ("009", "Zürich")]
    assert [(item.name, item.keys, item.block) for item in data.items] == [
        ("Q1", (0,), "Größe"),
        ("Q2", (1, 2), "Größe"),
        ("Q3", (3,), "Größe"),
    ]


@pytest.mark.parametrize("name", ["Zoë Tôbü-Moçbügé", "李伟", "Łukasz", "Фёдор", "👩‍👧"])
def test_utf8_names_survive(read_text, name):
    assert read_text(SHEET.replace("007", name)).persons["id"][0] == name


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("\r\nid|Q1|Q2|Q3\r\nñ|C|B|B", [("id", "Q1", "Q2", "Q3"), ("ñ", "C", "B", "B")]),
        ("id,a;b,c;d\n1,A,B\n", [("id", "a;b", "c;d"), ("1", "A", "B")]),
        ('id,Q1\n"Doe, ""Jo""", "A"\n', [("id", "Q1"), ('Doe, "Jo"', "A")]),
    ],
    ids=["UTF-8 that is also Windows-1252", "another separator in the names", "a quote inside a quoted cell"],
)
def test_text_is_kept_whole(tmp_path, text, rows):
    (path := tmp_path / "sheet.csv").write_bytes(text.encode())
    table = read_file(path, expected=rows[0])
    assert [table.header, tuple(table.raw(at).item() for at in range(len(table.header)))] == rows


def test_a_comma_in_a_semicolon_file_is_text(read_text):
    data = read_text("Name, first;Q1;Q2;Q3\nLee, Ann;A;A,B;C\n", id="Name, first")
    assert data.persons["id"].to_list() == ["Lee, Ann"]
    assert data.cells.tolist() == [[0, Cell.MULTIPLE, 2]]


def test_errors_give_the_line_in_the_file(read_text):
    with pytest.raises(InputError, match=r"sheet\.csv row 7, column Q2: Z"):
        read_text('Exam\n\nid,Q1,Q2,Q3\n"two\nlines",A,B,C\n\nb,A,Z,C\n')


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("", "is empty"),
        ("id,Q1,Q2,Q3\n\n", "no rows under its header"),
        (b"PK\x03\x04\x00\x00\x08\x00", "Save it as CSV"),
        ("id Q1 Q2 Q3\na A B C\n", "If spaces separate the cells"),
        ("id,Q1,Q2,Q3\nLee, Ann,A,B,C\n", "row 2 has 5 cells, but the header names 4"),
        ("id,Q1,Q2,Q3\na,A,B,C,,D\n", "row 2 has 6 cells"),
        ('id,Q1,Q2,Q3\na,A,B,C\n"b,A,B,C\nc,A,B,C\n', "row 3: a cell opens with a quote"),
        ('id,Q1,Q2,Q3\n",A,B,C\n",A,B,C\n', "row 2: a cell opens with a quote"),
        ("id,Q1,Q2,Q2,Q3\na,A,B,B,C\n", "columns 3, 4 are all called Q2"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read_text, sheet, message):
    with pytest.raises(InputError, match=message):
        read_text(sheet)


@pytest.mark.parametrize(
    ("sheet", "note"),
    [
        ("Exam\nid,Q1,Q2,Q3\na,A,B,C\n", "the header is row 2"),
        ("id,Q1,Q2,Q3\na,A,B,C\nb,A,B\n", "read as empty (row 3)"),
        ("id,Q1,Q2,Q3,Q4\na,A,B,C,D\n", "does not name: Q4"),
        ("Q1,Q2,Q3\nA,B,C\n,,\nA,B,C\n", "row 4: empty rows"),
        ('id,Q1,Q2,Q3\n"a,A,B,C\nb",A,B,C\n', "row 2: a quoted cell holds lines that look like rows"),
        ("id,Q1,Q2,Q3\n,A,B,C\n", "no id in row 2"),
        ("id,Q1,Q2,Q3\nZoë,A,B,C\n".encode("cp1252"), "read as cp1252"),
    ],
)
def test_whatever_was_skipped_or_assumed_is_noted(read_text, sheet, note):
    (only,) = read_text(sheet).notes
    assert note in only


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv cannot be read"):
        read(tmp_path / "absent.csv", "ABC")


def test_a_string_key_follows_the_columns(tmp_path):
    (tmp_path / "sheet.csv").write_text("Spring exam\nQ1,Q2,Q3\nA,B,C\nC,A,B\n")
    assert read(tmp_path / "sheet.csv", "ABB").correct.tolist() == [[True, True, False], [False, False, True]]


def test_the_first_person_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "sheet.csv").write_text("A,B,C\nB,C,A\nA,A,B\n")
    with pytest.raises(InputError, match="looks like a row of answers"):
        read(tmp_path / "sheet.csv", "AAB")


def test_damaged_files_give_a_result_or_our_own_error(read_text):
    rng = random.Random(1)
    junk = [*',;\t\n\r"/ 019AFTXé-.\ufeff', "10", "NA", "id", "Q1", ""]

    def damage(text):
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(junk) + text[at + rng.randrange(3) :]
        return text

    n_read = 0
    for _ in range(300):
        with contextlib.suppress(InputError):
            data = read_text(damage(SHEET), damage(KEY))
            assert np.all(data.cells < [len(item.options) for item in data.items])
            assert data.cells.min() >= min(Cell)
            assert len(data.persons) == data.n_persons
            n_read += 1
    assert n_read > 30


@pytest.mark.parametrize("name", ["sat12", "swesat13_quant"])
def test_real_omits_are_not_taken_for_booklets(shared, real, read_text, name):
    folder = shared / "data" / name
    sheet = (folder / "responses.csv").read_text().replace(",8", ",")
    data = read_text(sheet, (folder / "key.csv").read_text(), multiple=9)
    assert np.array_equal(
        np.isin(data.cells, [Cell.OMITTED, Cell.NOT_REACHED]), real(name).cells == Cell.OMITTED
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_cells_are_read_as_the_standard_library_wrote_them(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("nedelsky.readers.records.RUN_CELLS", 8)
    rng = random.Random(seed)
    texts = ["", "A", "b", " ", "7", "é", "10", "A;B", 'a"b', "x,y", "two\nlines"][: rng.choice([5, 8, 11])]
    kinds = [texts[: rng.choice([5, 11])] for _ in range(4)]
    rows = [[str(row), *map(rng.choice, kinds)] for row in range(rng.randrange(1, 150))]
    with (tmp_path / "cells.csv").open("w", newline="", encoding="utf-8") as file:
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        csv.writer(file, quoting=quoting).writerows([["id", "a", "b", "c", "d"], *rows])
    table = read_file(tmp_path / "cells.csv", ["id"])
    assert [list(row) for row in zip(*map(table.raw, range(5)), strict=True)] == rows


PROSE = st.lists(st.sampled_from([*",;\t|\n\r\" 'aé李\x1e\x1f\u2028", "\r\n", "one, " * 9, ";b" * 9])).map(
    "".join
)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(PROSE, PROSE, PROSE), min_size=1, max_size=5),
    stem=PROSE,
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    expected=st.sampled_from([[], ["id"], ["id", "Q1"]]),
)
@example(
    rows=[("A", "B", "See\nid,Q1,Q2,Q3")],
    stem="",
    delimiter=",",
    quoting=csv.QUOTE_MINIMAL,
    expected=["id", "Q2", "Q3"],
)
def test_any_valid_csv_reads(tmp_path_factory, rows, stem, delimiter, quoting, expected):
    header = ["id", "Q1", "Explain", f"Why,;\t|{stem}?"]
    written = [header, *([str(number), *row] for number, row in enumerate(rows))]
    path = tmp_path_factory.getbasetemp() / "valid.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(written)
    table = read_file(path, expected)
    assert [list(row) for row in [table.header, *zip(*map(table.raw, range(4)), strict=True)]] == [
        [cell.replace("\r\n", "\n").replace("\r", "\n") for cell in row] for row in written
    ]
