"""The pass, the gradient and the information, against direct calculation."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from support import central_difference, mixed_exam, starting

from nedelsky.data.items import Cell, Section
from nedelsky.engine import tiled_information
from nedelsky.engine.arrow import Arrow
from nedelsky.engine.blockwise import Corrected
from nedelsky.engine.covariance import Dense, assemble
from nedelsky.engine.grid import POINT, Axis, Grid
from nedelsky.engine.information import information
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.engine.priors import penalty
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.stages import estimate
from nedelsky.missing import RULES
from nedelsky.models import MODELS


@pytest.mark.parametrize(
    ("n_persons", "n_slots", "kinds", "n_nodes"),
    [(1, 1, 2, 8), (50, 7, 3, 16), (4000, 11, 4, 40), (3100, 30, 2, 24), (40, 3000, 5, 32), (700, 5, 300, 8)],
)
def test_the_pass_equals_a_sum_of_logs(n_persons, n_slots, kinds, n_nodes):
    rng = np.random.default_rng(n_persons)
    table = np.vstack([np.ones(n_nodes), rng.uniform(0.05, 1, (n_slots * kinds, n_nodes))])
    rows = 1 + kinds * np.arange(n_slots) + rng.integers(kinds, size=(n_persons, n_slots))
    rows[rng.random(rows.shape) < 0.2] = 0
    weights = rng.random(n_persons)

    logs = np.log(table)[rows].sum(1)
    logliks = logsumexp(logs, axis=1)
    posteriors, counts = np.exp(logs - logliks[:, None]), np.zeros_like(table)
    np.add.at(counts, rows, (posteriors * weights[:, None])[:, None])

    sheets = PackedPatterns(rows.__getitem__, weights)
    loglik, found = sheets.count(table)
    assert loglik == pytest.approx(logliks @ weights, rel=1e-12)
    assert_allclose(found[1:], counts[1:], atol=1e-9)
    chunks = sheets.each_chunk(table, lambda _, logliks, posteriors: posteriors)
    assert_allclose(np.vstack(list(chunks)), posteriors, atol=1e-10)


def test_a_sheet_of_two_opposite_halves_keeps_its_middle_nodes():
    up = np.linspace(0.001, 0.999, 16)
    table = np.vstack([np.ones(16), up, 1 - up])
    rows = np.repeat([[1, 2]], 3000, axis=1)
    loglik, _ = PackedPatterns(rows.__getitem__, np.ones(1)).count(table)
    assert loglik == pytest.approx(logsumexp(3000 * np.log(up * (1 - up))))


class Problem:
    """A small weighted exam with every kind of cell, two groups and two booklets, away from the optimum."""

    def __init__(self, model, missing, n_persons=200):
        rng = np.random.default_rng(1)
        data = mixed_exam(model, n_persons, seed=2, blanks=0.3, booklet=["x", "y"] * (n_persons // 2))
        data.cells[:5, 6:] = Cell.NOT_REACHED
        data.cells[5] = Cell.NOT_REACHED
        data.cells[6:10, 2] = data.cells[10, 7] = Cell.MULTIPLE
        data.cells[11:40:2, 3] = Cell.NOT_ADMINISTERED
        design = [("x", "a", (0, 1, 2, 3, 4)), ("x", "b", (5, 6, 7)), ("y", "a", (7, 3, 5, 1, 0, 2, 4, 6))]
        marks = np.array([[6, 2, 0b00011], [7, 2, 0b11100]])
        data = replace(data, design=tuple(Section(*each) for each in design), marks=marks)

        self.marginal = starting(data, model, missing, n_groups=2)
        self.sheets = self.marginal.patterns(
            rng.integers(2, size=n_persons), rng.uniform(0.5, 1.5, n_persons)
        )
        self.free = self.marginal.layout.free
        self.x = self.marginal.layout.vector(self.marginal.parameters)
        self.x[self.free] += rng.normal(0, 0.2, self.free.sum())
        self.grid = Grid(Axis(-4.0, 4.0, 16), Axis(-3.0, 3.0, 9) if self.marginal.rule.marking else POINT)

    def at(self, x):
        return Evaluation.of(self.marginal.table(self.grid, x), self.sheets)


CASES = {
    *((model, rule) for model in MODELS for rule in ("model", "naep")),
    *(("3pl", rule) for rule in RULES),
}


@pytest.fixture(params=sorted(CASES), ids="-".join)
def problem(request):
    return Problem(*request.param)


def test_the_gradient_matches_finite_differences(problem):
    expected = central_difference(lambda x: problem.at(x).loglik, problem.x)
    assert_allclose(problem.at(problem.x).gradient[problem.free], expected[problem.free], atol=1e-6)


def test_the_observed_information_matches_finite_differences(problem, monkeypatch):
    # Polynomials of this degree span nearly every function on the grid's nodes.
    monkeypatch.setattr(tiled_information, "DEGREES", [17])
    expected = -central_difference(lambda x: problem.at(x).gradient, problem.x)
    found, free = (
        information(problem.at(problem.x), problem.sheets, observed=True),
        np.ix_(*[problem.free] * 2),
    )
    assert_allclose(found[free], expected[free], atol=2e-4)


def test_the_outer_product_sums_each_persons_gradient():
    problem = Problem("nedelsky-full", "model")

    def logliks(x):
        table = problem.marginal.table(problem.grid, x)
        return np.concatenate(list(table.posteriors(problem.sheets, lambda _, logliks, __: logliks)))

    gradients = central_difference(logliks, problem.x)
    expected = gradients * problem.sheets.weights @ gradients.T
    assert_allclose(information(problem.at(problem.x), problem.sheets, observed=False), expected, atol=2e-4)


def test_the_priors_gradient_and_curvature(problem):
    priors, x = problem.marginal.priors(Settings()), problem.x
    gradient = central_difference(lambda x: penalty(priors, x)[0], x)
    assert_allclose(penalty(priors, x)[1], gradient, atol=1e-5)
    curvature = central_difference(lambda x: penalty(priors, x)[1], x)
    assert_allclose(assemble((prior.blocks for prior in priors), len(x)), curvature, atol=1e-5)


def test_the_arrow_inverts_like_a_dense_matrix(problem):
    marginal = problem.marginal
    terms = [*problem.at(problem.x).information, *(prior.blocks for prior in marginal.priors(Settings()))]
    arrow = Arrow(marginal.sparsity, terms)
    dense = Dense.inverting(assemble(terms, len(problem.x)), marginal.sparsity.free)
    assert_allclose(arrow.solve(problem.x), dense.matrix @ problem.x, rtol=1e-4, atol=1e-5)
    for index, _ in terms:
        assert_allclose(arrow.covariance(index), dense.covariance(index), rtol=1e-4, atol=1e-5)


def test_the_corrected_block_form_is_near_the_whole_matrix_on_a_long_test():
    data = mixed_exam("nedelsky", 400, seed=3, sizes=[4] * 300)
    marginal = starting(data, "nedelsky", "ignore")
    found = estimate(marginal, marginal.patterns(np.zeros(400, int)), 400, Settings())
    here, index = found.evaluation, marginal.sparsity.free[:, None]
    whole = information(here, found.patterns, observed=True)
    whole += assemble((prior.blocks for prior in found.priors), len(whole))
    exact = Dense.inverting(whole, marginal.sparsity.free).covariance(index)
    corrected = Corrected(found.at, here, found.priors, marginal.sparsity).covariance(index)
    ratios = np.sqrt(corrected / exact).ravel()
    assert ratios[0] == pytest.approx(1, abs=0.01), "the population SD, which blocks alone get badly wrong"
    assert np.abs(ratios - 1).mean() < 0.02


def test_results_repeat_bit_for_bit_on_any_number_of_threads():
    script = (
        "import nedelsky as nd; fit = nd.fit(nd.simulate(4000, 12, seed=1).responses);"
        "print(fit.loglik.hex(), fit.options.rows(), fit.scores()['theta'].to_list())"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NEDELSKY_THREADS": threads}
        )
        for threads in "13"
    }
    assert len(outputs) == 1
