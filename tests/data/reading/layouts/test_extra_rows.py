"""Rows that are not people, and people whose names suggest such rows."""

import numpy as np
import pytest

import nedelsky as nd

HEADER = "id,Q1,Q2,Q3,Q4,Q5,Q6"
CODES = [f"s{n}" for n in range(20)]
NAMES = [first + last for first in ("An", "Be", "Ca", "Do") for last in ("na", "ra", "la", "ma", "ta")]
SCALES = {
    "letters": ["A", "B", "C", "D"],
    "digits": ["1", "2", "3", "4"],
    "words": ["Rome", "Oslo", "Bern", "Riga"],
    "marks": ["3", "2", "1", "0"],
    "binary": ["1", "0", "1", "0"],
}
each_scale = pytest.mark.parametrize("scale", SCALES)
each_kind_of_id = pytest.mark.parametrize("ids", [CODES, NAMES], ids=["codes", "names"])


def exam(scale, ids):
    """The people's lines, their cells, and the key. Each scale's first label earns the most."""
    cells = np.random.default_rng(0).choice(SCALES[scale], (len(ids), 6), p=[0.55, 0.15, 0.15, 0.15])
    entry = {"marks": "scored,3", "binary": "scored,"}.get(scale, f"{SCALES[scale][0]},")
    key = ["item,key,max_score", *(f"Q{n + 1},{entry}" for n in range(6))]
    return [line(*each) for each in zip(ids, cells, strict=True)], cells, key


def line(label, cells):
    return ",".join([label, *map(str, cells)])


@each_scale
@each_kind_of_id
def test_headers_points_and_summaries_are_listed_and_left_out(read_lines, scale, ids):
    lines, cells, key = exam(scale, ids)
    scores = cells.astype(int) if scale in ("marks", "binary") else cells == SCALES[scale][0]
    above = [
        line("Student", [f"What is the {word}" for word in ("sum", "root", "mode", "area", "rate", "gap")]),
        line("Points Possible", [3 if scale == "marks" else 1] * 6),
    ]
    below = [
        line("Total", scores.sum(0)),
        line("Mean", scores.mean(0).round(2)),
        line("", scores.sum(0)),
        line("Sum (n = 20)", scores.sum(0)),
        line("% correct", [f"{share:.0%}" for share in (cells == SCALES[scale][0]).mean(0)]),
        line("Keskiarvo", scores.mean(0).round(3)),
    ]
    data = read_lines(HEADER, *above, *lines[:9], HEADER, *lines[9:], *below, key=key)
    clean = read_lines(HEADER, *lines, key=key)
    assert data.persons.equals(clean.persons)
    assert data.items == clean.items
    assert np.array_equal(data.cells, clean.cells)
    assert "row 2 (Student), row 3 (Points Possible), row 13 (the header again), row 25 (Total)" in "".join(
        data.notes
    )


@each_scale
@each_kind_of_id
@pytest.mark.parametrize("name", ["Total", "Key", "Mean", "Max", "Student", "Points", "Sum", "id"])
def test_a_person_is_kept_whatever_their_name(read_lines, scale, ids, name):
    lines, _, key = exam(scale, ids)
    own = line(name, np.take(SCALES[scale], [0, 1, 3, 0, 1, 3]))
    for place in (0, 7, len(lines)):
        data = read_lines(HEADER, *lines[:place], own, *lines[place:], key=key)
        assert data.persons["id"][place] == name
        assert data.n_correct[place] == 2


@each_scale
@pytest.mark.parametrize("name", ["Max", "Total", "Mean"])
def test_a_perfect_or_an_empty_sheet_is_kept(read_lines, scale, name):
    lines, _, key = exam(scale, NAMES)
    for cell, n_correct in ((SCALES[scale][0], 6), ("", 0)):
        assert read_lines(HEADER, *lines, line(name, [cell] * 6), key=key).n_correct[20] == n_correct


@pytest.mark.parametrize(
    ("scale", "ids", "row", "message"),
    [
        ("digits", CODES, "Points Possible,2,2,1,1,3,1", "could be the items' points"),
        ("marks", CODES, "Max,3,3,3,3,3,3", "could be the items' points, or a person's answers"),
        (
            "words",
            NAMES,
            "Max,Pisa,Graz,Lyon,Nice,Cork,Bonn",
            "could be a header or a summary, or a person's",
        ),
        ("letters", NAMES, "Key,A,A,A,A,A,A", "could be the key, or the answers of a person called Key"),
        ("letters", CODES, "Key,A,A,A,A,A,B", "could be the key, or the answers of a person called Key"),
        ("letters", NAMES, "Max,99,99,99,99,99,99", "99 is not one of the options"),
        ("letters", NAMES, "Max,ABS,ABS,ABS,ABS,ABS,ABS", "ABS is not one of the options"),
        ("letters", NAMES, "Eve,1,2,4,3,1,1", "1 is not one of the options"),
        ("letters", CODES, "s99,11,12,14,13,11,11", "11 is not one of the options"),
    ],
)
def test_a_row_in_doubt_is_neither_dropped_nor_marked(read_lines, scale, ids, row, message):
    lines, _, key = exam(scale, ids)
    with pytest.raises(nd.InputError, match=f"row 22.*{message}"):
        read_lines(HEADER, *lines, row, key=key)


def test_answers_that_spell_the_header_are_a_persons(read_lines):
    data = read_lines("id,1,2,3", "a,1,2,3", "id,1,2,3", "b,1,1,1", key={1: 1, 2: 2, 3: 3})
    assert data.persons["id"].to_list() == ["a", "b"]
    assert read_lines("1,2,3", "1,2,3", "1,1,1", key={1: 1, 2: 2, 3: 3}).n_correct.tolist() == [3, 1]


def test_a_person_called_key_never_becomes_the_key(read_lines):
    lines, cells, _ = exam("letters", NAMES)
    with pytest.raises(nd.InputError, match="no other key to compare it with"):
        read_lines(HEADER, *lines[:9], "Key,A,B,C,A,B,D", *lines[9:])
    data = read_lines(HEADER, "Key,A,B,C,A,B,D", *lines, "KEY,A,A,A,A,A,A")
    assert data.n_correct.tolist() == [2, *(cells == "A").sum(1)]
    assert read_lines(HEADER, "Key,A,A,A,A,A,A", *lines).n_correct.tolist() == (cells == "A").sum(1).tolist()


def test_totals_are_found_with_no_key_or_no_ids(read_lines):
    lines, cells, _ = exam("binary", CODES)
    totals = line("Total", cells.astype(int).sum(0))
    assert read_lines(HEADER, *lines, totals).n_persons == 20
    assert read_lines(*(each.partition(",")[2] for each in (HEADER, *lines, totals))).n_persons == 20
