"""Plain sheets, with a key in any shape or in one of their rows."""

import pytest


@pytest.mark.parametrize(
    "key",
    [
        ["ABCD"],
        ["a,b,c,d"],
        ["A", "B", "C", "D"],
        ["Q1;Q2;Q3;Q4", "A;B;C;D"],
        ["Q1,A", "Q2,B", "Q3,C", "Q4,D"],
    ],
)
def test_every_shape_of_key_file_reads_alike(read_lines, key):
    assert read_lines("Q1,Q2,Q3,Q4", "A,B,D,D", "C,C,C,A", key=key).correct.sum(1).tolist() == [3, 1]


def test_a_key_row_is_never_a_person(read_lines):
    lines = "name,class,Q1,Q2", "7,x,A,B", " KEY ,,A,A", "8,y,B,B"
    assert read_lines(*lines).correct.tolist() == [[True, False], [False, False]]
    assert read_lines(*lines).persons["id"].to_list() == ["1", "2"], "the first column may hold names"
    corrected = read_lines(*lines, key={"Q1": "A", "Q2": "B"})
    assert corrected.correct.tolist() == [[True, True], [False, True]]
    assert any("differs on Q2" in note for note in corrected.notes)


def test_a_plain_sheet_may_hold_the_answers_words(read_lines):
    data = read_lines("a,b", "New York,A", "oslo,B", "Oslo ,C", key=["item,key", "a,New York", "b,C"])
    assert data.cells.tolist() == [[0, 0], [2, 1], [1, 2]]
