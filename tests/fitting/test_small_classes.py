"""Classes that are too small for their test, and weights that make a large class a small one."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import starting, with_model

import nedelsky as nd
from nedelsky.fitting.result import model_of
from nedelsky.models.variational import AveragedFamily


def judged(fit, truth):
    """The share of intervals that cover on the class's scale, and theta's lead over number right."""
    theta, errors, right = fit.scores()["theta", "theta_se", "n_correct"].to_numpy().T
    covered = (
        np.abs(theta / model_of(fit).scale - (truth - truth.mean()) / truth.std())
        < 1.96 * errors / model_of(fit).scale
    )
    of_theta, of_right = np.corrcoef([truth, theta, right])[0, 1:]
    return covered.mean(), of_theta - of_right


def with_persons(data, **columns):
    return replace(data, persons=data.persons.with_columns(**columns))


@pytest.mark.parametrize("truth", ["nedelsky-slope", "nominal", "2pl"])
@pytest.mark.slow
def test_intervals_cover_when_items_outnumber_people(truth):
    exams = [nd.simulate(20, 120, seed=seed, model=truth) for seed in range(8)]
    fits = [nd.fit(exam.responses, se=False) for exam in exams]
    coverage, lead = np.transpose(
        [judged(f, e.persons["theta"].to_numpy()) for f, e in zip(fits, exams, strict=True)]
    )
    assert all(fit.converged for fit in fits)
    assert coverage.mean() > 0.9
    assert lead.mean() > -0.005
    assert all(0.7 < fit.items["slope"].median() < 3 for fit in fits)


@pytest.mark.parametrize("model", ["nedelsky", "decide", "nominal", "nested-2pl", "nested-3pl", "3pl"])
@pytest.mark.parametrize("seed", [0, 2, 5])
@pytest.mark.slow
def test_no_model_bends_its_items_to_suit_one_sheet(model, seed):
    exam = nd.simulate(20, 150, seed=seed)
    fit = nd.fit(exam.responses, model, se=False)
    assert judged(fit, exam.persons["theta"].to_numpy())[1] > -0.01


@pytest.mark.slow
def test_averaging_matches_a_large_sample_of_the_posterior():
    marginal = starting(nd.simulate(50, 3, seed=1).responses, "nedelsky-full", "ignore")
    family, rng = marginal.measurement.families[0], np.random.default_rng(0)
    means, theta = family.gather(marginal.parameters), np.linspace(-5, 5, 101)
    covariances = np.tile(0.1 * np.eye(means.shape[1]) + 0.05, (len(means), 1, 1))
    draws = rng.multivariate_normal(np.zeros(means.shape[1]), covariances[0], 1500)
    logs = [np.log(family.chances(means + sign * draw, theta)) for draw in draws for sign in (1, -1)]
    averaged = np.log(AveragedFamily.of(family, covariances).curves(means, theta).prob)
    middle = np.abs(theta) < 1.5
    assert np.abs(np.mean(logs, 0) - np.log(family.chances(means, theta)))[..., middle].max() > 0.15
    assert_allclose(averaged[..., middle], np.mean(logs, 0)[..., middle], atol=0.05)


@pytest.mark.slow
def test_the_items_error_is_in_theta_se_only_where_it_matters():
    small, large = (nd.fit(nd.simulate(n, 30, seed=1).responses, se=False) for n in (15, 3000))
    as_if_known = with_model(small, item_error=None).scores()["theta_se"]
    assert (small.scores()["theta_se"] > as_if_known).all()
    assert model_of(large).item_error is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_weights_that_span_a_million_do_not_overfit(seed):
    exam = nd.simulate(600, 30, seed=seed)
    weights = np.where(np.arange(600) < 8, 1e6, 1.0)
    fit = nd.fit(with_persons(exam.responses, weight=weights), se=False)
    assert fit.converged
    assert fit.items["slope"].max() < 3
    assert judged(fit, exam.persons["theta"].to_numpy())[1] > -0.005
    assert fit.loglik == pytest.approx(fit.scores()["loglik"].to_numpy() @ weights / weights.mean())


@pytest.mark.slow
def test_a_group_of_tiny_weights_keeps_its_mean():
    exam = nd.simulate(2000, 30, seed=3)
    theta = exam.persons["theta"].to_numpy()
    is_able = theta + np.random.default_rng(0).normal(0, 2, 2000) > 0
    data = with_persons(exam.responses, group=np.where(is_able, "b", "a"))
    equal = nd.fit(data).groups.filter(group="b")
    tiny = nd.fit(with_persons(data, weight=np.where(is_able, 1e-6, 1.0))).groups.filter(group="b")
    assert_allclose(tiny["mean", "sd"], equal["mean", "sd"], atol=0.05)


@pytest.mark.slow
def test_declared_absentees_change_no_score():
    data = nd.simulate(90, 60, seed=4).responses
    cells = np.where(np.arange(90)[:, None] < 20, data.cells, nd.Cell.NOT_ADMINISTERED).astype(np.int8)
    everyone = nd.fit(nd.Responses(data.items, cells, data.persons)).scores()
    sitters = nd.fit(data.take(np.arange(20))).scores()
    assert_allclose(everyone[:20]["theta", "theta_se"], sitters["theta", "theta_se"], atol=2e-3)


@pytest.mark.slow
def test_an_item_that_nobody_answered_has_no_estimates():
    data = nd.simulate(300, 10, seed=5).responses
    cells = np.where(np.arange(10) == 3, nd.Cell.NOT_ADMINISTERED, data.cells).astype(np.int8)
    fit = nd.fit(nd.Responses(data.items, cells, data.persons))
    assert fit.items["difficulty"].is_null().to_list() == [item == 3 for item in range(10)]
    assert fit.options.filter(pl.col("item") == data.items[3].name)["zeta"].is_null().all()


@pytest.mark.slow
def test_an_adaptive_test_does_not_collapse():
    exam, rng = nd.simulate(3000, 100, seed=6, model="2pl"), np.random.default_rng(0)
    theta, difficulty = exam.persons["theta"].to_numpy(), exam.items["difficulty"].to_numpy()
    right, rows = exam.responses.keyed(exam.responses.matrix), np.arange(3000)
    given, guess = np.zeros(right.shape, bool), np.zeros(3000)
    for step in range(20):
        distance = np.abs(difficulty - guess[:, None]) + 0.4 * rng.random(right.shape) + 100 * given
        item = distance.argmin(1)
        given[rows, item] = True
        guess += (right[rows, item] - 0.5) * 4 / (step + 3)
    cells = np.where(given, exam.responses.cells, nd.Cell.NOT_ADMINISTERED).astype(np.int8)
    fit = nd.fit(nd.Responses(exam.responses.items, cells, exam.responses.persons), "2pl", se=False)
    assert np.corrcoef(fit.scores()["theta"], theta)[0, 1] > 0.85
    assert fit.items["slope"].median() == pytest.approx(exam.items["slope"].median(), rel=0.2)
