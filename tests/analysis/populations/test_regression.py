"""The latent regression recovers the truth, with errors that match its scatter."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import central_difference
from surveys import GAP, explained, replicated, rows, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.fitting.result import sheets_of

TRUTH = {"intercept": -2.3, "age": 0.05, "sex=m": 0.6, "residual_sd": np.sqrt(0.66), "r_squared": 0.34}


@pytest.mark.parametrize("se", ["observed", "outer-product", "sandwich"])
@pytest.mark.slow
def test_errors_match_the_scatter_around_the_truth(calibrated, se):
    misses = []
    for seed in range(1, 201):
        table = nd.regress(calibrated, explained(seed, 600)[0], se=se).table
        misses.append((table["estimate"].to_numpy() - list(TRUTH.values())) / table["estimate_se"].to_numpy())
    assert_allclose(np.sqrt(np.mean(np.square(misses), axis=0)), 1, atol=0.13)


@pytest.mark.slow
def test_intervals_cover_in_a_clustered_weighted_sample(calibrated):
    truth = [0.0, GAP, 0.3, np.sqrt(0.91), 0.13 / 1.04]
    tables = [nd.regress(calibrated, schools(seed)).table for seed in range(200)]
    covered = [abs(t["estimate"].to_numpy() - truth) < 1.96 * t["estimate_se"].to_numpy() for t in tables]
    assert 0.92 < np.mean(covered) < 0.97


def test_replicates_agree_with_refitting_each(calibrated):
    data, calibrated = replicated(schools(1), "fay"), replace(calibrated, n_persons=10**12)
    table = nd.regress(calibrated, data, replication="fay").table
    refits = [nd.regress(calibrated, with_persons(data, weight=w), se=False) for w in data.replicates.T]
    departures = np.array([each.table["estimate"] - table["estimate"] for each in refits])
    assert_allclose(table["estimate_se"], 2 * np.sqrt(np.mean(departures**2, axis=0)), rtol=0.002)


def test_derivatives_match_differences_with_two_traits(joint):
    data = replace(sheets_of(joint), covariates=pl.DataFrame({"x": np.linspace(0, 1, 5000)})).take(
        range(0, 5000, 25)
    )
    point = nd.regress(joint, data).point

    def at(x):
        return point.problem.at(x, point.grid)

    x = 1.1 * point.x
    gradient, inverse = at(x).newton_system
    assert_allclose(gradient, central_difference(lambda x: at(x).value, x), atol=1e-5)
    curvature = -central_difference(lambda x: at(x).newton_system[0], x)
    assert_allclose(np.linalg.inv(inverse.matrix), curvature, atol=1e-4)


@pytest.mark.slow
def test_groups_alone_give_the_multi_group_fit(joint):
    plain = nd.fit(sheets_of(joint), "nedelsky", "ignore")
    for fit in (joint, plain):
        found = rows(nd.regress(fit))
        assert found["intercept"] == pytest.approx(0, abs=0.005)
        assert found["group=B"] == pytest.approx(fit.groups["mean"][1], abs=0.005)
        assert found["residual_sd"] == pytest.approx(np.sqrt((fit.groups["sd"] ** 2).mean()), abs=0.005)
    propensity = rows(nd.regress(joint), trait="propensity")["group=B"]
    assert propensity == pytest.approx(joint.groups["propensity_mean"][1], abs=0.01)


@pytest.mark.slow
def test_blanks_do_not_distort_the_regression():
    data, _ = explained(3, 20_000, blanks=True, model="nedelsky-slope", n_items=20)
    joint, wrong = (
        nd.regress(nd.fit(data, "nedelsky-slope", rule, se=False), se=False) for rule in ("model", "wrong")
    )
    assert joint.converged
    assert rows(joint) == pytest.approx(TRUTH, rel=0.07)
    assert rows(joint, trait="propensity")["sex=m"] > 0.6
    assert abs(rows(wrong)["sex=m"] - 0.6) > 0.1


def test_a_propensity_that_is_only_a_level_has_no_residual():
    fit = nd.fit(
        nd.simulate(4000, 16, seed=1, gap=0.3, blanks="random").responses, "nedelsky-slope", se=False
    )
    regression = nd.regress(fit)
    assert regression.converged
    assert list(rows(regression, trait="propensity")) == ["intercept", "group=B"]
    assert "propensity_sd" not in fit.groups.columns
    assert np.isfinite(nd.plausible_values(regression).values).all()


def test_a_strong_covariate_gets_a_finer_grid(calibrated):
    rng = np.random.default_rng(4)
    x = rng.standard_normal(30_000)
    data = sheets(0.98 * x + 0.2 * rng.standard_normal(len(x)), rng, covariates={"x": x})
    regression = nd.regress(calibrated, data)
    assert regression.converged
    assert regression.point.grid.theta.step < 0.25
    assert (rows(regression)["x"], rows(regression)["residual_sd"]) == pytest.approx((0.98, 0.2), abs=0.03)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (2 * pl.col("wealth") - pl.col("noise"), "other follows exactly from wealth, noise[.]"),
        (
            pl.int_range(pl.len()) // 600 + pl.col("wealth"),
            "other follows exactly from wealth, the group[.]",
        ),
        ((pl.int_range(pl.len()) // 600).cast(str), "other=1 follows exactly from the group[.]"),
        (pl.lit("same"), "leaves out other: the same"),
    ],
)
def test_useless_covariates_are_named_and_change_nothing(calibrated, column, message):
    data = schools(0)
    useful = data.covariates.with_columns(noise=np.cos(np.arange(1200)))
    without, found = (
        nd.regress(calibrated, replace(data, covariates=each), se=False)
        for each in (useful, useful.with_columns(other=column))
    )
    assert re.search(message, found.notes[0])
    assert rows(found) == pytest.approx(rows(without))


def test_a_covariate_of_too_many_categories_is_refused(calibrated):
    data = schools(0)
    with pytest.raises(nd.InputError, match="id has 1,200 categories"):
        nd.regress(calibrated, replace(data, covariates=data.persons.select("id")))


def test_missing_covariates_get_a_term_and_leave_the_slopes_alone(calibrated):
    data, _ = explained(1, 6000)
    gone = pl.int_range(pl.len()) % 4 == 0
    holed = replace(data, covariates=data.covariates.select(pl.when(~gone).then("age")))
    regression = nd.regress(calibrated, holed)
    complete = nd.regress(calibrated, holed.take(np.arange(6000) % 4 > 0))
    assert rows(regression)["age"] == pytest.approx(rows(complete)["age"], abs=5e-4)
    assert rows(regression)["age=missing"] == pytest.approx(0, abs=0.1)

    covariates = data.covariates.select(pl.when(~gone).then("sex"), old=pl.when(pl.col("age") > 40).then(1.0))
    regression = nd.regress(calibrated, replace(data, covariates=covariates))
    assert list(rows(regression))[1:4] == ["sex=m", "sex=missing", "old=missing"]
    values = nd.plausible_values(regression, 2)
    assert values.means("sex")["sex", "n"].row(-1) == (None, 1500)
    assert values.means("old")["old"].to_list() == [1.0, None]
