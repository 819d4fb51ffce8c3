"""Fitting, as a user calls it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import mixed_exam, with_model

import nedelsky as nd
from nedelsky.fitting import estimate
from nedelsky.fitting.result import model_of
from nedelsky.models import MODELS


def standardised_errors(fit, truth):
    """(estimate - truth) / SE, for every figure that the model reports."""
    errors = []
    for table in ["items", "options"] + ["elements"] * (fit.elements is not None):
        found, true = getattr(fit, table), getattr(truth, table)
        for name in set(true.columns) & {
            column.removesuffix("_se") for column in found.select("^.*_se$").columns
        }:
            # The interval of tau is symmetric in its logarithm.
            miss = (
                found[name] * (found[name] / true[name]).log() if name == "tau" else found[name] - true[name]
            )
            errors += (miss / found[f"{name}_se"]).drop_nulls().to_list()
    return np.array(errors)


@pytest.mark.parametrize("model", MODELS)
def test_recovers_simulated_parameters(model):
    truth = nd.simulate(20_000, 25, seed=4, model=model)
    fit = nd.fit(truth.responses, model)
    errors = standardised_errors(fit, truth)
    assert fit.converged
    assert 0.6 < np.sqrt(np.mean(errors**2)) < 1.4
    assert np.abs(errors).max() < 4.5


@pytest.mark.parametrize(
    ("priors", "se"), [(True, "observed"), (False, "observed"), (False, "outer-product")]
)
@pytest.mark.slow
def test_intervals_of_the_plain_model_cover(priors, se):
    covered = []
    for seed in range(100):
        truth = nd.simulate(1500, 12, seed=seed, model="nedelsky")
        fit = nd.fit(truth.responses, "nedelsky", priors=priors, se=se)
        covered += list(np.abs(standardised_errors(fit, truth)) < 1.96)
    assert 0.93 < np.mean(covered) < 0.97


@pytest.mark.parametrize(("n_persons", "n_items"), [(800, 8), (600, 40), (300, 400)])
@pytest.mark.slow
def test_a_finer_grid_changes_no_reported_digit(n_persons, n_items, monkeypatch):
    data = nd.simulate(n_persons, n_items, seed=5).responses
    usual = nd.fit(data, "nedelsky-slope", se=False)
    monkeypatch.setattr(estimate, "FINE", estimate.FINE / 3)
    finer = nd.fit(data, "nedelsky-slope", se=False)
    assert model_of(finer).grid.size > 2 * model_of(usual).grid.size
    assert usual.loglik == pytest.approx(finer.loglik, abs=2e-3)
    assert_allclose(usual.options["zeta"], finer.options["zeta"], atol=2e-4)
    assert_allclose(usual.scores()["theta", "theta_se"], finer.scores()["theta", "theta_se"], atol=1e-4)


@pytest.mark.slow
def test_a_very_long_test_gives_accurate_scores_and_errors():
    truth = nd.simulate(400, 1500, seed=6)
    fit = nd.fit(truth.responses)
    assert fit.converged
    assert any("standard errors use each item's own information" in note for note in fit.notes)
    assert np.isfinite(fit.options.filter(~pl.col("is_key")).select("^.*_se$").to_numpy()).all()
    theta = truth.persons["theta"].to_numpy()
    for method in ("eap", "wle"):
        found, errors = (
            with_model(fit, item_error=None).scores(method=method)["theta", "theta_se"].to_numpy().T
        )
        # The sample's own mean and SD set the scale.
        residuals = (found - np.polyval(np.polyfit(theta, found, 1), theta)) / errors
        assert (found.mean(), found.std()) == pytest.approx((0, 1), abs=0.02)
        assert errors.max() < 0.25
        assert 0.85 < residuals.std() < 1.2
        # The shape of the scale is uncertain too, which matters most at its ends.
        assert 1 < (fit.scores(method=method)["theta_se"] / errors).median() < 2


def test_an_unfinished_search_is_not_called_converged(monkeypatch):
    monkeypatch.setattr("nedelsky.engine.optimise.MOST_STEPS", 1)
    fit = nd.fit(nd.simulate(500, 10, seed=1).responses)
    assert not fit.converged
    assert "did not converge" in fit.notes[0]


def test_groups_are_estimated_against_the_first_in_sorted_order():
    truth = nd.simulate(6000, 30, seed=7, model="nedelsky")
    theta = truth.persons["theta"].to_numpy()
    # Sorting on ability plus wide noise leaves each group nearly normal.
    upper = theta + np.random.default_rng(0).normal(0, 4, len(theta)) > 0
    persons = truth.responses.persons.with_columns(group=np.where(upper, "10", "9"))
    groups = nd.fit(replace(truth.responses, persons=persons), "nedelsky").groups
    assert groups["group", "n"].rows() == [("9", (~upper).sum()), ("10", upper.sum())]
    assert groups["mean"][0] == 0
    assert abs(groups["mean"][1] - (theta[upper].mean() - theta[~upper].mean())) < 2 * groups["mean_se"][1]
    assert_allclose(groups["sd"], [theta[~upper].std(), theta[upper].std()], atol=0.07)


def test_whole_weights_act_like_repeated_rows():
    weights = np.random.default_rng(0).integers(1, 4, 900)
    data = mixed_exam("nedelsky", 900, seed=8)
    weighted = replace(data, persons=data.persons.with_columns(weight=weights * 17.0))
    repeated = data.take(np.repeat(np.arange(900), weights))
    first, second = (nd.fit(each, "nedelsky", priors=False).options["zeta"] for each in (weighted, repeated))
    assert_allclose(first, second, atol=1e-3)


@pytest.mark.parametrize("priors", [True, False])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_degenerate_items_are_flagged_and_the_run_goes_on(model, priors):
    data = mixed_exam(model, 400, seed=9)
    data.cells[:, 3] = data.items[3].keys[0]
    data.cells[:, 4] = nd.Cell.OMITTED
    never = data.items[2].distractors[0]
    data.cells[data.cells[:, 2] == never, 2] = data.items[2].keys[0]
    fit = nd.fit(data, model, "model" if priors or model == "nedelsky" else "ignore", priors=priors)
    assert fit.items["flags"][3:5].to_list() == ["all_correct", "unanswered"]
    assert fit.options.filter(item="q2")["count"][never] == 0
    for table in (fit.items, fit.options, fit.scores()):
        assert all(column.is_finite().all() for column in table.select(pl.col(pl.Float64)))
    assert any("Nobody answered q4" in note for note in fit.notes)


@pytest.mark.parametrize("priors", [True, False])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("n_persons", "n_items", "says"), [(300, 2, "items"), (5, 10, "people"), (1, 1, "people")]
)
def test_tiny_data_get_an_account_of_what_is_missing(model, priors, n_persons, n_items, says):
    fit = nd.fit(nd.simulate(n_persons, n_items, seed=1, model=model).responses, model, priors=priors)
    assert any(f"{says} cannot show" in note for note in fit.notes)
    assert np.isfinite(fit.scores()["theta", "theta_se", "loglik"].to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "nedelski"}, "no model called 'nedelski'. Choose from nedelsky, "),
        ({"missing": "drop"}, "no blank rule called 'drop'"),
        ({"se": "outer-product"}, "need more people than parameters"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.fit(nd.simulate(30, 10, seed=1).responses, **options)


def test_sheets_with_no_answers_are_refused():
    with pytest.raises(nd.InputError, match="Nobody answered any item"):
        nd.fit(nd.Responses.from_array(np.full((5, 3), -1), [0, 1, 2]))


def test_a_huge_sample_takes_the_outer_product_unless_told(monkeypatch):
    data = nd.simulate(20_000, 10, seed=1).responses
    monkeypatch.setattr("nedelsky.engine.information.OBSERVED_LIMIT", 1000)
    quick, exact = nd.fit(data, "2pl"), nd.fit(data, "2pl", se="observed")
    assert (quick.summary["se"], exact.summary["se"]) == ("outer-product", "observed")
    assert any("outer product" in note for note in quick.notes)
    assert_allclose(quick.items["intercept_se"], exact.items["intercept_se"], rtol=0.05)
