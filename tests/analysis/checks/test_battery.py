"""All the tests of fit together: their size, and the corners."""

import numpy as np
import polars as pl
import pytest
from checked_exams import edited, exam, fitted, flagged
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from support import mixed_exam
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app
from nedelsky.models import MODELS


def booklets(data, rng):
    """Abler people are mostly given the longer of two booklets."""
    is_long = data.correct[:, -6:].sum(1) + rng.normal(0, 1, data.n_persons) > 3.5
    cells = np.where(is_long[:, None] | (np.arange(data.n_items) >= 40), data.cells, nd.Cell.NOT_ADMINISTERED)
    cells[:, -6:] = nd.Cell.NOT_ADMINISTERED
    return edited(data, cells, group=pl.Series(np.where(is_long, "long", "short")))


def sparse(data, rng):
    given = rng.random(data.cells.shape).argsort(1) < 7
    choices = np.where(given, data.cells, -1)
    return nd.Responses.from_array(choices, [item.keys for item in data.items], blank="not-administered")


def weighted(data, rng):
    return edited(data, data.cells, weight=pl.Series(rng.lognormal(0, 0.8, data.n_persons)))


@pytest.mark.parametrize("design", [booklets, sparse, weighted])
def test_the_true_model_is_rejected_at_about_the_nominal_rate(design):
    data = design(exam(4000, 60).responses, np.random.default_rng(0))
    checks = nd.check(nd.fit(data, "nedelsky", se=False))
    items = checks.item_fit.items
    assert 0.8 < items["chi_square"].sum() / items["df"].sum() < 1.1
    assert checks.slope_tests.items["z"].std() == pytest.approx(1, abs=0.25)
    assert checks.slope_tests.overall["p"].item() > 0.005
    assert 0.025 < (checks.person_fit["p"] < 0.05).mean() < 0.065
    assert 0.025 < (checks.item_dependence["p"] < 0.05).mean() < 0.07
    assert checks.summary.filter(pl.col("test") != "person_fit")["flagged"].sum() == 0


def test_people_of_no_weight_change_nothing():
    data = exam().responses.take(range(400))
    cells = np.vstack([data.cells[:300], np.zeros((100, data.n_items))])
    padded = edited(data, cells, weight=pl.Series(np.arange(400) < 300, dtype=pl.Float64))
    with_them, without = (
        nd.check(nd.fit(each, "nedelsky", se=False)) for each in (padded, data.take(range(300)))
    )
    for stem in ("fit_ratios", "fit_slopes", "fit_items", "fit_shares", "fit_pairs"):
        assert_frame_equal(with_them.tables()[stem], without.tables()[stem], abs_tol=0.01)


def assert_well_formed(checks):
    for table in checks.tables().values():
        assert all(column.is_finite().all() for column in table if column.dtype.is_float())
        assert "p" not in table.columns or table["p"].is_between(0, 1).all()
    totals = checks.item_fit.shares.group_by("item", "band").agg(pl.sum("observed", "expected"))
    assert_allclose(totals["observed", "expected"], 1.0)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_with_mixed_items_groups_and_blanks(model):
    data = mixed_exam(model, 600, seed=2, group=np.arange(600) % 2)
    checks = nd.check(nd.fit(data, model, "ignore", se=False))
    assert_well_formed(checks)
    assert checks.item_fit.shares.filter(item="q0", is_key=True)["option"][0] == "A;C"
    assert checks.item_fit.items["p"].count() == 8
    assert not checks.item_fit.items["misfit"].any()


@pytest.mark.parametrize("priors", [True, False])
@pytest.mark.parametrize(("n_persons", "n_items"), [(5, 6), (200, 2), (60, 1), (1, 3)])
def test_tiny_exams(n_persons, n_items, priors):
    data = nd.simulate(n_persons, n_items, seed=1).responses
    checks = nd.check(nd.fit(data, "nedelsky-slope", priors=priors, se=False))
    assert_well_formed(checks)
    assert checks.summary["flagged"].sum() == 0


def test_scored_unanswered_and_trivial_items():
    data = exam().responses.take(range(300))
    choices, key = data.cells.copy(), [item.keys for item in data.items]
    choices[:, 0], key[0] = data.correct[:, 0], "scored"
    choices[:, 1], choices[:, 2], choices[0] = -1, key[2][0], -1
    checks = nd.check(nd.fit(nd.Responses.from_array(choices, key), missing="ignore", se=False))
    assert_well_formed(checks)
    assert checks.slope_tests.items["p"].is_null().arg_true().to_list() == [0, 1]
    assert checks.item_fit.items["p"].is_null()[:2].to_list() == [False, True]
    assert not checks.item_fit.items["misfit"].any()


def test_analyze_writes_the_tables(tmp_path):
    exam().sheet.write_csv(tmp_path / "responses.csv")
    exam().key.write_csv(tmp_path / "key.csv")
    files = [
        str(tmp_path / "responses.csv"),
        "--key",
        str(tmp_path / "key.csv"),
        "--out",
        str(tmp_path / "out"),
    ]
    result = CliRunner().invoke(app, ["analyze", *files, "--model", "nedelsky", "--fit-tests", "--no-report"])
    assert result.exit_code == 0
    assert "Tests of fit" in result.output
    for stem, table in nd.check(fitted()).tables().items():
        written = pl.read_csv(tmp_path / "out" / f"{stem}.csv", schema=table.schema)
        assert_frame_equal(written, table, rel_tol=1e-4, abs_tol=1e-5)


def test_a_real_exam(real):
    checks = nd.check(nd.fit(real("swesat13_quant"), missing="ignore", se=False))
    assert "q39" in flagged(checks.option_ratios, "violated")
    assert checks.item_fit.items.sort("p")["item", "misfit"].row(0) == ("q39", True)
    assert checks.item_fit.items["misfit"].sum() < 5
    assert checks.slope_tests.overall["p"].item() < 1e-10
