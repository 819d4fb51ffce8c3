"""The joint model's shortcuts, each against the plain calculation that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nedelsky as nd
from nedelsky import population
from nedelsky.engine.grid import Grid
from nedelsky.engine.likelihood import Evaluation, Windows
from nedelsky.fitting import uncertainty
from nedelsky.fitting.local import Local
from nedelsky.fitting.problem import Problem
from nedelsky.fitting.solution import Solution


@pytest.mark.parametrize(("n_persons", "n_items"), [(3000, 12), (1500, 40), (150, 120)])
@pytest.mark.slow
def test_the_loglik_is_that_of_a_fine_full_grid(n_persons, n_items):
    data = nd.simulate(n_persons, n_items, seed=4, blanks="unsure").responses
    found = Solution.of(Problem.of(Local(data), nd.Settings())).found.exact()
    assert len(found.grid.axes) == 2
    bounds = population.bounds(found.marginal.layout.named(found.x), 1.3)
    fine = Grid.spanning(bounds, np.array([axis.step / 2 for axis in found.grid.axes]))
    table = found.marginal.table(fine, found.x, Windows(found.x, np.inf))
    assert found.evaluation.loglik == pytest.approx(Evaluation.of(table, found.patterns).loglik, abs=0.05)


@pytest.fixture(scope="module")
def many_groups():
    exam = nd.simulate(900, 12, seed=2, blanks="unsure").responses
    key = [item.keys[0] for item in exam.items]
    data = nd.Responses.from_array(exam.cells.clip(-1), key, group=np.arange(900) % 30)
    return data, nd.fit(data, "2pl")


def test_groups_as_blocks_reach_the_same_optimum(many_groups, monkeypatch):
    data, in_blocks = many_groups
    monkeypatch.setattr(population, "MANY_GROUPS", 100)
    columns = ["mean", "sd", "mean_se", "sd_se"]
    assert_allclose(in_blocks.groups[columns], nd.fit(data, "2pl").groups[columns], atol=0.01)


def test_the_block_form_gives_many_groups_nearly_the_whole_matrixs_errors(many_groups, monkeypatch):
    data, whole = many_groups
    monkeypatch.setattr(uncertainty, "DENSE_LIMIT_OF_GROUPS", 0)
    in_blocks = nd.fit(data, "2pl")
    assert any("each item's own information" in note for note in in_blocks.notes)
    assert_allclose(in_blocks.groups["mean_se"], whole.groups["mean_se"], rtol=0.06)
