"""Scores and eliminations, against brute force on a dense line of abilities."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.integrate import cumulative_trapezoid
from scipy.special import logsumexp, softmax
from support import categories_of, enumerate_nedelsky, log_likelihoods, mixed_exam, with_model

import nedelsky as nd
from nedelsky.fitting.result import internals, model_of
from nedelsky.fitting.scores import METHODS
from nedelsky.models import MODELS

LINE = np.linspace(-12, 12, 12001)


@cache
def fitted(model):
    return nd.fit(mixed_exam(model, 600, seed=1), model, "ignore", se=False)


def information_and_skew(fit):
    """Each of the two by items by `LINE`."""
    sums = np.zeros((2, len(model_of(fit).test), len(LINE)))
    for family in model_of(fit).measurement.families:
        prob = family.chances(family.gather(model_of(fit).parameters), LINE)
        first = np.gradient(prob, LINE, axis=2)
        sums[:, family.items] = (np.stack([first, np.gradient(first, LINE, axis=2)]) * first / prob).sum(2)
    return sums


@pytest.mark.parametrize("model", MODELS)
def test_every_method_matches_brute_force(model):
    fit = fitted(model)
    data = internals(fit).data.take(range(40))
    found = {method: fit.scores(data, method) for method in METHODS}
    of_items, chances = information_and_skew(fit), model_of(fit).probabilities(model_of(fit).scale * LINE)
    for person, cells in enumerate(categories_of(fit, data)):
        loglik = np.log(chances[cells >= 0, cells[cells >= 0]]).sum(0)
        posterior = softmax(loglik - LINE**2 / 2)
        mean = posterior @ LINE
        information, skew = of_items[:, cells >= 0].sum(1)
        warm = cumulative_trapezoid(skew / (2 * information), LINE, initial=0)
        expected = {"eap": (mean, np.sqrt(posterior @ (LINE - mean) ** 2))}
        for method, curve in {"map": loglik - LINE**2 / 2, "ml": loglik, "wle": loglik + warm}.items():
            top = curve.argmax()
            expected[method] = LINE[top], (information[top] + (method == "map")) ** -0.5

        for method, (theta, error) in expected.items():
            row = found[method].row(person, named=True)
            if abs(theta) > 11:
                assert row["theta"] * np.sign(theta) > 11
            else:
                assert row["theta"] / model_of(fit).scale == pytest.approx(theta, abs=2e-3)
                assert row["theta_se"] / model_of(fit).scale == pytest.approx(error, rel=5e-3)
        marginal = logsumexp(loglik - LINE**2 / 2) - logsumexp(-(LINE**2) / 2)
        assert found["eap"]["loglik"][person] == pytest.approx(marginal, abs=1e-5)


def test_the_higher_of_two_modes_is_found_and_flagged():
    """Right on the hard items and wrong on the easy: either an able person's slips, or a weak one's luck."""
    fit = nd.fit(nd.simulate(300, 12, seed=1).responses, "nedelsky", "ignore", se=False)
    zeta = np.repeat([-4.0, 3.0], [4, 8])[:, None] + [-0.5, 0, 0.5]
    fit = with_model(fit, parameters=model_of(fit).parameters | {"zeta": zeta, "log_sigma": np.array(0.5)})
    rng = np.random.default_rng(0)
    right = rng.random((300, 12)) < np.repeat([0.7, 0.8], [4, 8])
    cells = np.where(
        right, [i.keys[0] for i in model_of(fit).test], [i.distractors[2] for i in model_of(fit).test]
    ).astype(np.int8)
    scores = fit.scores(replace(internals(fit).data, answers=cells), "ml")
    rivalled = scores["flags"].eq("several_modes").arg_true()
    assert len(rivalled) > 5
    for person in rivalled:
        best = LINE[
            log_likelihoods(
                fit, model_of(fit).measurement.option_codes[range(12), cells[person]], LINE
            ).argmax()
        ]
        assert scores["theta"][person] / model_of(fit).scale == pytest.approx(best, abs=5e-3)


def test_extreme_and_empty_sheets():
    fit = fitted("nedelsky")
    zeta = model_of(fit).parameters["zeta"]
    worst = [item.distractors[np.nanargmin(zeta[i])] for i, item in enumerate(model_of(fit).test)]
    cells = np.array([[item.keys[0] for item in model_of(fit).test], worst, [nd.Cell.OMITTED] * 8], np.int8)
    data = replace(internals(fit).data.take(range(3)), answers=cells)
    assert fit.scores(data, "ml")["n_correct", "theta", "flags"].rows() == [
        (8, np.inf, "infinite"),
        (0, -np.inf, "infinite"),
        (0, None, "no_answers"),
    ]
    for method in ("eap", "map", "wle"):
        high, low, empty = fit.scores(data, method)["theta"]
        assert -15 < low < 0 < high < 15
        assert empty is None


@pytest.mark.parametrize("method", METHODS)
def test_one_person_with_columns_and_options_reordered_scores_as_in_the_batch(method):
    fit = fitted("nedelsky-full")
    row = zip(model_of(fit).test, internals(fit).data.cells[7], strict=True)
    frame = pl.DataFrame(
        {item.name: [item.options[c] if c >= 0 else None] for item, c in reversed(list(row))}
    )
    mirrored = tuple(
        replace(item, options=item.options[::-1], keys=(0,)) for item in reversed(model_of(fit).test)
    )
    alone = fit.scores(nd.Responses.from_frame(frame, mirrored), method)
    assert_frame_equal(alone.drop("id"), fit.scores(method=method)[7].drop("id"), rel_tol=1e-10)


def test_sheets_of_another_test_are_refused():
    with pytest.raises(nd.InputError, match="lack the model's item q0"):
        fitted("nedelsky").scores(nd.simulate(5, 9, seed=1).responses)


def test_groups_change_the_likelihood_but_not_the_score():
    data = mixed_exam("nedelsky-slope", 800, seed=2)
    stronger = data.correct.sum(1) + np.random.default_rng(0).normal(0, 3, 800) > 4
    data = replace(data, persons=data.persons.with_columns(group=np.where(stronger, "a", "b")))
    fit = nd.fit(data)
    assert fit.scores()["loglik"].sum() == pytest.approx(fit.loglik)
    twins = replace(data.take([0, 0]), persons=pl.DataFrame({"id": ["1", "2"], "group": ["a", "b"]}))
    for method in METHODS:
        assert fit.scores(twins, method)["theta"].n_unique() == 1


def test_eliminations_match_enumeration():
    fit = fitted("nedelsky-full")
    data, theta = internals(fit).data.take(range(15)), np.linspace(-6, 6, 61)
    assert (data.cells < 0).any()
    expected = []
    for cells, categories in zip(data.cells, categories_of(fit, data), strict=True):
        posterior = softmax(log_likelihoods(fit, categories, theta) - theta**2 / 2)
        for item, cell in zip(model_of(fit).test, cells, strict=True):
            own = fit.options.filter(item=item.name, is_key=False)
            slope, zeta, tau = own["slope", "zeta", "tau"].to_numpy().T
            if cell < 0:
                given = [1 / (1 + np.exp(zeta - slope * t)) for t in theta]
            else:
                category = 0 if cell in item.keys else 1 + item.distractors.index(cell)
                given = [enumerate_nedelsky(t, slope, zeta, tau)[1][:, category] for t in theta]
            expected += list(posterior @ np.array(given))
    found = fit.eliminations(data)
    assert_allclose(found["eliminated"], expected, atol=1e-5)
    assert found["id", "item", "option"].rows()[:2] == [("0", "q0", "B"), ("0", "q0", "D")]
