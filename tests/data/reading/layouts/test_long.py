"""Files with a row for each answer."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


def test_where_blanks_have_rows_a_gap_was_not_given(read_lines):
    lines = "id,item,resp,g", "b,i1,A,x", "a,i2,,y", "b,i3,B,x", "a,i3,C,y"
    data = read_lines(*lines, key={"i1": "A", "i2": "A", "i3": "B"}, group="g")
    assert data.cells.tolist() == [[0, ABSENT, 1], [ABSENT, OMIT, 2]]
    assert data.persons.rows() == [("b", "x"), ("a", "y")]
    for extra, message in [
        ("b,i1,B,x", "row 6: this person already has item i1, on row 2"),
        ("b,i2,?,x", "row 6, column resp: '.' is not one of"),
        ("b,i2,A,y", "row 6, column g: this differs"),
    ]:
        with pytest.raises(nd.InputError, match=message):
            read_lines(*lines, extra, key={"i1": "A", "i2": "A", "i3": "B"}, group="g")


def test_a_long_bank_is_never_laid_out_in_full():
    rng = np.random.default_rng(0)
    choices = np.where(rng.random((400, 300)).argsort(1) < 8, rng.integers(5, size=(400, 300)), -1)
    persons, items = np.nonzero(choices >= 0)
    frame = pl.DataFrame(
        {"id": persons, "item": items, "resp": np.array([*"ABCD", ""])[choices[persons, items]]}
    )
    data = nd.Responses.from_frame(frame, dict.fromkeys(range(300), "A"))
    assert data.answers.shape == (400, 8)
    last = np.where((choices >= 0) & (choices < 4), np.arange(300), -1).max(1, keepdims=True)
    blanks = np.where(np.arange(300) < last, OMIT, STOP)
    assert np.array_equal(data.cells, np.select([choices < 0, choices == 4], [ABSENT, blanks], choices))


def long_frame(has_row, **columns):
    persons, items = np.nonzero(has_row)
    about = {name: np.asarray(values)[persons] for name, values in columns.items()}
    return pl.DataFrame({"id": persons, "item": items, "resp": "A", **about})


def available(has_row, key=None, **options):
    """How many items each person was given."""
    frame = has_row if isinstance(has_row, pl.DataFrame) else long_frame(has_row)
    data = nd.Responses.from_frame(frame, key or dict.fromkeys(range(20), "A"), **options)
    return (data.cells != ABSENT).sum(1)


RANKS = np.random.default_rng(0).random((60, 20)).argsort(1)
EXAM = np.vstack([np.random.default_rng(1).random((59, 20)) < 0.93, np.arange(20) < 2])
BOOKLETS = np.arange(20) // 5 != np.arange(60)[:, None] % 4


def test_a_missing_row_of_an_exam_is_a_blank_and_a_model_remembers_that():
    assert (available(EXAM) == 20).all()
    assert np.array_equal(available(EXAM, blank="not-administered"), EXAM.sum(1))
    frame = long_frame(EXAM).with_columns(resp=pl.Series(np.resize([*"AABACAD"], EXAM.sum())))
    fit = nd.fit(nd.Responses.from_frame(frame, dict.fromkeys(range(20), "A")), model="rasch")
    assert available(EXAM[-1:], key=fit).tolist() == [20]


@pytest.mark.parametrize(
    "has_row",
    [RANKS < 8, RANKS < 18, 3 + np.arange(60)[:, None] % 9 > RANKS, BOOKLETS],
    ids=["bank", "nearly all", "adaptive", "booklets"],
)
def test_items_handed_out_by_design_stay_not_administered(has_row):
    assert np.array_equal(available(has_row), has_row.sum(1))
    assert (available(has_row, blank="unanswered") == 20).all()


def test_within_a_named_booklet_a_missing_row_is_a_blank():
    frame = long_frame(BOOKLETS & (RANKS > 0), booklet_id=np.arange(60) % 4)
    assert (available(frame) == 15).all()
    assert (available(frame.with_columns(item_position="item")) == 15).all()


@pytest.mark.parametrize(
    "has_row",
    [
        np.arange(20) < np.tile([20, 10], 30)[:, None],
        1 + np.arange(60)[:, None] % 20 > RANKS,
        EXAM[-1:],
        EXAM & (np.arange(20) < 19),
    ],
    ids=["short form", "any length", "one person", "item with no row"],
)
def test_where_a_missing_row_could_be_either_reading_stops(has_row):
    with pytest.raises(nd.InputError, match=r'blank="unanswered".*blank="not-administered"'):
        available(has_row)


def test_raw_choices_stand_beside_marks(read_lines):
    lines = "Student ID,item,resp,raw_resp", "01,q1,1,C", "01,q2,2.5,NA", "02,q1,0,B", "02,q2,4,NA"
    data = read_lines(*lines[:3], lines[0], *lines[3:], key=["item,key,max_score", "q1,C,", "q2,scored,4"])
    assert data.persons["id"].to_list() == ["01", "02"]
    assert nd.MarkScheme().apply(data)["points"].to_list() == [3.5, 4]
    unkeyed = read_lines(lines[0], "01,q1,1,C", "01,q2,0,NA", "02,q1,0,B", "02,q2,1,NA")
    assert unkeyed.cells.tolist() == [[2, 0], [1, 1]]
