"""A model scores sheets that have only some of its items."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nedelsky as nd

EXAM = nd.simulate(300, 8, seed=1)
SOME = ["q7", "q2", "q3"]


@pytest.fixture(scope="module")
def fit():
    return nd.fit(EXAM.responses, "2pl")


def part(names):
    """The sheets with only these items, under these names."""
    key = EXAM.key.filter(pl.col("item").is_in(list(names))).with_columns(pl.col("item").replace(names))
    return nd.Responses.from_frame(EXAM.sheet.select("id", *names).rename(names), key)


def test_the_other_items_are_not_administered(fit):
    others = [name for name in EXAM.key["item"] if name not in SOME]
    whole = nd.Responses.from_frame(
        EXAM.sheet.with_columns(pl.lit("-").alias(name) for name in others), fit, not_administered="-"
    )
    marked = fit.marked(pass_mark="50%")
    scores = marked.scores(part({name: name for name in SOME}))
    assert_frame_equal(scores.drop("flags"), marked.scores(whole).drop("flags"))
    assert scores["max_points", "flags"].unique().rows() == [(3, "part_of_test")]


def test_a_pass_mark_in_points_is_not_applied_to_part_of_the_test(fit):
    with pytest.raises(nd.InputError, match=r"whole test.*q1.*percentage"):
        fit.marked(pass_mark=2).scores(part({name: name for name in SOME}))


@pytest.mark.parametrize(
    ("names", "message"), [({"q1": "q1", "q2": "item2"}, "have item2"), ({"q1": "q2"}, "other keys")]
)
def test_misnamed_columns_are_refused(fit, names, message):
    with pytest.raises(nd.InputError, match=message):
        fit.scores(part(names))
