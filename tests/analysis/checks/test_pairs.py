"""Dependence between items, against direct integration and a planted fault."""

import numpy as np
import pytest
from checked_exams import PRIOR, curves, edited, exam, fitted
from numpy.testing import assert_allclose

import nedelsky as nd
from nedelsky.fitting.result import model_of, sheets_of


def categories(fit):
    return model_of(fit).categories[np.arange(len(model_of(fit).test)), sheets_of(fit).cells]


def test_q3_is_the_posterior_mean_of_the_residuals_product():
    fit = fitted(1500, 4)
    prob, right = curves(fit), sheets_of(fit).correct
    posteriors = prob[np.arange(4), categories(fit)].prod(1) * PRIOR
    posteriors /= posteriors.sum(1, keepdims=True)
    residuals = right[..., None] - prob[:, 0]
    products = np.einsum("nq,niq,njq->ij", posteriors, residuals, residuals, optimize=True)
    norms = np.linalg.norm(np.einsum("nq,niq->ni", posteriors, residuals), axis=0)
    assert_allclose(
        nd.item_dependence(fit)["q3"], (products / np.outer(norms, norms))[np.triu_indices(4, 1)], atol=5e-4
    )


def test_a_dependent_pair_is_found():
    data = exam().responses
    cells, other = data.cells.copy(), data.items[5]
    cells[:500, 5] = np.where(data.correct[:500, 2], other.keys[0], other.distractors[0])
    pairs = nd.item_dependence(nd.fit(edited(data, cells), se=False))
    assert pairs.filter("dependent").select("item", "other_item").rows() == [("q03", "q06")]


def test_matrix_products_and_pair_by_pair_sums_agree(monkeypatch):
    rng = np.random.default_rng(0)
    scores = (rng.logistic(size=(2, 333, 11)) < rng.normal(size=(333, 1))) * 1.0
    scores = np.where(rng.random((333, 11)) < 0.3, np.nan, scores[0] + scores[1] * (np.arange(11) < 3))
    data = nd.Responses.from_array(scores, max_score=[2] * 3 + [1] * 8, weight=rng.uniform(0.5, 2, 333))
    fit, tables = nd.fit(data, "2pl", "ignore", se=False), []
    for share in (0.0, 2.0):
        monkeypatch.setattr("nedelsky.inference.residual_products.DENSE", share)
        tables.append(nd.item_dependence(fit).select("q3", "z", "p").to_numpy())
    assert tables[0].shape == (55, 3)
    assert tables[0] == pytest.approx(tables[1], rel=1e-9)
