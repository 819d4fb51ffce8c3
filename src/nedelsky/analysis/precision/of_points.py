"""The reliability of the total points, when everyone had the same items."""

import numpy as np

from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats
from nedelsky.classical.consistency import NO_VARIANCE, Parts
from nedelsky.classical.weights import is_pretest
from nedelsky.data import Item
from nedelsky.fitting.fitted import FittedModel

# An item that carries nearly all of the total counts as less, so that the coefficient stays finite.
FEWEST_PARTS = 1.25


def with_unequal_items(model: FittedModel, parts: Parts) -> float | None:
    """For a test in which an essay may carry much of the total, where alpha is far too low.

    It is the lower of two estimates that can each run high: Feldt and Raju's, when the heavy item is also the
    noisy one, and the model's, when a small class leaves the slopes to their priors.
    """
    observed = parts.alpha(_effective_parts(parts))
    return None if observed is None else min(observed, _by_model(model, _worth(model.test)))


def _effective_parts(parts: Parts) -> float:
    """The number of equal items that Feldt and Raju's coefficient takes the test to have."""
    covariances = parts.covariances
    if np.count_nonzero(np.abs(covariances) > NO_VARIANCE) < 2:
        return 1.0
    return max(float(covariances.sum() ** 2 / np.sum(covariances**2)), FEWEST_PARTS)


def _by_model(model: FittedModel, worth: Floats) -> float:
    """The share of the points' variance that ability explains."""
    theta, people = Subtest.of(model, None).quadrature(step=1 / 6, reach=5.0)
    probabilities, points = model.probabilities(theta), model.credit * worth[:, None]
    expected, squares = (np.einsum("icq,ic->iq", probabilities, points**power) for power in (1, 2))
    true_scores = expected.sum(0)
    true_variance = (true_scores - true_scores @ people) ** 2 @ people
    return float(true_variance / (true_variance + (squares - expected**2).sum(0) @ people))


def _worth(items: tuple[Item, ...]) -> Floats:
    return np.asarray(np.array([item.points for item in items]) * ~is_pretest(items))
