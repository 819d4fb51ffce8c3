"""Booklet designs, and multiple marks whose options are recorded."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.data.items import Section

OMIT, STOP, BOTH, ABSENT = nd.Cell.OMITTED, nd.Cell.NOT_REACHED, nd.Cell.MULTIPLE, nd.Cell.NOT_ADMINISTERED
KEY = {"a": "A", "b": "B", "c": "C", "d": "D"}
DESIGN = ["x 1 1 a", "x 1 2 b", "x 1 3 c", "y 1 20 b", "y 1 3 d", "y 2 1 a"]


def design(rows=DESIGN):
    return pl.DataFrame(
        [row.split(" ") for row in rows], ["booklet", "block", "position", "item"], orient="row"
    )


def sheet(*rows):
    return pl.DataFrame([row.split(",") for row in rows], ["form", *KEY], orient="row")


def read(frame, key=KEY, **options):
    items = [nd.Item(name, tuple("ABCD"), ("ABCD".index(right),)) for name, right in key.items()]
    return nd.Responses.from_frame(frame, items, **{"booklet": "form", "design": design()} | options)


SHEET = sheet("x,,B,,", "y,,B,,", "y,A,,,D", "x,AB,,C;D,")
CELLS = [[OMIT, 1, STOP, ABSENT], [STOP, 1, ABSENT, OMIT], [0, STOP, ABSENT, 3], [BOTH, OMIT, BOTH, ABSENT]]


def test_blanks_are_classified_in_the_order_met(tmp_path):
    design().write_csv(tmp_path / "design.csv")
    data = read(SHEET, design=tmp_path / "design.csv")
    assert data.cells.tolist() == CELLS
    assert data.design == (Section("x", "1", (0, 1, 2)), Section("y", "1", (3, 1)), Section("y", "2", (0,)))
    assert [administration.persons.tolist() for administration in data.administrations] == [
        [0, 3],
        [1, 2],
        [1, 2],
    ]


def test_arrays_take_a_design():
    named = design().with_columns(pl.col("item").replace(list(KEY), ["i1", "i2", "i3", "i4"]))
    data = nd.Responses.from_array(np.clip(CELLS[:3], -1, 3), [0, 1, 2, 3], booklet=list("xyy"), design=named)
    assert data.cells.tolist() == CELLS[:3]


def test_block_and_position_are_optional():
    assert read(SHEET, design=design().select("booklet", "item")).design[1] == Section("y", "", (1, 3, 0))


def test_an_empty_cell_that_is_a_declared_code_is_still_absent_outside_the_booklet():
    assert read(SHEET, omitted="").cells[0].tolist() == [OMIT, 1, OMIT, ABSENT]


def test_a_design_may_name_unscored_items():
    assert read(SHEET, {"b": "B", "d": "D"}).design == (Section("x", "1", (0,)), Section("y", "1", (1, 0)))


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("x,A,B,C,D", {}, "row 1, column d: this cell has a mark, but booklet x does not"),
        ("x,A,B,C,9", {"omitted": 9}, "row 1, column d: this cell has the code .* Empty the cell"),
        ("z,A,B,C,", {}, "row 1: booklet z is not in the design, which has x, y"),
        ("x,A,B,C,", {"booklet": None}, "`booklet`"),
        ("x,A,B,C,", {"design": design([*DESIGN, "x 1 4 e"])}, "row 7, column item: the key has no item e"),
        (
            "x,A,B,C,",
            {"design": design([*DESIGN, "x 2 1 a"])},
            "row 7: booklet x already has item a, on row 1",
        ),
        ("x,A,B,C,", {"design": design([*DESIGN, "x 1 3 d"])}, "items c and d are both at position 3"),
        ("x,A,B,C,", {"design": design([*DESIGN, "x 1  d"])}, "row 7, column position: .* missing"),
        ("x,A,B,C,", {"design": design().drop("item")}, "columns booklet and item"),
        ("x,A,B,C,", {"design": design().clear()}, "has no rows"),
    ],
)
def test_sheets_and_designs_that_disagree_are_refused(row, options, message):
    with pytest.raises(nd.InputError, match=message):
        read(sheet(row), **options)


def test_one_item_that_a_small_booklet_lacks_stops_the_reading():
    frame = sheet(*["x,A,B,C,D"] * 200, *["y,A,,C,D"] * 8)
    with pytest.raises(
        nd.InputError, match=r"all 8 people with booklet y have nothing in column b.*`design`"
    ):
        read(frame, design=None)
    assert read(frame, design=None, blank="unanswered").codes.blank == "unanswered"


def test_an_item_that_most_people_skip_does_not():
    frame = sheet(*["x,A,B,C,D"] * 40, *["x,A,,C,D"] * 160, *["y,A,,C,D"] * 8)
    assert read(frame, design=None).cells[-1, 1] == OMIT


def test_recorded_marks_follow_their_people():
    data = read(sheet("x,A,BD,*,", "y,A,B,,D", "x,AB,,C;D,"), multiple="*")
    assert data.marks.tolist() == [[0, 1, 0b1010], [2, 0, 0b0011], [2, 2, 0b1100]]
    assert data.take([2, 1, 0, 2]).marks.tolist() == [
        [0, 0, 3],
        [0, 2, 12],
        [2, 1, 10],
        [3, 0, 3],
        [3, 2, 12],
    ]
    assert data.take([]).marks.shape == (0, 3)


def test_another_copy_of_the_test_moves_the_design_and_the_marks():
    data = read(sheet("x,AB,BD,CD,"))
    _, b, c, d = data.items
    moved = data.as_test((d, replace(c, options=tuple("ABC")), replace(b, options=tuple("DCBA"))))
    assert moved.design == (Section("x", "1", (2, 1)), Section("y", "1", (0, 2)))
    assert moved.marks.tolist() == [[0, 2, 0b0101]]
    assert moved.cells.tolist() == [[ABSENT, BOTH, BOTH]]
