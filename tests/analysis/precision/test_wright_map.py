"""The Wright map's thresholds, against the formulas, and its chart."""

import numpy as np
import polars as pl
import pytest
from scipy.special import logit, softmax

import nedelsky as nd


@pytest.fixture(scope="module")
def fit():
    return nd.fit(nd.simulate(400, 8, seed=1, scored=1, model="rasch").responses, "rasch", se=False)


@pytest.mark.parametrize("probability", [0.5, 0.62])
def test_a_score_or_more_has_that_chance_at_its_threshold(fit, probability):
    table = nd.wright_map(fit, probability)
    marks = table.filter(pl.len().over("item") > 1)
    choices = table.join(marks, on="item", how="anti").join(fit.items, on="item")
    np.testing.assert_allclose(choices["threshold"], choices["difficulty"] + logit(probability), atol=1e-9)
    assert marks["score"].to_list() == [1, 2, 3]
    steps = fit.options.filter(item=marks["item"][0])["threshold"].drop_nulls().to_numpy()
    for _, score, threshold in marks.rows():
        chances = softmax(np.r_[0, (threshold - steps).cumsum()])
        assert chances[int(score) :].sum() == pytest.approx(probability, abs=1e-4)


def test_the_chart_has_the_thresholds_and_the_people_on_the_reporting_scale(fit):
    scaled = fit.scaled(500, 100)
    thresholds = nd.wright_map(scaled)["threshold"]
    np.testing.assert_allclose(thresholds, 500 + 100 * nd.wright_map(fit)["threshold"] / fit.summary["sigma"])
    people, *dots, mean = nd.plot.wright_map(scaled).axes[0].lines
    np.testing.assert_allclose(
        np.sort(np.concatenate([each.get_xdata() for each in dots])), thresholds.sort()
    )
    heights = 5 - people.get_ydata()
    assert mean.get_xdata()[0] == pytest.approx(500, abs=1)
    assert np.average((people.get_xdata() - 500) ** 2, weights=heights) ** 0.5 == pytest.approx(100, abs=3)


def test_the_items_of_an_unlinked_group_have_no_place():
    sheet = (
        np.random.default_rng(1).normal(size=(200, 1)) > np.random.default_rng(2).logistic(size=(200, 8))
    ) * 1.0
    sheet[:100, 4:] = sheet[100:, :4] = np.nan
    frame = pl.DataFrame(sheet, nan_to_null=True).cast(pl.Int64).with_columns(g=np.arange(200) // 100)
    fit = nd.fit(nd.Responses.from_frame(frame, group="g", blank="not-administered"), "rasch", se=False)
    assert nd.wright_map(fit)["threshold"].is_null().to_list() == [False] * 4 + [True] * 4
