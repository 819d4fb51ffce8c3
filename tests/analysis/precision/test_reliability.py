"""Reliability, with booklets, banks and weights."""

from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from scipy.stats import norm
from small_fits import fitted

import nedelsky as nd
from nedelsky.fitting.result import model_of, sheets_of


@pytest.mark.parametrize("given", [5, 40])
def test_reliability_is_that_of_the_items_that_people_were_given(given):
    exam, rng = nd.simulate(2000, 48, seed=3, model="2pl"), np.random.default_rng(0)
    shown = rng.random((2000, 48)).argsort(1) < given
    data = nd.Responses.from_array(np.where(shown, exam.responses.correct, -1), blank="not-administered")
    fit = nd.fit(data, "2pl", "ignore", se=False)
    found = nd.reliability(fit).row(-1, named=True)
    theta, (slope, intercept) = (
        np.linspace(-6, 6, 61),
        fit.items["slope", "intercept"].to_numpy().T[..., None],
    )
    tests = shown @ (slope**2 * expit(slope * theta + intercept) * expit(-slope * theta - intercept))
    actual = np.corrcoef(fit.scores()["theta"], exam.persons["theta"])[0, 1] ** 2
    assert found["n_items"] == pytest.approx(given)
    assert found["marginal"] == pytest.approx((tests / (tests + 1)).mean(0) @ norm.pdf(theta) * 0.2)
    assert found["empirical"] == pytest.approx(actual, abs=0.04)


def test_a_weight_counts_like_repeated_people():
    fit, times = fitted("nedelsky"), np.arange(300) % 3
    cells = np.where(
        (times == 2)[:, None] & (np.arange(8) < 3), nd.Cell.NOT_ADMINISTERED, sheets_of(fit).cells
    )
    data = nd.Responses(model_of(fit).test, cells.astype(np.int8), sheets_of(fit).persons)
    weighted = replace(data, persons=data.persons.with_columns(weight=1.0 * times))
    repeated = data.take(np.repeat(np.arange(300), times))
    assert_frame_equal(nd.reliability(fit, weighted), nd.reliability(fit, repeated), abs_tol=1e-3)
