"""The interface of a fitted model, against Bayes's rule and the formulas of the 2PL."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm

import nedelsky as nd
from nedelsky.fitting.result import model_of

THETA = np.array([-1.5, 0.0, 0.7])


def test_curves_are_those_of_the_reported_parameters():
    fit = nd.fit(nd.simulate(300, 6, seed=1).responses, "2pl", se=False)
    slope, intercept = (fit.items[name].to_numpy()[:, None] for name in ("slope", "intercept"))
    model, right = model_of(fit), expit(slope * THETA + intercept)
    rate = slope * right * (1 - right)
    assert_allclose(model.probabilities(THETA), np.stack([right, 1 - right], axis=1))
    assert_allclose(model.derivatives(THETA), np.stack([rate, -rate], axis=1), rtol=1e-6)
    assert_allclose(model.information(THETA), slope * rate, rtol=1e-6)


def test_derivatives_are_on_the_reported_scale():
    model = model_of(nd.fit(nd.simulate(300, 6, seed=1).responses, "nedelsky", se=False))
    assert model.scale != pytest.approx(1, abs=0.02)
    differences = (model.probabilities(THETA + 1e-5) - model.probabilities(THETA - 1e-5)) / 2e-5
    assert_allclose(model.derivatives(THETA), differences, atol=1e-7)


def test_a_model_of_the_answers_alone_follows_bayes_rule_and_passes_over_blanks():
    data = nd.simulate(300, 6, seed=1, gap=0.5, blanks="unsure").responses
    fit = nd.fit(data, "nedelsky", "model", se=False)
    model = model_of(fit).answers_only()
    assert_allclose(model.group_priors, fit.groups["mean", "sd"].to_numpy().T)

    means, sds = np.array(model.group_priors)[:, (data.persons["group"] == "B").to_numpy().astype(int), None]
    items = np.arange(data.n_items)
    chances = model_of(fit).probabilities(model.abilities)[items, model.categories[items, data.cells.clip(0)]]
    joint = np.where(data.cells[..., None] < 0, 1.0, chances).prod(1) * norm.pdf(model.abilities, means, sds)
    posteriors = np.vstack(list(model.posteriors(data, lambda run: run.probabilities, by_group=True)))
    assert_allclose(posteriors, joint / joint.sum(1, keepdims=True), atol=1e-12)
