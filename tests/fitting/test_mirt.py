"""A simulated exam, against the values of R's mirt. `tests/mirt/make.R` made both."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_trapezoid
from scipy.special import expit

import nedelsky as nd

FOLDER = Path(__file__).parents[1] / "mirt"
RIGHT_WRONG, NESTED = ["rasch", "2pl", "3pl"], ["nested-2pl", "nested-3pl"]
MODELS = [*RIGHT_WRONG, *NESTED, "nominal"]
# Both programs stop a little short of the maximum. Relative for standard errors, and otherwise absolute.
CLOSE = 1e-3


def mirt(name, model):
    return pl.read_csv(FOLDER / f"{name}.csv").filter(model=model)


def parameter(model, name):
    """Each item's estimate, and its standard error."""
    return mirt("parameters", model).filter(parameter=name)["estimate", "se"].to_numpy().T


def of_categories(model, item, prefix):
    rows = mirt("parameters", model).filter(pl.col("parameter").str.contains(rf"^{prefix}\d$"), item=item)
    return rows["estimate"].to_numpy()


def distractors(fit, item):
    return fit.options.filter(item=item).drop_nulls("slope")


@pytest.fixture(scope="module")
def data():
    return nd.read(FOLDER / "responses.csv", FOLDER / "key.csv")


@pytest.fixture(scope="module")
def fits(data):
    return {model: nd.fit(data, model, "ignore", priors=False, se="observed") for model in MODELS}


@pytest.mark.parametrize("model", MODELS)
def test_the_likelihood_has_the_same_maximum(fits, model):
    fit, expected = fits[model], mirt("fits", model).row(0, named=True)
    assert fit.converged
    assert fit.n_parameters == expected["n_parameters"]
    assert fit.loglik == pytest.approx(expected["loglik"], abs=CLOSE)
    assert fit.summary.get("sigma", 1) == pytest.approx(expected["sigma"], abs=CLOSE)


@pytest.mark.parametrize("model", [*RIGHT_WRONG, *NESTED])
def test_the_keys_parameters_and_their_errors(fits, model):
    expected = {"intercept": parameter(model, "d")}
    if model != "rasch":
        expected["slope"] = parameter(model, "a1")
    if model.endswith("3pl"):
        logit, error = parameter(model, "logit(g)")
        expected["guessing"] = expit(logit), error * expit(logit) * expit(-logit)
    # Our errors come from a coarser grid, which the manual says costs under 1%. Only steep items show it.
    tolerance = 0.01 if model.endswith("3pl") else CLOSE
    for name, (estimates, errors) in expected.items():
        assert_allclose(fits[model].items[name], estimates, atol=CLOSE, err_msg=name)
        assert_allclose(fits[model].items[f"{name}_se"], errors, rtol=tolerance, err_msg=name)


@pytest.mark.parametrize("model", NESTED)
def test_nested_distractors(fits, model):
    """mirt holds the first distractor at 0, where ours sum to 0."""
    for item in fits[model].items["item"]:
        for name, prefix in (("slope", "ak"), ("intercept", "d")):
            expected = of_categories(model, item, prefix)
            assert_allclose(distractors(fits[model], item)[name], expected - expected.mean(), atol=CLOSE)


def test_nominal_distractors_and_their_errors(fits):
    """mirt's slopes are a1 * ak, against the first distractor. Ours are against the key, which is last."""
    fit = fits["nominal"]
    for item, slope, slope_se in zip(fit.items["item"], *parameter("nominal", "a1"), strict=True):
        scores, intercepts = (of_categories("nominal", item, prefix) for prefix in ("ak", "d"))
        found = distractors(fit, item)
        assert_allclose(found["slope"], slope * (scores[:-1] - scores[-1]), atol=CLOSE)
        assert_allclose(found["intercept"], intercepts[:-1] - intercepts[-1], atol=CLOSE)
        intercept_se = mirt("parameters", "nominal").filter(item=item)["se"][-1]
        errors = found["slope_se", "intercept_se"].row(0)
        assert_allclose(errors, [slope_se * scores[-1], intercept_se], rtol=CLOSE)


@pytest.mark.parametrize("model", MODELS)
def test_eap_scores(fits, model):
    expected = mirt("scores", model)
    assert_allclose(
        fits[model].scores()["theta", "theta_se"][: len(expected)], expected["eap", "eap_se"], atol=CLOSE
    )


@pytest.mark.parametrize("model", ["rasch", "2pl", "nominal"])
def test_wle_scores(fits, model):
    expected = mirt("scores", model)
    assert_allclose(fits[model].scores(method="wle")["theta"][: len(expected)], expected["wle"], atol=CLOSE)


def test_wle_scores_with_guessing_are_warms_and_not_mirts(data, fits):
    """mirt weights the likelihood by the root of the information, I. Warm's weight has the slope J / 2I.

    The two agree only in exponential families, so here each is worked out from mirt's parameters.
    """
    slope, intercept, logit = (parameter("3pl", name)[0] for name in ("a1", "d", "logit(g)"))
    theta, step = np.linspace(-6, 6, 60_001, retstep=True)
    knows = expit(np.outer(theta, slope) + intercept)
    right = expit(logit) + expit(-logit) * knows
    first = expit(-logit) * slope * knows * (1 - knows)
    second, variance = first * slope * (1 - 2 * knows), right * (1 - right)
    answered, correct = data.cells[:40] >= 0, data.correct[:40]
    loglik = correct @ np.log(right).T + (answered & ~correct) @ np.log1p(-right).T
    information, skew = answered @ (first**2 / variance).T, answered @ (first * second / variance).T
    warm = cumulative_trapezoid(skew / (2 * information), dx=step, initial=0)
    ours, theirs = fits["3pl"].scores(method="wle")["theta"][:40], mirt("scores", "3pl")["wle"]
    assert_allclose(ours, theta[(loglik + warm).argmax(1)], atol=CLOSE)
    assert_allclose(theirs, theta[(loglik + np.log(information) / 2).argmax(1)], atol=CLOSE)
