"""The reliability of the total points, when everyone had the same items."""

import numpy as np

from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.tally import tally
from nedelsky.classical.weights import is_pretest
from nedelsky.data import Responses
from nedelsky.fitting.fitted import FittedModel

# An item that carries nearly all of the total counts as less, so that the coefficient stays finite.
FEWEST_PARTS = 1.25


def alpha(data: Responses, counts: Ints, n_parts: float) -> float | None:
    """Cronbach's alpha for this many items, from the sheets' `counts`. None if the totals do not vary."""
    totals = _totals(data)
    if n_parts <= 1 or totals.var() < 1e-12:
        return None
    mean, square = ((counts * data.credit**power).sum(1) / data.n_persons for power in (1, 2))
    variances = square - mean**2
    for at in data.exact_scores:
        variances[at] = np.nan_to_num(data.scores_on(at) / data.items[at].max_score).var()
    return float(n_parts / (n_parts - 1) * (1 - _worth(data) ** 2 @ variances / totals.var()))


def with_unequal_items(model: FittedModel, data: Responses, counts: Ints) -> float | None:
    """For a test in which an essay may carry much of the total, where alpha is far too low.

    It is the lower of two estimates that can each run high: Feldt and Raju's, when the heavy item is also the
    noisy one, and the model's, when a small class leaves the slopes to their priors.
    """
    observed = alpha(data, counts, _effective_parts(data))
    return None if observed is None else min(observed, _by_model(model, _worth(data)))


def _effective_parts(data: Responses) -> float:
    """The number of equal items that Feldt and Raju's coefficient takes the test to have."""
    centred = (totals := _totals(data)) - totals.mean()
    products = (tally(data, np.zeros(data.n_persons, int), 1, centred)[:, 0] * data.credit).sum(1)
    for at, corrections in data.credit_corrections().items():
        products[at] += corrections @ centred
    covariances = products * _worth(data)
    if np.count_nonzero(covariances) < 2:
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


def _totals(data: Responses) -> Floats:
    return MarkScheme().apply(data)["points"].to_numpy()


def _worth(data: Responses) -> Floats:
    return np.asarray(np.array([item.points for item in data.items]) * ~is_pretest(data.items))
