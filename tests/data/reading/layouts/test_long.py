"""Files with a row for each answer."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


def test_in_a_long_file_an_absent_pair_was_not_given(read_lines):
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
