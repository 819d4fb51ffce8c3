"""Plausible values follow the design, and different tests get independent ones."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from surveys import replicated, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.fitting.result import sheets_of
from nedelsky.inference.regression.clusters import clusters_of


def test_two_tests_of_the_same_people_get_independent_draws():
    rng = np.random.default_rng(8)
    fits = [nd.fit(sheets(rng.standard_normal(3000), rng, n_items=6), "2pl", se=False) for _ in range(2)]
    fits.append(nd.fit(sheets_of(fits[0]), "2pl", "wrong", se=False))
    noise = [np.diff(nd.plausible_values(fit, 2, seed=7).values)[:, 0] for fit in fits]
    assert np.abs(np.corrcoef(noise) - np.eye(3)).max() < 0.06


def test_values_carry_the_variance_between_and_within_clusters(calibrated):
    rng, school = np.random.default_rng(9), np.repeat(np.arange(600), 15)
    second = school >= 300
    home = rng.standard_normal(600)[school] + rng.standard_normal(9000)
    between = np.where(second, 0.7, 0.2) * rng.standard_normal(600)[school]
    between += 0.4 * np.bincount(school, home)[school] / 15
    theta = between + 0.1 * home + 0.7 * rng.standard_normal(9000)
    columns = {"cluster": school.astype(str), "group": np.where(second, "B", "A")}
    data = sheets(theta, rng, n_items=8, covariates={"home": home}, **columns)

    def parts(values):
        values = values.reshape(2, 300, 15)
        return [*values.mean(2).std(1), *values.var(2).mean(1) ** 0.5, np.polyfit(home, values.ravel(), 1)[0]]

    values = nd.plausible_values(nd.regress(calibrated, data, se=False)).values
    misses = np.mean([parts(each) for each in values.T], axis=0) - parts(theta)
    # Three of each one's SDs over samples.
    assert (np.abs(misses) < [0.04, 0.04, 0.04, 0.075, 0.015]).all()


@pytest.mark.slow
def test_pooled_intervals_cover_with_clusters(calibrated):
    misses = []
    for seed in range(60):
        data = replace(schools(seed, n_items=8), covariates=None)
        means = nd.plausible_values(nd.regress(calibrated, data, se=False)).means("group")
        misses += list((means["mean"].to_numpy() - [0, 0.4]) / means["mean_se"].to_numpy())
    assert np.sqrt(np.mean(np.square(misses))) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("scheme", ["jk1", "jk2", "jkn", "fay:0.3"])
def test_replicate_weights_show_the_clusters(scheme):
    data = replicated(schools(1), scheme)
    noisy = data.replicates * np.random.default_rng(0).uniform(0.97, 1.03, data.replicates.shape)
    found = clusters_of(replace(with_persons(data, "cluster"), replicates=noisy)).reshape(80, 15)
    assert (found == found[:, :1]).all()
    assert len(np.unique(found)) == 80


def test_means_by_a_new_column_are_not_shrunk(calibrated):
    rng = np.random.default_rng(10)
    side, rare = rng.random(12_000) < 0.5, np.arange(12_000) < 5
    theta = np.where(side, 0.4, -0.4) + np.where(side, 1.1, 0.7) * rng.standard_normal(12_000)
    values = nd.plausible_values(nd.regress(calibrated, sheets(theta, rng, n_items=8), se=False), 5)
    assert values.differences(side)["mean", "sd"].row(0) == pytest.approx((0.8, 0.4), abs=0.07)
    assert values.differences(side + 2 * rare)["mean"][0] == pytest.approx(0.8, abs=0.07)


def test_differences_within_clusters_leave_out_the_clusters_error(calibrated):
    data = schools(11, size=60, n_items=8)
    side = np.arange(data.n_persons) % 2
    plain, jackknifed = (
        nd.plausible_values(nd.regress(calibrated, data, se=False, replication=scheme))
        for scheme in (None, "clusters")
    )
    assert plain.differences(side)["mean_se"][0] < 0.7 * np.hypot(*plain.means(side)["mean_se"])
    assert_allclose(*(each.differences(side)["mean_se", "sd_se"] for each in (plain, jackknifed)), rtol=0.05)
