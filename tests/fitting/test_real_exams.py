"""Real exams, against what independent programs find."""

import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import REAL_EXAMS

import nedelsky as nd
from nedelsky.analysis.candidates import OPTION_MODELS


@pytest.mark.parametrize(
    ("exam", "model", "loglik", "sigma"),
    [
        # From direct maximisation with automatic derivatives.
        ("irtoys_unscored", "nedelsky", -7134.314, 1.654),
        ("czmatura19", "nedelsky", -149735.391, 1.597),
        ("irtoys_unscored", "nedelsky-slope", -7074.688, None),
        ("czmatura19", "nedelsky-slope", -149613.984, None),
    ],
)
def test_reaches_the_reference_optimum(real, exam, model, loglik, sigma):
    fit = nd.fit(real(exam), model, "ignore", priors=False)
    assert fit.converged
    assert fit.loglik == pytest.approx(loglik, abs=0.002)
    assert fit.summary.get("sigma") == pytest.approx(sigma, abs=0.001)


@pytest.mark.parametrize("exam", REAL_EXAMS)
def test_the_default_converges(real, exam):
    fit = nd.fit(real(exam))
    assert fit.converged
    assert fit.items["slope_se"].max() < 2


# Held-out log-likelihood per 1,000 answers of the same model under fixed priors, from a prototype.
TO_BEAT = dict(
    zip(REAL_EXAMS, [-1003.0, -875.4, -848.1, -1209.7, -1163.6, -733.7, -986.8, -1085.4], strict=True)
)


@pytest.fixture(scope="module", params=REAL_EXAMS)
def held_out(request, real):
    """An exam's name, and each model's held-out log-likelihood per 1,000 answers."""
    table = nd.compare(real(request.param), OPTION_MODELS, "ignore").table
    return request.param, dict(table["model", "held_out"].rows())


def test_learnt_priors_predict_at_least_as_well_as_fixed_ones(held_out):
    exam, found = held_out
    assert found["nedelsky-full"] >= TO_BEAT[exam]


def test_the_default_model_predicts_best_and_the_papers_worst(held_out):
    exam, found = held_out
    *best, fourth, last = found
    assert (fourth, last) == ("nedelsky-slope", "nedelsky")
    if exam == "psych101":  # A tie: the difference has a standard error of 0.27.
        assert found["nedelsky-full"] == pytest.approx(found["nested-3pl"], abs=0.05)
        assert best[2] == "nominal"
    elif exam == "credential_form1":
        assert found["nested-3pl"] == pytest.approx(found["nominal"], abs=0.2)
        assert best[0] == "nedelsky-full"
    else:
        assert best == ["nedelsky-full", "nested-3pl", "nominal"]


# R mirt 1.46.1: mirt(data, 1, itemtype, quadpts = 121, theta_lim = c(-7, 7), TOL = 1e-7).
@pytest.mark.parametrize(
    ("model", "exam", "loglik"),
    [
        ("rasch", "sat12", -9610.511),
        ("rasch", "irtoys_unscored", -4584.333),
        ("rasch", "czmatura19", -76898.597),
        ("2pl", "sat12", -9455.849),
        ("2pl", "irtoys_unscored", -4487.886),
        ("2pl", "czmatura19", -76791.577),
        ("nested-2pl", "irtoys_unscored", -6985.663),
        ("nested-2pl", "czmatura19", -148502.954),
    ],
)
def test_agrees_with_mirt(real, model, exam, loglik):
    assert nd.fit(real(exam), model, "ignore", priors=False).loglik == pytest.approx(loglik, abs=0.005)


@pytest.mark.parametrize(
    ("exam", "still_climbing"), [("irtoys_unscored", -6987.601), ("czmatura19", -148525.664)]
)
def test_the_nominal_model_gets_at_least_as_far_as_mirt(real, exam, still_climbing):
    fit = nd.fit(real(exam), "nominal", "ignore", priors=False)
    assert fit.converged
    assert still_climbing - 0.001 < fit.loglik < still_climbing + 0.5


def test_standard_errors_and_scores_agree_with_mirt(real, shared):
    fit = nd.fit(real("sat12"), "2pl", "ignore", priors=False)
    items, scores = (
        pl.read_csv(shared / "reference" / f"sat12_2pl_{name}.csv") for name in ("items", "scores")
    )
    assert_allclose(fit.items.select(items.columns[1:]), items.drop("item"), atol=0.005)
    assert_allclose(fit.scores()["theta", "theta_se"][:200], scores["eap", "eap_se"], atol=0.005)
    assert_allclose(fit.scores(method="wle")["theta"][:200], scores["wle"], atol=0.005)
