"""What common items do not link is not estimated."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from surveys import column, schools, sheets, with_persons

import nedelsky as nd
from nedelsky.fitting.result import with_internals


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
    for model in (fit, with_internals(fit, data=None)):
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
