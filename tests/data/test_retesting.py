"""A model scores sheets that have only some of its items."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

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


def test_the_command_scores_part_of_a_test_and_refuses_misnamed_columns(fit, tmp_path):
    model, sheet, out = (tmp_path / name for name in ("model.json", "sheet.csv", "scores.csv"))
    command = ["score", str(model), str(sheet), "--out", str(out)]
    fit.save(model)
    EXAM.sheet.select("id", *SOME).write_csv(sheet)
    assert "lack 5 items" in CliRunner().invoke(app, command).output
    expected = fit.scores(nd.Responses.from_frame(EXAM.sheet.select("id", *SOME), fit))
    assert_frame_equal(pl.read_csv(out, schema=expected.schema), expected)
    assert expected["max_points"].unique().to_list() == [3]
    EXAM.sheet.rename({"q1": "Question 1"}).write_csv(sheet)
    refused = CliRunner().invoke(app, command)
    assert refused.exit_code
    assert "Question 1" in " ".join(refused.output.split())
