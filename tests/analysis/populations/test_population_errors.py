"""The regression's errors include the fit's, and plausible values follow the design and repeat."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from surveys import replicated, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.fitting import uncertainty
from nedelsky.inference.regression import sensitivity
from nedelsky.inference.regression.clusters import clusters_of


def column(regression, name="estimate_se"):
    return regression.table[name].to_numpy()


@pytest.fixture(scope="module")
def calibrated():
    rng = np.random.default_rng(0)
    return nd.fit(sheets(rng.standard_normal(60_000), rng, n_items=8), "2pl", se=False)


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
    error = column(nd.regress(fit, fit.data.take(range(1000))))[0]
    assert error == pytest.approx(np.sqrt(1.1 / 2000), rel=0.1)


def test_an_anchored_intercept_has_the_error_of_the_link():
    fit = nd.fit(replace(schools(6), covariates=None), "2pl", anchor=nd.fit(schools(7), "2pl"))
    expected = np.hypot(fit.groups["mean_se"][0], fit.figures["link_error"])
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
    assert np.isfinite(column(nd.regress(replace(fit, data=None), fit.data.take([0, 1])))).all()


def test_two_tests_of_the_same_people_get_independent_draws():
    rng = np.random.default_rng(8)
    fits = [nd.fit(sheets(rng.standard_normal(3000), rng, n_items=6), "2pl", se=False) for _ in range(2)]
    fits.append(nd.fit(fits[0].data, "2pl", "wrong", se=False))
    noise = [np.diff(nd.plausible_values(fit, 2, seed=7).values)[:, 0] for fit in fits]
    assert np.abs(np.corrcoef(noise) - np.eye(3)).max() < 0.06


def test_values_carry_the_variance_between_and_within_clusters(calibrated):
    rng, school = np.random.default_rng(9), np.repeat(np.arange(600), 15)
    second = school >= 300
    home = rng.standard_normal(600)[school] + rng.standard_normal(9000)
    between = np.where(second, 0.7, 0.2) * rng.standard_normal(600)[school]
    between += 0.4 * np.bincount(school, home)[school] / 15
    theta = between + 0.1 * home + 0.7 * rng.standard_normal(9000)
    columns = {"cluster": school.astype(str), "group": np.where(second, "B", "A")}
    data = sheets(theta, rng, n_items=8, covariates={"home": home}, **columns)

    def parts(values):
        values = values.reshape(2, 300, 15)
        return [*values.mean(2).std(1), *values.var(2).mean(1) ** 0.5, np.polyfit(home, values.ravel(), 1)[0]]

    values = nd.plausible_values(nd.regress(calibrated, data, se=False)).values
    misses = np.mean([parts(each) for each in values.T], axis=0) - parts(theta)
    # Three of each one's SDs over samples.
    assert (np.abs(misses) < [0.04, 0.04, 0.04, 0.075, 0.015]).all()


def test_pooled_intervals_cover_with_clusters(calibrated):
    misses = []
    for seed in range(60):
        data = replace(schools(seed, n_items=8), covariates=None)
        means = nd.plausible_values(nd.regress(calibrated, data, se=False)).means("group")
        misses += list((means["mean"].to_numpy() - [0, 0.4]) / means["mean_se"].to_numpy())
    assert np.sqrt(np.mean(np.square(misses))) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("scheme", ["jk1", "jk2", "jkn", "fay:0.3"])
def test_replicate_weights_show_the_clusters(scheme):
    data = replicated(schools(1), scheme)
    noisy = data.replicates * np.random.default_rng(0).uniform(0.97, 1.03, data.replicates.shape)
    found = clusters_of(replace(with_persons(data, "cluster"), replicates=noisy)).reshape(80, 15)
    assert (found == found[:, :1]).all()
    assert len(np.unique(found)) == 80


def test_means_by_a_new_column_are_not_shrunk(calibrated):
    rng = np.random.default_rng(10)
    side, rare = rng.random(12_000) < 0.5, np.arange(12_000) < 5
    theta = np.where(side, 0.4, -0.4) + np.where(side, 1.1, 0.7) * rng.standard_normal(12_000)
    values = nd.plausible_values(nd.regress(calibrated, sheets(theta, rng, n_items=8), se=False), 5)
    assert values.differences(side)["mean", "sd"].row(0) == pytest.approx((0.8, 0.4), abs=0.07)
    assert values.differences(side + 2 * rare)["mean"][0] == pytest.approx(0.8, abs=0.07)


def test_differences_within_clusters_leave_out_the_clusters_error(calibrated):
    data = schools(11, size=60, n_items=8)
    side = np.arange(data.n_persons) % 2
    plain, jackknifed = (
        nd.plausible_values(nd.regress(calibrated, data, se=False, replication=scheme))
        for scheme in (None, "clusters")
    )
    assert plain.differences(side)["mean_se"][0] < 0.7 * np.hypot(*plain.means(side)["mean_se"])
    assert_allclose(*(each.differences(side)["mean_se", "sd_se"] for each in (plain, jackknifed)), rtol=0.05)


def two_forms(**columns):
    """The first 1,000 people take the first ten items, and the rest take the other ten."""
    rng = np.random.default_rng(12)
    x, second = rng.standard_normal(2000), np.arange(2000) >= 1000
    theta = np.where(second, -0.5, 0.5) * x + np.sqrt(0.75) * rng.standard_normal(2000)
    data = sheets(theta, rng, n_items=20, covariates={"x": x}, **columns)
    data.cells[second[:, None] != (np.arange(20) >= 10)] = nd.Cell.NOT_ADMINISTERED
    return data


def test_an_unlinked_group_is_left_out():
    data = two_forms(group=np.repeat(["A", "B", "C"], [500, 500, 1000]))
    fit = nd.fit(data, "2pl")
    regression = nd.regress(fit)
    unknown = regression.table.filter(pl.col("estimate").is_null() & pl.col("estimate_se").is_null())
    assert unknown["term"].to_list() == ["group=C", "residual_sd", "r_squared"]
    assert column(regression, "estimate")[3] == pytest.approx(0.5, abs=0.1)
    assert "Group C is left out" in regression.notes[0]
    values = nd.plausible_values(regression, 3)
    assert values.table["pv1"].null_count() == 1000
    assert values.means("group")["mean"].is_null().to_list() == [False, False, True]
    assert values.differences("group")["mean"].is_null().to_list() == [False, True]
    assert values.means()["mean"][0] is None

    renamed = with_persons(data, group=np.repeat(["A", "new", "other"], [500, 500, 1000]))
    for model in (fit, replace(fit, data=None)):
        assert np.isnan(column(nd.regress(model, renamed), "estimate")[:3]).tolist() == [False, False, True]
    with pytest.raises(nd.InputError, match="known to be on the model's scale"):
        nd.regress(fit, renamed.take(range(1000, 2000)))


def test_a_covariate_that_goes_with_unlinked_items_gets_no_effect():
    data = two_forms()
    data = replace(data, covariates=data.covariates.with_columns(kind=np.repeat(["p", "q"], 1000)))
    regression = nd.regress(nd.fit(data, "2pl"))
    assert regression.table.drop_nulls()["term"].to_list() == ["x"]
    assert "No effect is given for kind=q" in regression.notes[0]
    values = nd.plausible_values(regression, 2)
    with pytest.raises(nd.InputError, match="differ in kind have no items in common"):
        values.means("kind")
    assert values.means(np.arange(2000) % 2)["mean"].null_count() == 0


def test_contrasts_are_against_the_reference_and_pass_over_absent_groups():
    data = with_persons(schools(13), "cluster", group=np.repeat(["A", "B", "C", "D"], [2, 598, 590, 10]))
    data.cells[-10:] = nd.Cell.NOT_ADMINISTERED
    fit = nd.fit(replace(data, covariates=None), "2pl")
    table = nd.regress(fit).table
    assert table["term"][:4].to_list() == ["intercept", "group=A", "group=C", "group=D"]
    assert table["estimate"][2] == pytest.approx(fit.groups["mean"][2], abs=0.01)
    assert table.filter(pl.col("estimate").is_null())["term"].to_list() == ["group=D"]
    values = nd.plausible_values(fit, 3)
    assert values.differences("group")["group"].to_list() == ["A", "C", "D"]
    assert values.means()["n"][0] == 1190
    assert values.means()["mean"][0] is not None
