"""The tests of fit under clusters, absentees, small classes and adaptive tests."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit, softmax

import nedelsky as nd

SCHOOL = np.arange(4000) // 100


@cache
def schools():
    """Nominal answers. Each school has its own intercept and slope for each option."""
    rng = np.random.default_rng(0)
    theta = rng.normal(rng.normal(0, 0.4, 40)[SCHOOL], 0.9)[:, None, None]
    intercepts, slopes = rng.normal(0, 0.5, (2, 40, 24, 3))[:, SCHOOL]
    chances = softmax((np.array([1.2, 0, 0]) + slopes) * theta + np.array([0.7, 0, 0]) + intercepts, axis=2)
    return (chances.cumsum(2) < rng.random((4000, 24, 1))).sum(2)


@cache
def checked(design):
    given = {"cluster": {"cluster": SCHOOL}, "jackknife": {"replicates": SCHOOL[:, None] != np.arange(40)}}
    options = {name: values * 1 for name, values in given.get(design, {}).items()}
    return nd.check(nd.fit(nd.Responses.from_array(schools(), [0] * 24, 3, **options), "nominal", se=False))


def test_schools_own_effects_are_no_misfit():
    ignored, allowed = checked(None), checked("cluster")
    assert (ignored.slope_tests.items["p"] < 0.05).mean() > 0.25
    assert ignored.slope_tests.overall["p"].item() < 1e-4
    assert allowed.slope_tests.overall["p"].item() > 0.01
    assert allowed.slope_tests.items["z"].std() == pytest.approx(1, abs=0.3)
    assert ignored.item_dependence["z"].std() > 1.1 > allowed.item_dependence["z"].std()
    assert 0.02 < (allowed.item_dependence["p"] < 0.05).mean() < 0.08
    assert allowed.summary.filter(pl.col("test") != "person_fit")["flagged"].sum() == 0


def test_replicate_weights_stand_for_the_clusters():
    for stem, table in checked("cluster").tables().items():
        assert_frame_equal(checked("jackknife").tables()[stem], table, rel_tol=1e-4, abs_tol=1e-6)


def test_copies_of_a_person_tell_no_more_than_one():
    data = nd.simulate(600, 30, seed=1, model="nedelsky").responses
    copies = data.take(np.arange(600).repeat(5))
    clustered = replace(copies, persons=copies.persons.with_columns(cluster=pl.col("id")))
    apart, together = (nd.item_fit(nd.fit(each, "nedelsky", se=False)).items for each in (copies, clustered))
    assert (apart["p"] < 0.05).all()
    assert (together["p"] < 0.05).mean() <= 0.1
    assert together["chi_square"].sum() / together["df"].sum() == pytest.approx(1, abs=0.2)

    coins = np.random.default_rng(0).integers(2, size=(300, 120)).repeat(5, axis=0)
    apart, together = (
        nd.option_ratios(nd.Responses.from_array(coins, [0] * 120, 2, cluster=cluster))
        for cluster in (None, np.arange(1500) // 5)
    )
    assert (together["p"] < 0.05).mean() < 0.1 < 0.5 < (apart["p"] < 0.05).mean()
    assert apart["g2"].sum() / together["g2"].sum() == pytest.approx(5, rel=0.05)


def test_one_cluster_is_not_tested():
    data = nd.simulate(200, 8, seed=1).responses
    lone = replace(data, persons=data.persons.with_columns(cluster=pl.lit("only")))
    summary = nd.check(nd.fit(lone, "nedelsky", se=False)).summary
    assert summary["tested"].to_list() == [0, 0, 0, 200, 0]
    assert summary["untested"].to_list() == [24, 8, 8, 0, 28]


@pytest.mark.parametrize("code", [nd.Cell.OMITTED, nd.Cell.NOT_ADMINISTERED])
def test_absentees_change_nothing(code):
    data = nd.simulate(300, 10, seed=1).responses
    padded = data.take(np.r_[np.zeros(60, int), np.arange(300)])
    padded = replace(padded, answers=np.where(np.arange(360)[:, None] < 60, np.int8(code), padded.answers))
    with_them, without = (
        nd.check(nd.fit(each, "nedelsky", "ignore", se=False)).tables() for each in (padded, data)
    )
    assert with_them["fit_persons"]["aberrant"][:60].count() == 0
    with_them["fit_persons"] = with_them["fit_persons"][60:]
    for stem, table in without.items():
        assert_frame_equal(with_them[stem], table)


def test_a_class_gets_no_all_clear():
    summary = nd.check(nd.fit(nd.simulate(30, 20, seed=1).responses, se=False)).summary
    of_items = summary.filter(pl.col("test") != "person_fit")
    assert of_items["tested"].min() > 0
    assert of_items["inconclusive"].to_list() == of_items["tested"].to_list()
    large = nd.check(nd.fit(nd.simulate(1000, 20, seed=1).responses, se=False)).summary
    assert large["untested"].sum() == large["inconclusive"].sum() == 0


@pytest.mark.parametrize("is_adaptive", [True, False])
def test_a_test_that_follows_the_answers_gets_no_verdicts(is_adaptive):
    rng = np.random.default_rng(0)
    difficulty = np.repeat([0.0, -1.0, 1.0], 8)
    right = rng.random((800, 24)) < expit(rng.normal(size=(800, 1)) - difficulty)
    goes_up = right[:, :8].sum(1) > 4 if is_adaptive else rng.random(800) < 0.5
    cells = np.where(difficulty == np.where(goes_up, -1, 1)[:, None], -1, right)
    data = nd.Responses.from_array(cells, blank="not-administered")
    checks = nd.check(nd.fit(data, "2pl", se=False))
    assert checks.is_adaptive == is_adaptive
    assert (checks.summary["tested"] == 0).to_list() == [is_adaptive] * 5
    assert nd.option_ratios(data)["violated"].count() == (0 if is_adaptive else 24)


def test_a_bank_that_adapts_after_each_answer_is_noticed_and_still_shows_dif():
    rng, people = np.random.default_rng(0), np.arange(6000)
    group, difficulty = people % 2, np.r_[0.0, rng.normal(0, 1.2, 199)]
    ability, cells, estimate = rng.normal(-0.5 * group), np.full((6000, 200), -1), np.zeros(6000)
    for step in range(20):
        distance = np.abs(difficulty - estimate[:, None]) + rng.random(cells.shape) / 2
        item = np.where(cells < 0, distance, np.inf).argmin(1)
        right = rng.random(6000) < expit(ability - difficulty[item] - 1.2 * group * (item == 0))
        cells[people, item] = right
        estimate += (right - 0.5) * 4 / (step + 4)
    data = nd.Responses.from_array(cells, group=group, blank="not-administered")
    assert nd.option_ratios(data)["p"].count() == 0
    found = nd.dif(data).items
    assert found["flagged"].arg_true().to_list() == [0]
    assert found["delta"][0] == pytest.approx(-1.2 * 2.35, abs=0.6)
    assert (found["p"] < 0.05).mean() < 0.08
