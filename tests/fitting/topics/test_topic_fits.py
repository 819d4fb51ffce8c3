import numpy as np
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.optimize import minimize
from scipy.special import expit, softmax

import nedelsky as nd
from nedelsky.missing import RULES
from nedelsky.models import MODELS


def two_pl_on_a_grid(right, n_topics):
    """Maximum likelihood of the 2PL on a product grid: the correlations, and the posterior means."""
    line, n_items, pairs = np.linspace(-5, 5, 21), right.shape[1], np.triu_indices(n_topics, 1)
    nodes = line[np.indices([len(line)] * n_topics).reshape(n_topics, -1)]
    of_items = nodes[np.arange(n_items) % n_topics]
    sheets, sheet, counts = np.unique(right, axis=0, return_inverse=True, return_counts=True)

    def at(x):
        matrix = np.eye(n_topics)
        matrix[pairs] = matrix.T[pairs] = x[2 * n_items :]
        pulls = np.linalg.solve(matrix, nodes)
        prior = softmax(-(pulls * nodes).sum(0) / 2)
        chances = expit(x[:n_items, None] * of_items + x[n_items : 2 * n_items, None])
        joint = prior * np.exp(sheets @ np.log(chances) + (1 - sheets) @ np.log1p(-chances))
        posteriors = joint / joint.sum(1, keepdims=True)
        people = counts @ posteriors
        residuals = sheets.T * counts @ posteriors - chances * people
        by_pair = (pulls * (people - counts.sum() * prior) @ pulls.T)[pairs]
        gradient = np.r_[(residuals * of_items).sum(1), residuals.sum(1), by_pair]
        return -counts @ np.log(joint.sum(1)), -gradient, posteriors

    start = np.r_[np.ones(n_items), np.zeros(n_items), np.full(len(pairs[0]), 0.6)]
    bounds = [(-4, 4)] * 2 * n_items + [(0.45, 0.8)] * len(pairs[0])
    x = minimize(lambda x: at(x)[:2], start, jac=True, bounds=bounds, tol=1e-10).x
    return x[2 * n_items :], (at(x)[2] @ nodes.T)[sheet]


@pytest.mark.parametrize(("n_topics", "n_items"), [(2, 12), (3, 9)])
def test_correlations_and_scores_are_those_of_a_product_grid(n_topics, n_items):
    data = nd.simulate(30_000, n_items, seed=3, model="2pl", topics=n_topics, correlation=0.65).responses
    fit = nd.fit(data, "2pl", "ignore", priors=False)
    correlations, means = two_pl_on_a_grid(data.correct.astype(float), n_topics)
    assert_allclose(fit.topic_correlations["correlation"], correlations, atol=0.005)
    assert_allclose(fit.topic_scores()["theta"], means.ravel(), atol=0.01)


def test_an_unstructured_matrix_is_recovered():
    loadings = np.random.default_rng(1).uniform(0, 1, (7, 5))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    truth = 0.85 * loadings @ loadings.T
    exam = nd.simulate(2500, 56, seed=1, topics=7, correlation=truth)
    fit = nd.fit(exam.responses, "nedelsky-slope")
    found, errors = fit.topic_correlations["correlation", "correlation_se"].to_numpy().T
    assert errors.max() < 0.05
    assert 0.6 < np.sqrt(np.mean(((found - truth[np.triu_indices(7, 1)]) / errors) ** 2)) < 1.4
    theta, theta_se = fit.topic_scores()["theta", "theta_se"].to_numpy().T
    misses = (theta - exam.persons.select("^theta_.*$").to_numpy().ravel()) / theta_se
    assert misses.std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_leaves_the_overall_results_alone(model):
    data = nd.simulate(900, 24, seed=2, model=model, topics=2, correlation=0.6, scored=2).responses
    fit, plain = nd.fit(data, model), nd.fit(data, model, topics=False)
    assert_frame_equal(fit.scores(), plain.scores(), check_exact=True)
    _, _, found, error = fit.topic_correlations.row(0)
    assert abs(found - 0.6) < 3 * error < 0.25
    by_topic = fit.topic_scores()["points", "max_points"].to_numpy().reshape(900, 2, 2)
    assert_allclose(by_topic.sum(1), fit.scores()["points", "max_points"])


@pytest.mark.parametrize("missing", RULES)
def test_topics_that_are_one_ability_have_its_gap_under_every_rule(missing):
    data = nd.simulate(1500, 16, seed=2, topics=2, correlation=1.0, gap=0.4, blanks="unsure").responses
    fit = nd.fit(data, "nedelsky-slope", missing)
    assert fit.topic_correlations["correlation"][0] > 0.9
    means, errors = fit.topic_groups.filter(group="B")["mean", "mean_se"].to_numpy().T
    assert means.mean() == pytest.approx(fit.groups["mean"][1], abs=0.04)
    assert errors.min() > 0.9 * fit.groups["mean_se"][1]
    assert not any("converge" in note for note in fit.notes)


def test_someone_who_saw_no_item_of_a_topic_gets_an_ability_from_the_others():
    data = nd.simulate(800, 20, seed=4, topics=2).responses
    data.cells[:50, 1::2] = nd.Cell.NOT_ADMINISTERED
    data.cells[50] = nd.Cell.OMITTED
    fit = nd.fit(data, missing="ignore")
    seen, unseen = (fit.topic_scores().filter(topic=topic) for topic in ("T1", "T2"))
    assert unseen["max_points"][:50].sum() == 0
    assert_allclose(
        unseen["theta"][:50], fit.topic_correlations["correlation"][0] * seen["theta"][:50], atol=0.01
    )
    assert (unseen["theta_se"][:50] > seen["theta_se"][:50]).all()
    assert unseen["theta"][50] is None


def test_a_saved_model_scores_new_sheets_by_topic(tmp_path):
    data = nd.simulate(600, 15, seed=5, topics=3, gap=0.3, blanks="unsure").responses
    fit = nd.fit(data)
    fit.save(tmp_path / "model.json")
    loaded = nd.load(tmp_path / "model.json")
    assert_frame_equal(loaded.topic_scores(data.take([7, 3])), fit.topic_scores()[[21, 22, 23, 9, 10, 11]])
    assert_frame_equal(loaded.topic_correlations, fit.topic_correlations)
    assert_frame_equal(loaded.topic_groups, fit.topic_groups)


def test_too_many_topics_get_points_only():
    fit = nd.fit(nd.simulate(100, 26, seed=1, topics=13).responses, "rasch")
    assert fit.topic_scores()["theta"].is_null().all()
    assert fit.topic_scores()["points"].sum() == fit.scores()["points"].sum()
    assert any("13 topics" in note for note in fit.notes)
