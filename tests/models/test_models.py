"""One suite for every item model, then the theorems that belong to the plain Nedelsky model."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import helmert
from scipy.special import expit, softmax
from support import central_difference, enumerate_nedelsky

from nedelsky.data import Item
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel

THETA = np.linspace(-4, 4, 9)


def nedelsky(theta, values):
    slope = np.exp(values.get("log_slope", values.get("log_sigma")))
    return enumerate_nedelsky(theta, slope, values["zeta"], np.exp(values.get("log_tau", 0.0)))[0]


def three_parameter(theta, values):
    guessing = expit(values.get("logit_guessing", -np.inf))
    logit = values.get("slope", np.exp(values.get("log_sigma", 0))) * theta + values["intercept"]
    return np.r_[guessing + (1 - guessing) * expit(logit), (1 - guessing) * expit(-logit)]


def nominal(theta, values):
    return softmax(np.r_[0, values["slope"] * theta + values["intercept"]])


def nested(theta, values):
    right, wrong = three_parameter(theta, values)
    contrasts = values["choice_slope"] * theta + values["choice_intercept"]
    return np.r_[right, wrong * softmax(contrasts @ helmert(len(contrasts) + 1, full=True)[1:])]


def decide(theta, values):
    weights = np.r_[1, 1 / (1 + np.exp(np.exp(values["log_slope"]) * theta - values["zeta"]))]
    return weights / weights.sum()


def signal(theta, values):
    """Distractor h lacks elements h and h + 1, and the last lacks only its own."""
    logits = np.exp(values["log_sigma"]) * theta - values["zeta"]
    prob = 0
    for seen in map(np.array, product([False, True], repeat=len(logits))):
        standing = np.r_[True, ~(seen | np.r_[seen[1:], False])]
        prob += expit(np.where(seen, logits, -logits)).prod() * standing / standing.sum()
    return prob


def subset(theta, values):
    ability = np.exp(values["log_sigma"]) * theta
    slips = np.r_[values["zeta"] - ability, -ability - values["key_zeta"]]
    patterns = [np.array(signs[::-1]) for signs in product([-1, 1], repeat=len(slips))]
    return np.array([expit(signs * slips).prod() for signs in patterns])


# Each model's definition, written for one item and one ability without any of the package's code.
DEFINITIONS = {
    "nedelsky": nedelsky,
    "nedelsky-slope": nedelsky,
    "nedelsky-full": nedelsky,
    "nominal": nominal,
    "signal": signal,
    "subset": subset,
    "decide": decide,
    "nested-2pl": nested,
    "nested-3pl": nested,
    "rasch": three_parameter,
    "2pl": three_parameter,
    "3pl": three_parameter,
}


@pytest.fixture(params=[2, 3, 4, 5, 8, 10])
def n_options(request):
    return request.param


@pytest.fixture(params=MODELS)
def item(request, n_options):
    """A family of one item, and random parameters for it."""
    lacks = ((), *((str(h), str(min(h + 1, n_options - 1))) for h in range(1, n_options)))
    one = Item("q", tuple("ABCDEFGHIJ"[:n_options]), (0,), lacks=lacks)
    (family,) = MeasurementModel(MODELS[request.param], [one]).families
    width = max(columns.stop for columns in family.columns.values())
    return family, np.random.default_rng(n_options).uniform(-1.2, 1.2, width)


def test_probabilities_match_the_definition(item):
    family, x = item
    values = {name: array[0] for name, array in family.values(x[None]).items()}
    expected = np.array([DEFINITIONS[family.model.name](theta, values) for theta in THETA]).T
    assert_allclose(family.curves(x[None], THETA).prob[0], expected, rtol=1e-12)
    assert_allclose(family.chances(x[None], THETA)[0], expected, rtol=1e-12)
    assert_allclose(expected.sum(0), 1, rtol=1e-12)


def test_derivatives_match_finite_differences(item):
    family, x = item
    expected = central_difference(lambda x: np.log(family.chances(x[None], THETA)[0]), x)
    assert_allclose(family.curves(x[None], THETA).dlog[0], expected, atol=1e-7)


def test_knowing_is_part_of_choosing_the_key_and_has_the_right_derivative(item):
    family, x = item

    def knowing(x):
        return family.model.knowing(family.values(x[None]), THETA)

    lucky = family.chances(x[None], THETA)[:, :1] - knowing(x).prob
    assert (lucky > 0).all() if family.model.guesses else np.allclose(lucky, 0)
    assert_allclose(
        knowing(x).dlog[0], central_difference(lambda x: np.log(knowing(x).prob[0]), x), atol=1e-7
    )


def test_reframing_mimics_a_change_of_scale(item):
    family, x = item
    values = family.values(x[None])
    rescaled = {**values, **family.model.rescaled(values, 0.7, 1.3)}
    assert_allclose(family.model.chances(rescaled, THETA), family.chances(x[None], 0.7 + 1.3 * THETA))


def test_extreme_abilities_stay_finite(item):
    family, x = item
    curves = family.curves(3 * x[None], np.array([-40.0, 40.0]))
    assert np.isfinite(curves.dlog).all()
    assert_allclose(curves.prob.sum(1), 1)


def plain(zeta, theta):
    values = {"log_sigma": np.zeros((1, 1)), "zeta": np.array([zeta], float)}
    return MODELS["nedelsky"].chances(values, np.array(theta, float))[0]


def test_known_values():
    expected = [0.45762748609197534, 0.08748243391564606, 0.1748588305517284, 0.2800312494406501]
    assert_allclose(plain([-1, 0, 1], [0])[:, 0], expected, rtol=1e-14)


@pytest.fixture(params=range(25))
def zeta(request):
    rng = np.random.default_rng(request.param)
    return np.sort(rng.uniform(-3, 3, rng.integers(1, 9)))


def test_option_ratios_are_monotone_in_the_order_of_zeta(zeta):
    prob = plain(zeta, np.linspace(-6, 6, 49))
    from_worst_to_key = np.log(np.roll(prob, -1, axis=0))
    ratios = np.diff(from_worst_to_key, axis=0)
    assert (ratios > 0).all()
    assert (np.diff(ratios) > 0).all()


def test_limits_are_a_blind_guess_and_the_key(zeta):
    low, high = plain(zeta, [-40, 40]).T
    assert_allclose(low, 1 / len(low))
    assert_allclose(high, np.eye(len(high))[0], atol=1e-12)


def test_better_options_mean_stochastically_higher_ability(zeta):
    theta = np.linspace(-5, 5, 101)
    lumpy_prior = np.random.default_rng(len(zeta)).random(len(theta))
    posteriors = np.roll(plain(zeta, theta), -1, axis=0) * lumpy_prior
    below = posteriors.cumsum(1) / posteriors.sum(1, keepdims=True)
    assert (np.diff(below[:, :-1], axis=0) < 0).all()


def test_two_options_are_a_3pl_with_guessing_one_half():
    assert_allclose(plain([0.7], THETA)[0], 0.5 + 0.5 * expit(THETA - 0.7))
