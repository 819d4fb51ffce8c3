"""Differential functioning."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.linalg import hadamard
from scipy.special import expit

import nedelsky as nd

NOT_GIVEN = nd.Cell.NOT_ADMINISTERED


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


def rasch(n_persons, n_items, seed, harder=0.0, effects=0.0):
    """Right answers. The second half are group B, 0.5 SD weaker, for whom item 0 is `harder`."""
    rng, in_b = np.random.default_rng(seed), np.arange(n_persons)[:, None] >= n_persons // 2
    logits = rng.normal(-0.5 * in_b) + rng.normal(0, 0.7, n_items) + effects
    logits[:, :1] -= harder * in_b
    return (rng.random(logits.shape) < expit(logits)).astype(np.int8), in_b


def sheets(cells, in_b, **design):
    data = nd.Responses.from_array(np.zeros_like(cells), group=np.where(in_b[:, 0], "B", "A"), **design)
    return replace(data, answers=cells.astype(np.int8))


def textbook(right, in_b, item, counted):
    score, top, bottom = right[:, counted].sum(1), 0.0, 0.0
    for value in np.unique(score):
        ours, theirs = (right[(score == value) & (in_b[:, 0] == side), item] for side in (True, False))
        top += ours.sum() * (1 - theirs).sum() / (len(ours) + len(theirs))
        bottom += (1 - ours).sum() * theirs.sum() / (len(ours) + len(theirs))
    return 2.35 * np.log(top / bottom)


def test_complete_sheets_give_the_textbook_values():
    right, in_b = rasch(1200, 40, 0, harder=1.2)
    found = nd.dif(sheets(right, in_b)).items
    assert found["flagged"].arg_true().to_list() == [0]
    assert_allclose(found["delta"], [textbook(right, in_b, item, slice(None)) for item in range(40)])


def test_groups_are_matched_on_the_items_that_they_share():
    right, in_b = rasch(600, 10, 1, harder=1.5)
    found = nd.dif(sheets(np.where(in_b & (np.arange(10) == 9), NOT_GIVEN, right), in_b)).items
    assert found["delta"][0] == pytest.approx(textbook(right, in_b, 0, slice(9)))
    assert found["ets_class"][0] == "C-"
    assert found["p", "ets_class", "flagged"].row(9) == (None, None, None)


@pytest.mark.parametrize("n_common", [0, 1])
def test_groups_with_nothing_to_match_on_are_not_tested(n_common):
    right, in_b = rasch(400, 10, 1)
    missed = np.where(in_b, np.arange(10) < 5 - n_common, np.arange(10) >= 5)
    for table in nd.dif(sheets(np.where(missed, NOT_GIVEN, right), in_b)).tables().values():
        assert table["p"].count() == table["ets_class"].count() == table["flagged"].count() == 0


def test_overlapping_booklets_and_a_bank():
    right, in_b = rasch(4000, 96, 2, harder=1.8)
    rng, place = np.random.default_rng(0), np.arange(96)
    booklets = np.where(in_b, place % 3, place // 32) != rng.integers(3, size=(4000, 1))
    for given in (booklets, rng.random(right.shape).argsort(1) < 12):
        data = nd.Responses.from_array(
            np.where(given, right, -1), group=in_b[:, 0].astype(int), blank="not-administered"
        )
        found = nd.dif(data).items
        assert found["flagged"].arg_true().to_list() == [0]
        assert found["p"].count() == 96
        assert (found["p"] < 0.05).mean() < 0.1
    assert data.is_from_bank


@pytest.mark.parametrize("code", [nd.Cell.NOT_REACHED, nd.Cell.OMITTED])
@pytest.mark.parametrize("stop", ["together", "anywhere"])
def test_stopping_early_is_no_difference(stop, code):
    right, in_b = rasch(6000, 20, 3)
    rng = np.random.default_rng(0)
    cells = np.where((right == 0) & (rng.random(right.shape) < 0.3), nd.Cell.OMITTED, right)
    cells[in_b & (np.arange(20) >= (10 if stop == "together" else rng.integers(2, 19, (6000, 1))))] = -1
    trailing = np.logical_and.accumulate(cells[:, ::-1] < 0, axis=1)[:, ::-1]
    found = nd.dif(sheets(np.where(trailing, code, cells), in_b))
    for table in (found.items, found.omits):
        assert table["p"].count() >= 9
        assert table["p_adjusted"].min() > 0.05
    assert found.items["delta"][:9].abs().max() < 0.5


def test_one_large_difference_does_not_flag_the_other_items():
    right, in_b = rasch(20_000, 5, 4, harder=4.0, effects=np.array([2, 0, 0, 0, 0]))
    assert max(textbook(right, in_b, item, slice(None)) for item in range(1, 5)) > 1.5
    found = nd.dif(sheets(right, in_b)).items
    assert found["ets_class", "left_out"].rows() == [("C-", True), *[("A", False)] * 4]
    assert found["delta"][1] == pytest.approx(textbook(right, in_b, 1, slice(1, 5)))


def test_schools_own_effects_are_no_difference():
    school = np.arange(1600) // 40
    right, in_b = rasch(1600, 150, 5, effects=np.random.default_rng(0).normal(0, 0.6, (40, 150))[school])
    # Fay's replicates, with adjustments that differ between the pupils of a school.
    signs = hadamard(32)[school // 2 + 1] * (1 - 2 * (school[:, None] % 2))
    fay = (1 + signs / 2) * np.random.default_rng(1).lognormal(0, 0.03, signs.shape)
    ignored, named, replicated = (
        nd.dif(sheets(right, in_b, **design)).items
        for design in ({}, {"cluster": school}, {"replicates": fay})
    )
    assert (ignored["p"] < 0.05).mean() > 0.2
    assert 0.01 < (named["p"] < 0.05).mean() < 0.09
    assert (named["delta"] / named["delta_se"]).std() == pytest.approx(1, abs=0.15)
    assert_frame_equal(named, replicated)
    assert nd.dif(sheets(right, in_b, cluster=in_b[:, 0].astype(int))).items["p"].count() == 0


@pytest.mark.parametrize("code", [nd.Cell.OMITTED, nd.Cell.NOT_REACHED, NOT_GIVEN])
def test_absentees_change_nothing(code):
    right, in_b = rasch(500, 10, 6)
    padded = sheets(np.vstack([np.full((90, 10), code), right]), np.vstack([in_b[-90:], in_b]))
    for name, table in nd.dif(sheets(right, in_b)).tables().items():
        assert_frame_equal(nd.dif(padded).tables()[name], table)


def test_a_class_is_not_cleared():
    found = nd.dif(sheets(*rasch(30, 20, 7))).items
    assert found["p"].count() > 10
    assert found["flagged"].count() == 0
    assert "A" not in found["ets_class"].to_list()


def test_many_groups_after_a_tiny_first_one():
    right, _ = rasch(3000, 12, 8)
    group = 1 + np.arange(3000) % 6
    group[0] = 0
    right[group == 4, 3] &= np.random.default_rng(0).random(500) < 0.3
    cells = np.where(np.arange(12) == group[:, None] + 4, -1, right)
    found = nd.dif(nd.Responses.from_array(cells, group=group, blank="not-administered"))
    assert found.reference == "1"
    assert found.items.filter("flagged")["item", "group"].rows() == [("i04", "4")]
