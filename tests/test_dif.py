"""Differential functioning."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.analysis.dif import DELTA, mantel_haenszel


def test_mantel_haenszel_agrees_with_r():
    # mantelhaen.test(UCBAdmissions)
    men = np.array([[512, 353, 120, 138, 53, 22], [313, 207, 205, 279, 138, 351]], float)
    women = np.array([[89, 17, 202, 131, 94, 24], [19, 8, 391, 244, 299, 317]], float)
    found = mantel_haenszel(men[:, None], women[:, None])
    interval = np.exp((found["delta"] + np.array([-1.959964, 0, 1.959964]) * found["delta_se"]) / DELTA)
    assert interval == pytest.approx([0.7719074, 0.9046968, 1.0603298], abs=1e-6)
    assert (found["chi_square"][0], found["p"][0]) == pytest.approx((1.4269, 0.2323), abs=1e-4)


def test_each_kind_of_difference_is_found_where_it_was_planted():
    data, rng = nd.simulate(4000, 25, seed=3, gap=0.5).responses, np.random.default_rng(0)
    cells, items = data.cells, data.items
    in_b = (data.persons["group"] == "B").to_numpy()
    first, second = np.argsort(np.abs(data.correct.mean(0) - 0.55))[:2]
    slipped = in_b & data.correct[:, first] & (rng.random(4000) < 0.4)
    cells[slipped, first] = rng.choice(cells[~data.correct[:, first], first], slipped.sum())
    lure = items[second].distractors[0]
    cells[in_b & ~data.correct[:, second] & (rng.random(4000) < 0.6), second] = lure
    cells[rng.random(4000) < np.where(in_b, 0.06, 0.01), 24 if 24 not in (first, second) else 23] = (
        nd.Cell.OMITTED
    )
    found = nd.dif(data)
    assert found.items.filter("flagged")["item", "group", "ets_class"].rows() == [
        (items[first].name, "B", "C-")
    ]
    lures = found.distractors.filter("flagged", ets_class="C+")
    assert lures["item", "option"].rows() == [(items[second].name, items[second].options[lure])]
    assert found.omits.filter("flagged")["ets_class"].to_list() == ["C+"]
    assert nd.dif(data, "B").items["delta"].to_list() == pytest.approx(-found.items["delta"].to_numpy())
    flags = nd.review(nd.fit(data, "2pl", "ignore", se=False)).items["flags"]
    assert "group_difference" in flags[int(first)]


@pytest.mark.parametrize("n_persons", [40, 2000])
def test_a_gap_in_ability_alone_raises_few_alarms(n_persons):
    tables = pl.concat(nd.dif(nd.simulate(n_persons, 30, seed=s, gap=0.5).responses).items for s in range(20))
    assert tables["flagged"].sum() <= 1
    assert (tables["p"] < 0.05).mean() < 0.08


def test_booklets_banks_and_weights():
    data = nd.simulate(3000, 40, seed=1, gap=0.3).responses
    scaled = replace(data, persons=data.persons.with_columns(weight=7.0))
    assert nd.dif(scaled).items.equals(nd.dif(data).items)
    for unseen in (
        np.arange(40) % 2 == np.arange(3000)[:, None] // 2 % 2,
        np.random.default_rng(0).random((3000, 40)) < 0.5,
    ):
        found = nd.dif(
            replace(data, answers=np.where(unseen, nd.Cell.NOT_ADMINISTERED.value, data.cells))
        ).items
        assert found["delta"].count() == 40
        assert not found["flagged"].any()
