"""Answers that come as one string a person."""

import numpy as np
import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


def test_the_native_strings_of_a_real_exam_are_its_csv(shared, real):
    folder, expected = shared / "data" / "swesat13_quant", real("swesat13_quant")
    data = nd.read(folder / "native_answer_strings.txt", folder / "key.csv", omitted=8, multiple=9)
    assert data.items == expected.items
    assert np.array_equal(data.cells, expected.cells)
    bare = nd.read(folder / "native_answer_strings.txt", folder / "native_key.txt", omitted=8, multiple=9)
    assert np.array_equal(bare.correct, expected.correct)


STRINGS = [[0, 1, 2, 3], [OMIT, MULTI, 0, STOP], [3, 3, 1, 0]]


@pytest.mark.parametrize(
    ("lines", "ids"),
    [
        (["ABCD", " *A", "DDBA"], "1 2 3"),
        (["Spring exam, room 4", "", "07 ABCD", "08  *A", "10 DDBA"], "07 08 10"),
        (["id answers", "07ABCD", "08 *A ", "10DDBA"], "07 08 10"),
        (["7 ABCD", "8  *A", "100 DDBA"], "7 8 100"),
        (["07,ABCD", "08, *A", "10,DDBA"], "07 08 10"),
        (["07\tABCD", "08\t *A", "10\tDDBA"], "07 08 10"),
        (["id, answers", "07, ABCD", "08,  *A", "10, DDBA"], "07 08 10"),
        (["name,id,answers", '"x, y",07,ABCD', "z,08, *A", "z,10,DDBA"], "07 08 10"),
    ],
)
def test_answer_strings_keep_their_places(read_lines, lines, ids):
    data = read_lines(*lines, key="ABCD")
    assert (data.cells.tolist(), data.persons["id"].to_list()) == (STRINGS, ids.split())


def test_strings_may_hold_their_key_or_be_scored(read_lines):
    assert read_lines("KEY ABCD", "007 ABCD", "008  *A", "010 DDBA").cells.tolist() == STRINGS
    assert read_lines("id,answers", "KEY,ABCD", "7,ABCD", "8, *A", "10,DDBA").cells.tolist() == STRINGS
    assert read_lines("0110", "1 01").cells.tolist() == [[0, 1, 1, 0], [1, OMIT, 0, 1]]


@pytest.mark.parametrize("key", ["ABC", "ABCDA"])
@pytest.mark.parametrize("start", ["", "07", "07 ", "07,"])
def test_a_key_of_another_length_shifts_nothing(read_lines, key, start):
    with pytest.raises(nd.InputError):
        read_lines(*(start + string for string in ("ABCD", "BCAA", "DDBA")), key=key)


def test_an_annulled_item_keeps_its_place_in_the_strings_that_a_model_scores(read_lines):
    lines = "ABCD", "BCAA", "DDBA"
    data = read_lines(*lines, key="AXCD")
    assert read_lines(lines[1], key=nd.fit(data)).cells.tolist() == data.cells[1:2].tolist() == [[1, 0, 0]]
