"""Exams with several versions."""

import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


VERSIONS = "id,version,Q1,Q2", "1,a,A,B", "2,B,AC,", "3,B,B,C"
MAP = ["version,question,item,options", "A,1,x,", "A,2,y,", "B,1,y,CAB", "B,2,x,BCA"]


def test_a_map_moves_marks_and_blanks_follow_each_versions_order(read_lines):
    data = read_lines(*VERSIONS, key={"x": "A", "y": "B"}, version_map=MAP)
    assert data.cells.tolist() == [[0, 1], [STOP, MULTI], [0, 0]]
    assert data.marks.tolist() == [[1, 1, 0b110]]
    alone = read_lines(VERSIONS[0], VERSIONS[3], key=nd.fit(data))
    assert alone.cells.tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("row", "change", "message"),
    [
        ("4,C,A,A", {}, "row 5, column version: the version is C"),
        ("4,,A,A", {}, "the version is missing"),
        ("4,B,A,?", {}, "row 5, column Q2: '.' is not"),
        ("", {"version_map": [*MAP, "B,2,z,"]}, "already has question 2"),
        ("", {"version_map": [*MAP, "B,3,z,"]}, "has a question 3"),
        ("", {"version_map": [*MAP[:-1], "B,2,x,BBA"]}, "each of the item's options once"),
        (
            "",
            {"key": ["version,item,key", "A,Q1,A", "A,Q2,B", "B,Q1,C", "B,Q2,A"]},
            "item x has key B in version B but A",
        ),
    ],
)
def test_a_faulty_version_is_refused_where_the_user_has_it(read_lines, row, change, message):
    with pytest.raises(nd.InputError, match=message):
        read_lines(*VERSIONS, row, **{"key": {"x": "A", "y": "B"}, "version_map": MAP} | change)
