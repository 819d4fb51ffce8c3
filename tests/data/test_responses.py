"""What sheets can do once they are read."""

import pytest

from nedelsky.data import Responses


@pytest.fixture
def data():
    choices = [[0, 1], [-1, 2], [3, -1]]
    return Responses.from_array(
        choices, [0, 2], [4, 3], ids=["a", "b", "c"], group=[2, 1, 2], weight=[1, 0.1, 3]
    )


@pytest.mark.parametrize(("rows", "taken"), [([2, 0], [2, 0]), ([False, True, True], [1, 2]), ([], [])])
def test_take_keeps_people_and_answers_together(data, rows, taken):
    people = [("a", "2", 1.0), ("b", "1", 0.1), ("c", "2", 3.0)]
    assert data.take(rows).persons.rows() == [people[row] for row in taken]
    assert data.take(rows).cells.tolist() == [data.cells[row].tolist() for row in taken]


def test_describe_says_what_was_read(data):
    assert data.describe().splitlines() == [
        "3 people in 2 groups",
        "2 items with 3 to 4 options",
        "1 omitted (16.67%), 1 not reached (16.67%)",
    ]
    assert repr(data) == "Responses(n_persons=3, n_items=2)"
