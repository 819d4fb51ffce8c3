"""The score tests of the slopes, against likelihood ratios."""

import numpy as np
import pytest
from checked_exams import exam
from numpy.testing import assert_allclose

import nedelsky as nd
from nedelsky.inference import slope_scores


@pytest.mark.parametrize(("plain", "sloped"), [("nedelsky", "nedelsky-slope"), ("rasch", "2pl")])
def test_the_multiplier_test_agrees_with_the_likelihood_ratio(plain, sloped):
    data = exam(3000, 12, plain).responses
    data = nd.Responses.from_array(data.correct) if plain == "rasch" else data
    small, large = (nd.fit(data, model, priors=False) for model in (plain, sloped))
    tests = nd.slope_tests(data)
    assert tests.overall["df"].item() == large.n_parameters - small.n_parameters
    assert tests.overall["chi_square"].item() == pytest.approx(2 * (large.loglik - small.loglik), rel=0.12)
    assert np.corrcoef(tests.items["slope_ratio"], large.items["slope"])[0, 1] > 0.99
    assert_allclose(tests.items["slope_ratio_se"], large.items["slope_se"] / large.items["slope"], rtol=0.2)


def test_the_block_form_of_the_multiplier_test_is_a_little_cautious(monkeypatch):
    data = exam(1000, 40, "nedelsky-slope").responses
    whole = nd.slope_tests(data)
    monkeypatch.setattr(slope_scores, "DENSE_LIMIT", 0)
    blocks = nd.slope_tests(data)
    assert whole.overall["p"].item() < 1e-10
    assert np.corrcoef(whole.items["z"], blocks.items["z"])[0, 1] > 0.99
    assert 0.7 < blocks.overall["chi_square"].item() / whole.overall["chi_square"].item() < 1.02
