"""Sheets and parameters on which the joint model could lose its way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import bisect
from scipy.special import expit

import nedelsky as nd
from nedelsky.engine.derivatives import Derivatives
from nedelsky.engine.likelihood import Evaluation
from nedelsky.fitting.result import model_of
from nedelsky.missing.omitting import LUCKY


@pytest.mark.parametrize("loading", [0.2, 0.35])
@pytest.mark.slow
def test_the_gap_holds_when_omitting_goes_faintly_with_ability_and_nothing_else(loading):
    truth = nd.simulate(6000, 16, seed=1, gap=0.3, model="2pl")
    theta, is_second = truth.persons["theta"].to_numpy(), (truth.persons["group"] == "B").to_numpy()
    chances = expit(-1.1 - loading * theta + 0.7 * is_second)
    truth.responses.cells[:, :-1][np.random.default_rng(0).random((6000, 15)) < chances[:, None]] = (
        nd.Cell.OMITTED
    )
    gap = (theta[is_second].mean() - theta[~is_second].mean()) / theta[~is_second].std()
    assert nd.fit(truth.responses, "2pl", se=False).groups["mean"][1] == pytest.approx(gap, abs=0.07)


@pytest.mark.parametrize("missing", ["model", "longford"])
def test_a_lucky_guess_too_rare_for_the_arithmetic_leaves_the_information_sound(missing):
    data = nd.simulate(400, 8, seed=1, blanks="unsure").responses
    model = model_of(nd.fit(data, "3pl", missing, se=False))
    (family,), theta = model.measurement.families, model.grid.theta.nodes
    node = np.searchsorted(theta, 2.0)

    def steep(intercept):
        return model.parameters | {"slope": np.full(8, 16.0), "intercept": np.full(8, intercept)}

    def is_lost(intercept):
        return family.states(family.gather(steep(intercept)), theta)[0, LUCKY, node] == 0

    # At this intercept, rounding makes the chance of the key equal to that of knowing.
    edge = bisect(lambda intercept: is_lost(intercept) - 0.5, -20, 20)
    marginal = replace(model, parameters=steep(edge - 1e-7)).marginal(data)
    here = Evaluation.of(marginal.table(model.grid), marginal.patterns(np.zeros(400, int)))
    # Nobody adds more than about the square of their ability.
    assert max(np.abs(block).max() for _, block in Derivatives(here).complete) < 36 * 400
