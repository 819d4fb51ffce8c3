"""Real exams, against what independent programs find."""

import numpy as np
import pytest
from support import REAL_EXAMS

import nedelsky as nd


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


@pytest.mark.parametrize("exam", REAL_EXAMS)
def test_learnt_priors_predict_at_least_as_well_as_fixed_ones(real, exam):
    data = real(exam)
    fold = np.arange(data.n_persons) % 3
    fits = [nd.fit(data.take(fold != k), missing="ignore", se=False) for k in range(3)]
    held_out = sum(fit.scores(data.take(fold == k))["loglik"].sum() for k, fit in enumerate(fits))
    assert 1000 * held_out / (data.cells >= 0).sum() >= TO_BEAT[exam]
