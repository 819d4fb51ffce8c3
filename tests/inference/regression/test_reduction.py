"""Very many covariates, as principal components."""

from dataclasses import replace

import numpy as np
import pytest
from surveys import rows, sheets

import nedelsky as nd


@pytest.fixture(scope="module")
def questionnaire():
    """Ten covariates to study, and 300 of three factors, of which one goes with both sex and ability."""
    rng, size = np.random.default_rng(0), 1500
    boy, factors = rng.random(size) < 0.5, rng.standard_normal((size, 3))
    factors[:, 0] += boy
    theta = 0.5 * factors[:, 0] + 0.8 * rng.standard_normal(size)
    answers = factors @ rng.standard_normal((3, 300)) + 0.3 * rng.standard_normal((size, 300))
    covariates = {"sex": np.where(boy, "m", "f")} | {f"x{k}": rng.standard_normal(size) for k in range(9)}
    covariates |= {f"q{k}": each for k, each in enumerate(answers.T)}
    covariates |= {"again": answers[:, 0], "rare": np.where(theta + rng.standard_normal(size) > 1, "y", "n")}
    data = sheets(theta, rng, covariates=covariates)
    return nd.fit(data, "2pl", se=False), data, (theta - theta.mean()) / theta.std(), factors


def test_components_leave_the_reported_effects_alone_and_reach_the_values(questionnaire):
    fit, data, theta, factors = questionnaire
    regression = nd.regress(fit, se=False)
    few = nd.regress(fit, replace(data, covariates=data.covariates[:, :10]), se=False)
    assert "302 covariates from q0 on are reduced to 3 principal components" in regression.notes[0]
    assert list(rows(regression)) == list(rows(few))
    assert rows(regression)["sex=m"] == pytest.approx(rows(few)["sex=m"], abs=0.02)
    found, short = (nd.plausible_values(each).values.mean(1) for each in (regression, few))
    with_found, with_short, truth = np.cov([factors[:, 0], found, short, theta])[0, 1:]
    assert with_short < truth - 0.1 < truth - 0.06 < with_found < truth + 0.06


def test_a_reduced_covariate_is_conditioned_on_when_it_is_compared(questionnaire):
    fit, data, theta, _ = questionnaire
    is_rare = (data.covariates["rare"] == "y").to_numpy()
    gap = nd.plausible_values(fit).differences("rare")["mean"].item()
    assert gap == pytest.approx(theta[is_rare].mean() - theta[~is_rare].mean(), abs=0.1)
