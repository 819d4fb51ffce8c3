"""Expectation propagation and its correction, against a product grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from nedelsky.engine.grid import Axis
from nedelsky.engine.propagation import Normals, integrate

AXIS = Axis(-6.0, 6.0, 40)


def curves_of(covariance, n_items, n_persons=150):
    """Likelihoods of answers to items with guessing, which are skewed and level off."""
    rng, size = np.random.default_rng(0), len(covariance)
    slopes, difficulties = rng.lognormal(0.3, 0.3, (size, n_items, 1)), rng.normal(0, 1, (size, n_items, 1))
    truth = rng.multivariate_normal(np.zeros(size), covariance, n_persons, method="eigh").T[:, None]
    right = rng.random((size, n_items, n_persons)) < 0.25 + 0.75 * expit(slopes * (truth - difficulties))
    chances = 0.25 + 0.75 * expit(slopes * (AXIS.nodes - difficulties))
    return np.exp(right.mT @ np.log(chances) + ~right.mT @ np.log1p(-chances))


def integrated(curves, covariance, shares=()):
    size = curves.shape[1]
    priors = Normals(np.zeros((size, len(covariance))), covariance, np.ones(size), np.tile(shares, (size, 1)))
    return integrate(curves.copy(), AXIS, priors, np.zeros((size, len(curves), 2)))


def on_a_grid(curves, covariance, of_composite=lambda nodes: 1.0):
    """The log-likelihoods, the posterior means and second moments, and the inverse of the covariance."""
    places = np.indices([AXIS.size] * len(covariance)).reshape(len(covariance), -1)
    nodes, inverse = AXIS.nodes[places], np.linalg.inv(covariance)
    joint = softmax(-(inverse @ nodes * nodes).sum(0) / 2) * of_composite(nodes)
    for curve, place in zip(curves, places, strict=True):
        joint = joint * curve[:, place]
    posteriors = joint / joint.sum(1, keepdims=True)
    squares = (posteriors @ (nodes[:, None] * nodes).reshape(-1, nodes.shape[1]).T).reshape(
        -1, *inverse.shape
    )
    return np.log(joint.sum(1)), posteriors @ nodes.T, squares, inverse


def assert_near(found, logliks, means, squares, inverse):
    assert_allclose(found.logliks, logliks, atol=0.005)
    assert_allclose(found.means, means, atol=0.005)
    assert_allclose(found.covariances, squares - means[:, None] * means[..., None], atol=0.005)
    assert_allclose(found.by_mean.mean(0), (means @ inverse).mean(0), atol=0.003)
    assert_allclose(
        found.by_covariance.mean(0), (inverse @ squares @ inverse - inverse).mean(0) / 2, atol=0.003
    )


@pytest.mark.parametrize(
    ("size", "n_items", "correlation"), [(2, 2, 0.8), (2, 15, -0.4), (2, 30, 0.9), (3, 12, 0.85)]
)
def test_the_moments_and_gradients_are_those_of_a_grid(size, n_items, correlation):
    covariance = np.where(np.eye(size), 1.0, correlation)
    curves = curves_of(covariance, n_items)
    assert_near(integrated(curves, covariance), *on_a_grid(curves, covariance))


def test_a_curve_of_a_composite():
    covariance, shares = np.array([[1.0, 0.6], [0.6, 1.3]]), np.array([0.7, 0.3])
    curves = curves_of(covariance, 8)
    extra = np.tile(expit(1 - 1.5 * AXIS.nodes), (1, curves.shape[1], 1))
    expected = on_a_grid(curves, covariance, lambda nodes: expit(1 - 1.5 * shares @ nodes))
    assert_near(integrated(np.vstack([curves, extra]), covariance, shares), *expected)


def test_twelve_traits_that_correlate_perfectly_are_one():
    """This is the worst case for the correction, which leaves out products of three traits."""
    curves = curves_of(np.ones((12, 12)), 2)
    logliks, means, *_ = on_a_grid(curves.prod(0, keepdims=True), np.eye(1))
    found = integrated(curves, np.ones((12, 12)))
    assert_allclose(found.means, np.tile(means, 12), atol=0.02)
    assert_allclose(found.logliks, logliks, atol=0.01)
