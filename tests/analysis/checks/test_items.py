"""Item fit, against Lord and Wingersky's recursion and planted faults."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from checked_exams import PRIOR, THETA, curves, edited, exam, fitted, flagged
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.fitting.result import model_of, with_internals
from nedelsky.missing import RULES


def test_a_u_shaped_distractor_is_found():
    data, theta = exam().responses, exam().persons["theta"].to_numpy()
    first, cells = data.items[0], data.cells.copy()
    lured = np.random.default_rng(0).random(len(theta)) < 0.2 * (theta / theta.std()) ** 2
    cells[lured, 0] = first.distractors[0]
    fit = nd.fit(edited(data, cells), se=False)
    misfits = nd.item_fit(fit).items.filter("misfit")
    assert misfits["item"].to_list() == [first.name]
    assert flagged(nd.option_ratios(fit), "violated") == [first.name]


def test_expected_shares_are_orlando_and_thissens_on_exact_frequencies():
    """Every possible sheet, weighted by its chance, has the shares of Lord and Wingersky's recursion."""
    fit = fitted(1500, 4)
    prob, sheets = curves(fit), np.array(list(product(range(4), repeat=4)))
    chances = prob[np.arange(4), model_of(fit).categories[np.arange(4), sheets]].prod(1) @ PRIOR
    everyone = nd.Responses(
        model_of(fit).test, sheets.astype(np.int8), pl.DataFrame({"id": range(256), "weight": chances})
    )
    shares = nd.item_fit(with_internals(fit, data=everyone)).shares.filter(item=model_of(fit).test[0].name)
    rest = np.ones((1, len(THETA)))
    for right in prob[1:, 0]:
        rest = np.pad(rest * (1 - right), ((0, 1), (0, 0))) + np.pad(rest * right, ((1, 0), (0, 0)))
    assert shares["band"].max() > 1
    for (low, high), band in shares.group_by("rest_low", "rest_high"):
        people = rest[low : high + 1].sum(0) * PRIOR
        assert_allclose(band["expected"], prob[0] @ people / people.sum(), atol=1e-6)
        assert_allclose(band["observed"], band["expected"], atol=1e-6)


def test_observed_shares_are_those_of_the_rest_score():
    data = exam().responses
    rest, item = data.correct[:, 1:].sum(1), data.items[0]
    for row in nd.item_fit(fitted()).shares.filter(item=item.name).iter_rows(named=True):
        chosen = data.cells[(row["rest_low"] <= rest) & (rest <= row["rest_high"]), 0]
        assert row["n"] == len(chosen)
        assert row["observed"] == pytest.approx(np.mean(chosen == item.options.index(row["option"])))


def test_a_significant_but_small_misfit_is_not_flagged():
    items = nd.item_fit(nd.fit(exam(30_000, 8, "nedelsky-full").responses, "nedelsky-slope", se=False)).items
    small = items.filter(pl.col("p_adjusted") < 0.05, pl.col("rmsd") < 0.03)
    assert small.height
    assert not small["misfit"].any()


def test_item_fit_is_calibrated_in_a_class():
    fits = (nd.fit(nd.simulate(40, 30, seed=seed).responses, se=False) for seed in range(12))
    items = pl.concat(nd.item_fit(fit).items for fit in fits)
    assert items["chi_square"].sum() / items["df"].sum() == pytest.approx(1, abs=0.15)
    assert 0.01 < (items["p"] < 0.05).mean() < 0.07


def test_the_blank_rule_does_not_change_the_verdicts():
    data = nd.simulate(400, 8, seed=1, gap=0.5, blanks="unsure").responses
    first, *others = (nd.item_fit(nd.fit(data, "nedelsky", rule, se=False)).items for rule in RULES)
    assert first["n"].to_list() == (data.cells >= 0).sum(0).tolist()
    assert not first["misfit"].any()
    for other in others:
        assert_frame_equal(first, other)
