"""The reporting scale of a fit: its definition, its file, anchoring, and functions that take abilities."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.errors import InputError
from nedelsky.fitting.fit import refit
from nedelsky.fitting.reporting_scale import mean_and_sd
from nedelsky.fitting.result import internals, reporting_scale, unscaled
from nedelsky.reporting.cards import Cards


@pytest.fixture(scope="module")
def data():
    return nd.simulate(600, 10, seed=3, model="rasch", gap=0.5).responses


@pytest.fixture(scope="module")
def plain(data):
    return nd.fit(data, "rasch", "ignore")


@pytest.fixture(scope="module")
def scaled(plain):
    return plain.scaled(500, 100)


def test_the_reference_group_has_the_mean_and_sd_although_the_model_estimates_its_sd(plain, scaled):
    before, after = (fit.groups["mean", "sd"].to_numpy() for fit in (plain, scaled))
    assert abs(before[0, 1] - 1) > 0.02
    assert_allclose(after[0], [500, 100])
    assert_allclose(after[1], [500, 0] + 100 * before[1] / before[0, 1])
    assert scaled.reference_group == "A"


def test_the_documented_unit_gives_the_chances_from_the_tables(scaled):
    theta, unit = np.array([333.3, 500.0, 650.0]), scaled.summary["scale_unit"]
    item = scaled.items.row(0, named=True)
    chances = 1 / (1 + np.exp(-(theta - item["difficulty"]) / unit))
    expected = nd.expected_scores(scaled, theta, items=[item["item"]]).test
    assert expected["theta"].to_list() == theta.tolist()
    assert_allclose(expected["score"], chances)
    assert_allclose(chances, 1 / (1 + np.exp(-(theta - 500) / unit - item["intercept"])))
    information = nd.information(scaled, theta, items=[item["item"]]).test["right_wrong"]
    assert_allclose(information, chances * (1 - chances) / unit**2)


def test_an_error_is_one_over_the_root_of_the_information_shown(scaled):
    scores = scaled.scores(method="ml").filter(pl.col("theta").is_finite()).head(5)
    information = nd.information(scaled, scores["theta"]).test["right_wrong"]
    assert_allclose(scores["theta_se"], information**-0.5, rtol=0.02)


def test_a_second_scale_replaces_the_first(plain, scaled):
    assert_frame_equal(scaled.scaled(-2.5, 0.5).groups, plain.scaled(-2.5, 0.5).groups, check_exact=True)
    assert_frame_equal(unscaled(scaled).groups, plain.groups, check_exact=True)
    assert "scale" not in plain.summary


def test_a_model_keeps_its_scale_however_often_it_is_saved(data, scaled, tmp_path):
    loaded, path = scaled, tmp_path / "model.json"
    for _ in range(2):
        loaded.save(path)
        loaded = nd.load(path)
    for name in ("items", "options", "groups"):
        assert_frame_equal(getattr(loaded, name), getattr(scaled, name), check_exact=True)
    assert_frame_equal(loaded.scores(data), scaled.scores())
    record = json.loads(path.read_text())
    record["reporting_scale"]["unit"] = 0
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="damaged"):
        nd.load(path)


def test_an_anchored_fit_is_on_its_anchors_scale(data, plain, scaled):
    abler = data.take((data.persons["group"] == "B").to_numpy())
    before, after = (nd.fit(abler, "rasch", "ignore", anchor=anchor) for anchor in (plain, scaled))
    assert after.groups["mean"][0] == pytest.approx(scaled.groups["mean"][1], abs=3)
    assert after.groups["mean"][0] > 520
    assert_frame_equal(after.anchors, before.anchors, check_exact=True)
    assert_frame_equal(after.groups, before.scaled(500, 100).groups)
    assert_frame_equal(after.groups, after.scaled(500, 100).groups)
    unit = scaled.summary["scale_unit"]
    for name, origin in (("link_error", 0), ("mean", 500), ("mean_se", 0), ("sd", 0)):
        assert after.summary[name] == pytest.approx(origin + unit * before.summary[name])
    assert not reporting_scale(refit(abler, internals(after).settings, after))
    with pytest.raises(InputError, match="anchor's scale, 500/100"):
        after.scaled(250, 50)


def test_a_standard_moves_only_its_borderline_ability(data, plain, scaled):
    rows = [
        (
            judge,
            item.name,
            item.options[item.distractors[0]] + item.options[item.distractors[1]] * (at > judge),
        )
        for judge in range(3)
        for at, item in enumerate(data.items)
    ]
    ratings = pl.DataFrame(rows, ["judge", "item", "eliminated"], orient="row")
    before, after = (nd.standard(ratings, fit).figures for fit in (plain, scaled))
    unit = scaled.summary["scale_unit"]
    moved = {"theta": 500 + unit * before["theta"], "theta_se": unit * before["theta_se"]}
    assert after == pytest.approx(before | moved)


def test_an_items_card_is_on_the_scale(data):
    fit = nd.fit(data, "nedelsky-slope", "ignore", se=False)
    before, after = (Cards(nd.review(each)) for each in (fit, fit.scaled(500, 100)))
    for old, new in zip(before.card(0).curves.series, after.card(0).curves.series, strict=True):
        assert_allclose(new.x, 500 + 100 * old.x)
        assert_allclose(new.y, old.y)
    old, new = (
        np.array([row.ruled_out for n in range(3) for row in c.card(n).rows]) for c in (before, after)
    )
    assert np.isfinite(old).any()
    assert_allclose(new, 500 + 100 * old)


@pytest.mark.parametrize(("text", "numbers"), [(" 500 / 100 ", (500, 100)), ("-1.5/.25", (-1.5, 0.25))])
def test_a_scale_is_read(text, numbers):
    assert mean_and_sd(text) == numbers


@pytest.mark.parametrize(
    "text", ["", "500", "500,100", "1,000/200", "500/0", "500/-1", "nan/1", "1/2/3", 5.0]
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="scale"):
        nd.Request("responses.csv", scale=text)


@pytest.mark.parametrize("numbers", [(np.nan, 1), (0, np.inf), (500, 0), ("500", 100), (0, True), (0, None)])
def test_other_numbers_are_refused(plain, numbers):
    with pytest.raises(InputError, match="of the scale"):
        plain.scaled(*numbers)


def test_groups_are_on_the_scale_under_every_rule(scaled):
    table = nd.groups_by_rule(scaled, se=False)
    assert_allclose(table.filter(group="A")["mean", "sd"].to_numpy() / [500, 100], 1)
    assert_allclose(table.filter(group="B")["mean"], scaled.groups["mean"][1], atol=0.1)
