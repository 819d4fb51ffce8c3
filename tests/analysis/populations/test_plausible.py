"""Plausible values, and their pooled means."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from surveys import GAP, rows, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.fitting.result import sheets_of


def test_plausible_values_have_each_persons_posterior_mean_and_variance(calibrated):
    data = replace(sheets_of(calibrated).take(range(3000)), covariates=None)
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


@pytest.mark.slow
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
        first.means(list(sheets_of(joint).persons["group"])), first.means("group").rename({"group": "by"})
    )
    for by, message in (("sex", "no column called 'sex'"), ([1, 2], "each of 5,000 people")):
        with pytest.raises(nd.InputError, match=message):
            first.means(by)
