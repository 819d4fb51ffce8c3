"""Grades, against cases worked by hand."""

import numpy as np
import pytest

import nedelsky as nd
from nedelsky.data import Cell
from nedelsky.errors import InputError

# Ten items. The people have 0 to 10 right, and the last is absent.
DATA = nd.Responses.from_array(
    np.vstack([1 - np.tri(11, 10, -1, dtype=int), np.full((1, 10), Cell.OMITTED)]), key=[0] * 10
)


@pytest.mark.parametrize(
    "grades", ["A=70%,B=60%,C=4,F=0", " A = 70% ; B=5,5; C=40%; F=0%,", {"A": 7, "B": "60%", "C": 4, "F": 0}]
)
def test_a_grade_begins_exactly_at_its_boundary(grades):
    assert nd.MarkScheme(grades=grades).apply(DATA)["grade"].to_list() == [*"FFFFCCBAAAA", None]


def test_those_below_every_boundary_are_ungraded_unless_one_is_at_zero():
    assert nd.MarkScheme(grades="P=1").apply(DATA)["grade"][:2].to_list() == ["ungraded", "P"]
    assert nd.MarkScheme(1, grades="P=1,F=0").apply(DATA).row(0) == (-10, 10, "F")


def test_thirds_of_a_point_lose_nobody_a_grade():
    assert nd.MarkScheme("1/3", grades="P=60%,F=0").apply(DATA)["grade"][6:8].to_list() == ["F", "P"]


@pytest.mark.parametrize(
    ("grades", "cause"),
    [
        ("A=60%,B=70%", "A=60% before B=70%"),
        ("A=6,B=6", "no lower"),
        ("A=50%,B=6", "on a test of 10 points"),
        ("F=0,A=70%", "no lower"),
        ("A=7,A=6", "A twice"),
        ("A=70,B=60", "only 10"),
        *((bad, "needs a name") for bad in ("", "A", "=5", "A=x", "A=-1", "A=101%", "A=inf", "A=7,B")),
    ],
)
def test_contradictory_grades_are_refused(grades, cause):
    with pytest.raises(InputError, match=cause):
        nd.MarkScheme(grades=grades).apply(DATA)


def test_a_saved_model_keeps_its_grades(tmp_path):
    fit = nd.fit(DATA, model="rasch", se=False).marked(grades="A=70%,C=4")
    fit.save(tmp_path / "model.json")
    assert nd.load(tmp_path / "model.json").scores(DATA)["grade"].equals(fit.scores()["grade"])
    assert nd.MarkScheme(grades="A=70%,C=4").boundaries == (("A", "70%"), ("C", 4))


def test_rescoring_shows_a_grade_that_changes_though_the_points_do_not():
    changed = nd.rescore(DATA, {"i10": "X"}, grades="A=75%,F=0").filter("changed")
    assert changed["points_after", "grade_before", "grade_after"].rows() == [(7, "F", "A"), (9, "A", "A")]
