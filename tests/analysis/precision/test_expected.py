"""Expected scores under any weights of the options."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import norm
from small_fits import distractors, fitted
from support import enumerate_nedelsky

import nedelsky as nd
from nedelsky.fitting.result import sheets_of


def test_expected_scores_and_the_table_match_every_possible_sheet():
    fit, names = fitted("nedelsky-full"), ["q1", "q2", "q4"]
    options = fit.options.filter(pl.col("item").is_in(names)).sort("item", ~pl.col("is_key"), "option")
    options = options.with_columns(weight=np.random.default_rng(0).normal(size=options.height))
    theta = np.linspace(-8, 8, 81)
    chances = [np.array([enumerate_nedelsky(t, *distractors(fit, n))[0] for t in theta]).T for n in names]
    sheets = np.array(list(product(*(range(len(own)) for own in chances))))
    prob = np.prod([own[chosen] for own, chosen in zip(chances, sheets.T, strict=True)], axis=0)

    total = sum(options.filter(item=n)["weight"].to_numpy()[c] for n, c in zip(names, sheets.T, strict=True))
    found = nd.expected_scores(fit, theta, weights=options, items=names).test
    assert_allclose(found["score"], total @ prob)
    assert_allclose(found["sd"] ** 2, total**2 @ prob - (total @ prob) ** 2, atol=1e-12)

    joint = ((sheets == 0).sum(1) == np.arange(4)[:, None]) @ prob * norm.pdf(theta) * 0.2
    share, first, second = np.stack([theta**0, theta, theta**2]) @ joint.T
    wanted = [share, first / share, np.sqrt(second / share - (first / share) ** 2)]
    assert_allclose(nd.number_correct(fit, items=names)["share", "theta", "theta_se"].to_numpy().T, wanted)


def test_points_are_the_default_and_options_of_one_category_share_it_as_people_did():
    data = sheets_of(fitted("2pl"))
    doubled = replace(data, items=tuple(replace(item, points=2.0) for item in data.items))
    fit = nd.fit(doubled, "2pl", "ignore", se=False)
    right = expit(fit.items["intercept"].to_numpy())
    assert_allclose(nd.expected_scores(fit, 0).items["score"], 2 * right)
    counts = fit.options.filter(item="q0")["count"]
    weights = pl.DataFrame({"item": ["Q0"], "option": [" b"], "weight": [-1]})
    wanted = 2 * right[0] - (1 - right[0]) * counts[1] / (counts[1] + counts[3])
    assert nd.expected_scores(fit, 0, weights=weights).items["score"][0] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"theta": [0, np.nan]}, "finite numbers"),
        ({"theta": "high"}, "finite numbers"),
        ({"items": ["q1", "q99"]}, "no item q99"),
        ({"items": []}, "empty"),
        ({"weights": [("q99", "A", "1")]}, "column item: the key has no item q99"),
        ({"weights": [("q1", "C", "1")]}, "column option: item q1 has the options A-B, not C"),
        ({"weights": [("q1", "A", "half")]}, "column weight: 'half' is not a plain number"),
        ({"weights": [("q1", "A", "1"), ("q1", "a", "2")]}, "listed twice"),
    ],
)
def test_bad_input_is_named(given, message):
    if "weights" in given:
        given = {"weights": pl.DataFrame(given["weights"], ["item", "option", "weight"], orient="row")}
    with pytest.raises(nd.InputError, match=message):
        nd.expected_scores(fitted("2pl"), **given)
