"""On any small exam, the marks are those that exact arithmetic gives, in any order of people and items."""

from fractions import Fraction
from typing import NamedTuple

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nedelsky as nd

BLANK, MULTIPLE, NOT_GIVEN = "", "*", "-"
PENALTIES = st.sampled_from(["0", "1/4", "1/3", "1", "guessing"])
PERCENTAGES = st.sampled_from([0, 25, 50, 60, 100])


class Question(NamedTuple):
    name: str
    options: str
    keys: list[str]
    points: str

    def earned(self, answer, penalty):
        if answer in (BLANK, MULTIPLE, NOT_GIVEN):
            return 0
        if answer in self.keys:
            return Fraction(self.points)
        if penalty == "guessing":
            penalty = Fraction(len(self.keys), len(self.options) - len(self.keys))
        return -Fraction(penalty) * Fraction(self.points)


@st.composite
def exams(draw):
    """The questions, and for each person a mapping from question to answer."""
    questions = []
    for number in range(draw(st.integers(1, 7))):
        options = "ABCDE"[: draw(st.integers(2, 5))]
        keys = draw(st.lists(st.sampled_from(options), min_size=1, max_size=len(options) - 1, unique=True))
        questions.append(
            Question(f"Q{number}", options, keys, draw(st.sampled_from(["1", "2", "0.1", "1.5"])))
        )
    answers = {
        each.name: st.sampled_from([*each.keys, *each.options, BLANK, MULTIPLE, NOT_GIVEN])
        for each in questions
    }
    people = draw(st.lists(st.fixed_dictionaries(answers), min_size=1, max_size=8))
    return questions, [{"id": f"p{number}", **person} for number, person in enumerate(people)]


def marks(questions, people, penalty, percentage):
    """Each person's points, the most that they could earn, and whether they passed, by id."""
    key = pl.DataFrame(
        [(each.name, "/".join(each.keys), len(each.options), each.points) for each in questions],
        ["item", "key", "n_options", "points"],
        orient="row",
    )
    data = nd.Responses.from_frame(
        pl.DataFrame(people), key, multiple=MULTIPLE, not_administered=NOT_GIVEN, blank="unanswered"
    )
    table = nd.MarkScheme(penalty, f"{percentage}%").apply(data)
    return dict(zip(data.persons["id"], table["points", "max_points", "passed"].rows(), strict=True))


@given(exams(), PENALTIES, PERCENTAGES)
def test_marks_equal_a_direct_computation(exam, penalty, percentage):
    questions, people = exam
    found = marks(questions, people, penalty, percentage)
    for person in people:
        points = sum(each.earned(person[each.name], penalty) for each in questions)
        most = sum(Fraction(each.points) for each in questions if person[each.name] != NOT_GIVEN)
        is_present = any(person[each.name] not in (BLANK, NOT_GIVEN) for each in questions)
        *totals, passed = found[person["id"]]
        assert totals == pytest.approx([float(points), float(most)], abs=1e-9)
        assert passed == (100 * points >= percentage * most if is_present else None)


@given(exams(), PENALTIES, PERCENTAGES, st.data())
def test_the_order_of_people_and_items_changes_no_mark(exam, penalty, percentage, data):
    shuffled = [data.draw(st.permutations(part)) for part in exam]
    assert marks(*shuffled, penalty, percentage) == marks(*exam, penalty, percentage)
