"""The regression's errors include the fit's."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from surveys import column, replicated, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.fitting import uncertainty
from nedelsky.fitting.result import sheets_of, with_internals
from nedelsky.inference.regression import sensitivity


@pytest.mark.parametrize("model", ["2pl", "nedelsky"])
def test_errors_are_those_of_refitting_both_steps(model):
    data = replicated(schools(1, n_schools=60, model=model), "jk2")
    regression = nd.regress(nd.fit(data, model, se=False), replication="jk2")

    def both_steps(weights):
        moved = with_persons(replace(data, replicates=None), weight=weights)
        return column(nd.regress(nd.fit(moved, model, se=False), se=False), "estimate")

    # Small steps towards each replicate give its linear effect.
    weights = data.persons["weight"].to_numpy()
    departures = [
        both_steps(0.8 * weights + 0.2 * w) - column(regression, "estimate") for w in data.replicates.T
    ]
    assert_allclose(column(regression), 5 * np.linalg.norm(departures, axis=0), rtol=0.1)


def test_without_covariates_the_errors_are_the_fits_also_with_blanks():
    data = replace(schools(1, model="nedelsky-slope", prone=np.arange(1200) >= 600), covariates=None)
    fit = nd.fit(data, "nedelsky-slope")
    errors = column(nd.regress(fit))
    assert errors[0] < 0.01
    assert errors[[1, 5]] == pytest.approx(fit.groups["mean_se", "propensity_mean_se"].row(1), rel=0.05)


def test_the_forms_for_many_parameters_agree_with_the_whole_matrix(monkeypatch):
    fit = nd.fit(schools(2, n_items=20, model="nedelsky"), "nedelsky", se=False)
    whole = column(nd.regress(fit))
    monkeypatch.setattr(uncertainty, "DENSE_LIMIT", 10)
    monkeypatch.setattr(sensitivity, "PARAMETERS_A_FIGURE", 0)
    assert_allclose(column(nd.regress(fit)), whole, rtol=0.01)


def test_a_saved_model_brings_its_own_error(tmp_path):
    fitted, new = (with_persons(schools(seed, 1200, 1), "cluster", "weight") for seed in (3, 4))
    fit = nd.fit(fitted, "2pl")
    fit.save(tmp_path / "model.json")
    loaded = nd.load(tmp_path / "model.json")
    assert_frame_equal(nd.regress(loaded, fitted).table, nd.regress(fit).table)
    assert_array_equal(*(nd.plausible_values(each).values for each in (fit, nd.regress(loaded, fitted))))
    assert_allclose(column(nd.regress(loaded, new)), column(nd.regress(fit, new)), rtol=0.08)
    # Two samples of one size add equally to the variance of the intercept.
    exact = nd.regress(replace(loaded, n_persons=10**12, groups=None), new)
    assert column(nd.regress(loaded, new))[0] == pytest.approx(2**0.5 * column(exact)[0], rel=0.07)


def test_half_of_the_fitted_people_share_their_error_with_the_scale():
    rng = np.random.default_rng(5)
    fit = nd.fit(sheets(rng.standard_normal(2000), rng, n_items=40), "2pl", se=False)
    # A half's mean less the whole's has the variance of the whole's.
    error = column(nd.regress(fit, sheets_of(fit).take(range(1000))))[0]
    assert error == pytest.approx(np.sqrt(1.1 / 2000), rel=0.1)


def test_an_anchored_intercept_has_the_error_of_the_link():
    fit = nd.fit(replace(schools(6), covariates=None), "2pl", anchor=nd.fit(schools(7), "2pl"))
    expected = np.hypot(fit.groups["mean_se"][0], fit.summary["link_error"])
    assert column(nd.regress(fit))[0] == pytest.approx(expected, rel=0.05)


def test_a_category_of_one_cluster_gets_no_error_and_one_of_few_gets_a_note(calibrated):
    kind = np.repeat(["a", "b", "c"], [76 * 15, 3 * 15, 15])
    regression = nd.regress(
        calibrated, replace(schools(1, n_items=8), covariates=pl.DataFrame({"kind": kind}))
    )
    assert regression.table.filter(pl.col("estimate_se").is_null())["term"].to_list() == ["kind=c"]
    assert "kind=c rests on one cluster" in regression.notes[-2]
    assert "kind=b rests on few clusters" in regression.notes[-1]


def test_a_covariate_that_varies_within_every_cluster_rests_on_them_all(calibrated):
    side = np.arange(1200) % 3 == 0
    side[:15] = True
    data = replace(
        with_persons(schools(1, n_items=8), "weight"), covariates=pl.DataFrame({"side": 1.0 * side})
    )
    regression = nd.regress(calibrated, data)
    assert regression.table["estimate_se"].null_count() == 0
    assert len(regression.notes) == 1


def test_a_small_class_without_groups_has_finite_errors():
    fit = nd.fit(nd.simulate(8, 30, seed=1).responses)
    assert np.isfinite(column(nd.regress(fit))).all()
    assert np.isfinite(column(nd.regress(with_internals(fit, data=None), sheets_of(fit).take([0, 1])))).all()
