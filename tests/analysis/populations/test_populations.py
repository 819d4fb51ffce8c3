"""Latent regression, plausible values, and the groups under every rule."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from support import central_difference
from surveys import GAP, replicated, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.missing import RULES


def rows(regression, column="estimate", trait="ability"):
    return dict(regression.table.filter(trait=trait).select("term", column).rows())


def explained(seed, n_persons, *, blanks=False, **options):
    """Ability has SD 1: 0.05 a year of age, 0.6 for boys, and a residual. Boys leave more blanks."""
    rng = np.random.default_rng(seed)
    age, boy = rng.normal(40, 10, n_persons), rng.random(n_persons) < 0.5
    theta = 0.05 * (age - 40) + 0.6 * (boy - 0.5) + np.sqrt(0.66) * rng.standard_normal(n_persons)
    covariates = {"age": age, "sex": np.where(boy, "m", "f")}
    return sheets(theta, rng, covariates=covariates, prone=boy if blanks else None, **options), theta


TRUTH = {"intercept": -2.3, "age": 0.05, "sex=m": 0.6, "residual_sd": np.sqrt(0.66), "r_squared": 0.34}


@pytest.fixture(scope="module")
def calibrated():
    return nd.fit(explained(0, 100_000)[0], "2pl", se=False)


@pytest.fixture(scope="module")
def joint():
    exam = nd.simulate(5000, 16, seed=2, gap=0.3, blanks="unsure")
    return nd.fit(exam.responses, "nedelsky-slope")


@pytest.mark.parametrize("se", ["observed", "outer-product", "sandwich"])
def test_errors_match_the_scatter_around_the_truth(calibrated, se):
    misses = []
    for seed in range(1, 201):
        table = nd.regress(calibrated, explained(seed, 600)[0], se=se).table
        misses.append((table["estimate"].to_numpy() - list(TRUTH.values())) / table["estimate_se"].to_numpy())
    assert_allclose(np.sqrt(np.mean(np.square(misses), axis=0)), 1, atol=0.13)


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
    data = replace(joint.data, covariates=pl.DataFrame({"x": np.linspace(0, 1, 5000)})).take(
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


def test_groups_alone_give_the_multi_group_fit(joint):
    plain = nd.fit(joint.data, "nedelsky", "ignore")
    for fit in (joint, plain):
        found = rows(nd.regress(fit))
        assert found["intercept"] == pytest.approx(0, abs=0.005)
        assert found["group=B"] == pytest.approx(fit.groups["mean"][1], abs=0.005)
        assert found["residual_sd"] == pytest.approx(np.sqrt((fit.groups["sd"] ** 2).mean()), abs=0.005)
    propensity = rows(nd.regress(joint), trait="propensity")["group=B"]
    assert propensity == pytest.approx(joint.groups["propensity_mean"][1], abs=0.01)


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
        (2 * pl.col("wealth") - pl.col("noise"), "other follows exactly from wealth, noise, so"),
        (
            pl.int_range(pl.len()) // 600 + pl.col("wealth"),
            "other follows exactly from wealth, the group, so",
        ),
        ((pl.int_range(pl.len()) // 600).cast(str), "other=1 follows exactly from the group, so"),
        (pl.lit("same"), "other is the same for everyone"),
        (pl.int_range(pl.len()).cast(str), "other has 1,200 categories"),
    ],
)
def test_useless_covariates_are_named(calibrated, column, message):
    data = schools(0)
    covariates = data.covariates.with_columns(noise=np.cos(np.arange(1200))).with_columns(other=column)
    with pytest.raises(nd.InputError, match=message):
        nd.regress(calibrated, replace(data, covariates=covariates))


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


def test_plausible_values_have_each_persons_posterior_mean_and_variance(calibrated):
    data = replace(calibrated.data.take(range(3000)), covariates=None)
    regression, theta = nd.regress(calibrated, data), np.linspace(-7, 7, 701)
    mean, sd = rows(regression)["intercept"], rows(regression)["residual_sd"]
    draws = nd.plausible_values(regression, 300).values
    logits = calibrated.items["slope", "intercept"].to_numpy() @ np.array([theta, np.ones_like(theta)])
    logs = data.correct[:600] @ logits - np.logaddexp(0, logits).sum(0)
    posteriors = np.exp(logs - 0.5 * ((theta - mean) / sd) ** 2)
    first, second = np.array([theta, theta**2]) @ posteriors.T / posteriors.sum(1)
    standardised = (draws[:600] - first[:, None]) / np.sqrt(second - first**2)[:, None]
    assert standardised.mean(1).std() < 1.15 / np.sqrt(300)
    assert standardised.var() == pytest.approx(1, abs=0.012)
    assert len(np.unique(draws)) == draws.size


def test_plausible_values_recover_groups_where_scores_do_not():
    rng = np.random.default_rng(5)
    second, boy = rng.random((2, 30_000)) < 0.5
    theta = 0.6 * (boy - 0.5) + np.sqrt(0.91) * rng.standard_normal(len(boy))
    theta = np.where(second, 0.5 + 1.2 * theta, theta)
    covariates = {"sex": np.where(boy, "m", "f")}
    data = sheets(theta, rng, n_items=8, covariates=covariates, group=np.where(second, "B", "A"))
    data.cells[:300] = nd.Cell.NOT_REACHED
    fit = nd.fit(data, "2pl", "ignore", se=False)
    values, scores = nd.plausible_values(fit, 5), fit.scores()["theta"].to_numpy()
    assert np.isfinite(values.values).all()
    for by, side in (("group", second), ("sex", boy)):
        truth = np.array([[theta[side == each].mean(), theta[side == each].std()] for each in (0, 1)])
        of_scores = np.array([[f(scores[side == each]) for f in (np.nanmean, np.nanstd)] for each in (0, 1)])
        assert_allclose(values.means(by)["mean", "sd"], truth, atol=0.035)
        assert (of_scores[:, 1] < truth[:, 1] - 0.1).all()
        assert np.ptp(of_scores[:, 0]) < np.ptp(truth[:, 0]) - 0.12


def test_pooled_intervals_cover(calibrated):
    misses = []
    for seed in range(200):
        data = replace(with_persons(schools(seed, n_schools=600, size=1), "cluster"), covariates=None)
        means = nd.plausible_values(nd.regress(calibrated, data, se=False)).means("group")
        misses += list((means["mean"].to_numpy() - [0, GAP]) / means["mean_se"].to_numpy())
    assert 0.92 < np.mean(np.abs(misses) < 1.96) < 0.975


def test_means_follow_the_clusters_and_replicates(calibrated):
    data = schools(2)
    clustered, jackknifed, plain = (
        nd.plausible_values(nd.regress(calibrated, each, replication=scheme)).means("group")
        for each, scheme in [(data, None), (data, "clusters"), (with_persons(data, "cluster"), None)]
    )
    assert_allclose(jackknifed["mean_se", "sd_se"], clustered["mean_se", "sd_se"], rtol=0.06)
    assert (clustered["mean_se"] > 1.15 * plain["mean_se"]).all()
    assert (clustered["mean_df"] < 39).all()


def test_plausible_values_repeat_and_take_any_column(joint):
    first, again, other = (nd.plausible_values(joint, 2, seed=seed) for seed in (1, 1, 2))
    assert_frame_equal(first.table, again.table, check_exact=True)
    assert (first.values != other.values).all()
    assert_frame_equal(
        first.means(list(joint.data.persons["group"])), first.means("group").rename({"group": "by"})
    )
    for by, message in (("sex", "no column called 'sex'"), ([1, 2], "each of 5,000 people")):
        with pytest.raises(nd.InputError, match=message):
            first.means(by)


def test_pooling_follows_rubins_rules():
    # Between 1 and within 4, so the total is 4 + 4/3, of which a quarter is from imputing.
    estimates, variances = [1.0, 2.0, 3.0], [3.0, 4.0, 5.0]
    assert nd.pool(estimates, variances) == pytest.approx((2, np.sqrt(16 / 3), 2 / 0.25**2, 0.25))
    observed = 11 / 13 * 10 * 0.75
    assert nd.pool(estimates, variances, df=10).df == pytest.approx(1 / (1 / 32 + 1 / observed))
    assert nd.pool([1.0, 1.0], [4.0, 4.0]) == (1, 2, np.inf, 0)
    with pytest.raises(nd.InputError, match="two or more"):
        nd.pool([1.0], [1.0])


def test_the_joint_models_estimates_are_in_the_tables():
    data = nd.simulate(8000, 20, seed=3, blanks="anyone").responses
    fit = nd.fit(data, "nedelsky-slope")
    # The values in simulation/blanks.py.
    truth = {
        "delta": 0.0,
        "omit_propensity": 1.2,
        "omit_after_omit": 0.0,
        "abandon_ability": -0.3,
        "abandon_propensity": 0.7,
        "abandon_after_omit": 0.0,
        "propensity_correlation": -0.3,
    }
    assert all(
        abs(fit.figures[name] - true) < 3.5 * fit.figures[f"{name}_se"] for name, true in truth.items()
    )
    assert fit.items["omit"].mean() == pytest.approx(-1.9, abs=0.35)
    assert fit.items["omit_se"].is_between(0.02, 0.2).all()
    simpler = nd.fit(data, "nedelsky-slope", "independent", se=False, after_omit=False)
    assert set(truth) - set(simpler.figures) == {"delta", "omit_after_omit", "abandon_after_omit"}


def test_groups_by_rule_are_those_of_each_fit():
    data = with_persons(
        nd.simulate(600, 8, seed=1, gap=0.3, blanks="unsure").responses, weight=np.arange(600.0)
    )
    table = nd.groups_by_rule(nd.fit(data, "2pl", "naep", after_omit=False))
    assert table["missing"].unique(maintain_order=True).to_list() == list(RULES)
    for rule in ("model", "naep", "wrong"):
        groups = nd.fit(data, "2pl", rule, after_omit=False).groups.drop("^propensity.*$")
        assert_frame_equal(table.filter(missing=rule).drop("missing", "converged"), groups)
    with pytest.raises(nd.InputError, match="`group`"):
        nd.groups_by_rule(nd.fit(with_persons(data, "group"), "2pl", "wrong"))
