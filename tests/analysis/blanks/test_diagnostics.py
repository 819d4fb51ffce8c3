"""Longford's diagnostics of blanks."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.linalg import hadamard

import nedelsky as nd
from nedelsky.analysis.blanks.diagnostics import blank_diagnostics


def repeated(sheets, **options):
    """Each sheet as many times as it says. Option 0 is right."""
    choices = np.repeat(list(sheets), list(sheets.values()), axis=0)
    return nd.Responses.from_array(choices, [0] * choices.shape[1], **options)


TABLE_2 = {
    (0, 0, 0): 911,
    (0, -1, 0): 576,
    (0, -1, -1): 11,
    (-1, 0, 0): 16,
    (-1, -1, 0): 30,
    (-1, -1, -1): 27,
}


def test_table_2_gives_the_published_ratio():
    found = blank_diagnostics(repeated(TABLE_2))
    first, last = found.neighbours.rows(named=True)
    assert found.neighbours.row(0)[3:12] == (911, 576, 11, 16, 30, 0, 0, 0, 27)
    assert first["log_odds_ratio"] == pytest.approx(1.087, abs=5e-4)
    assert first["log_odds_ratio_se"] == pytest.approx(0.314, abs=5e-4)
    assert (last["log_odds_ratio"], last["log_odds_ratio_se"]) == (None, None)
    assert found.counts.row(1) == ("i2", 1571, 927, 0, 0, 606, 38)


def test_the_figures_on_a_small_case():
    found = blank_diagnostics(repeated({(0, 1, 0): 5, (-1, 0, 1): 1, (1, -1, -1): 3, (0, 0, -1): 1}))
    rates = found.finishers.filter(position=1).select(
        "reached_end", "n", "p_correct", "p_incorrect", "p_omitted"
    )
    assert rates.rows() == [(True, 6, 5 / 6, 0, 1 / 6), (False, 4, 0.25, 0.75, 0)]
    curves = found.not_reached
    assert curves["p_not_reached"].to_list() == [0, 0.3, 0.4]
    assert curves["p_stops_later"].to_list() == [0.4, 0.1, 0]
    assert curves["logit_stops_later"].to_list() == pytest.approx([np.log(4 / 6), np.log(1 / 9), None])


def test_neighbours_are_those_of_the_booklet_and_block():
    design = pl.DataFrame(
        {"booklet": list("xxxyyy"), "block": list("112111"), "item": ["i1", "i2", "i3", "i3", "i1", "i2"]}
    )
    found = blank_diagnostics(repeated({(-1, 0, -1): 5}, booklet=list("xxyyy"), design=design))
    pairs = found.neighbours.select("item", "next_item", "omitted_responded", "omitted_omitted")
    assert pairs.rows() == [("i1", "i2", 5, 0), ("i3", "i1", 0, 3)]
    assert found.not_reached.filter(item="i3").select("booklet", "position", "p_not_reached").rows() == [
        ("x", 1, 1),
        ("y", 1, 0),
    ]


@pytest.fixture(scope="module")
def prone():
    return nd.simulate(6000, 12, seed=3, model="3pl", blanks="unsure")


def test_the_pooled_ratio_and_its_error_match_the_formula_and_a_bootstrap(prone):
    data, rng = prone.responses.take(range(1500)), np.random.default_rng(0)
    omitted, answered = data.cells == nd.Cell.OMITTED, data.cells >= 0

    def pooled(weights):
        a, b, c, d = (
            weights @ (x[:, :-1] & y[:, 1:]) for x in (answered, omitted) for y in (answered, omitted)
        )
        return np.log((a * d / (a + b + c + d)).sum() / (b * c / (a + b + c + d)).sum())

    found = blank_diagnostics(data).pooled.row(-1, named=True)
    assert found["log_odds_ratio"] == pytest.approx(pooled(np.ones(1500)))
    assert found["log_odds_ratio_se"] == pytest.approx(
        np.std([pooled(rng.poisson(1.0, 1500)) for _ in range(600)]), rel=0.08
    )


def test_a_weight_is_as_good_as_copies_in_one_cluster(prone):
    data = prone.responses.take(range(900))
    weights = np.tile([0, 1, 2], 300)
    weighted = replace(data, persons=data.persons.with_columns(weight=7.0 * weights))
    copies = replace(data, persons=data.persons.with_columns(cluster="id")).take(
        np.repeat(range(900), weights)
    )
    fit = nd.fit(data, "2pl", "ignore", se=False)
    ours, theirs = (blank_diagnostics(fit, each).tables() for each in (weighted, copies))
    for name, table in ours.items():
        # Counts add up to the number of people who have a weight, which is two in three.
        counts = pl.col("^(n|(in)?correct|multiple|(responded|omitted|not_reached).*)$")
        assert_frame_equal(table.with_columns(counts * 1.5), theirs[name].with_columns(counts * 1.0))


@pytest.mark.parametrize("coded", [False, True])
def test_ability_alone_predicts_the_ratio_when_all_omit_alike(coded):
    exam, rng = nd.simulate(20000, 12, seed=5, model="3pl"), np.random.default_rng(1005)
    weak = exam.persons["theta"].to_numpy()[:, None] < 0
    stopped = np.logical_or.accumulate(rng.random(exam.knows.shape) < 0.06 * weak, axis=1)
    omitted = ~exam.knows & (rng.random(exam.knows.shape) < 0.6)
    keys = [item.keys for item in exam.responses.items]
    data = nd.Responses.from_array(np.where(stopped | omitted, -1, exam.responses.cells), keys)
    if coded:
        data.cells[omitted & ~stopped] = nd.Cell.OMITTED
    found = blank_diagnostics(nd.fit(data, "3pl", "longford", se=False))
    pooled = found.pooled.row(-1, named=True)
    assert pooled["log_odds_ratio"] > 10 * pooled["log_odds_ratio_se"]
    assert pooled["ability_alone"] == pytest.approx(
        pooled["log_odds_ratio"], abs=3 * pooled["log_odds_ratio_se"]
    )
    misses = found.neighbours.select(
        (pl.col("log_odds_ratio") - pl.col("ability_alone")) / pl.col("log_odds_ratio_se")
    )
    assert misses.to_series().abs().max() < 3.5
    assert found.neighbours["ability_alone"].null_count() == (not coded)


def test_a_propensity_exceeds_what_ability_predicts(prone):
    pooled = blank_diagnostics(nd.fit(prone.responses, "3pl", se=False)).pooled.row(-1, named=True)
    assert pooled["log_odds_ratio"] > pooled["ability_alone"] + 5 * pooled["log_odds_ratio_se"]


@pytest.mark.parametrize("n_items", [1, 5])
def test_without_blanks_no_ratio_is_defined(n_items):
    found = blank_diagnostics(nd.fit(nd.simulate(40, n_items, seed=1).responses, se=False))
    assert found.pooled.row(-1) == ("test", None, None, None, None)
    assert len(found.neighbours) == n_items - 1


def test_errors_are_those_of_the_replicate_weights():
    data = nd.simulate(1200, 10, seed=1, blanks="unsure").responses
    data = data.take(np.argsort((data.cells < 0).sum(1) + np.random.default_rng(0).normal(0, 3, 1200)))
    school = np.arange(1200) // 30
    fay = 1 + hadamard(32)[school // 2 + 1] * (0.5 - school[:, None] % 2)

    def figures(data):
        pooled, groups = nd.blank_diagnostics(data).pooled, nd.knowledge_bounds(data).groups
        return np.array(
            [pooled["log_odds_ratio", "log_odds_ratio_se"].row(-1), groups["lower", "lower_se"].row(0)]
        )

    estimates, errors = figures(replace(data, replicates=fay)).T
    others = [figures(replace(data, persons=data.persons.with_columns(weight=own)))[:, 0] for own in fay.T]
    assert errors == pytest.approx(np.sqrt(np.square(others - estimates).sum(0) / (32 * 0.5**2)), rel=0.03)


def test_an_absentees_omit_codes_are_not_omits():
    data = nd.simulate(500, 10, seed=1, blanks="unsure").responses
    padded = data.take(np.r_[np.zeros(50, int), np.arange(500)])
    answers = np.where(np.arange(550)[:, None] < 50, np.int8(nd.Cell.OMITTED), padded.answers)
    with_them, without = (nd.blank_diagnostics(each) for each in (replace(padded, answers=answers), data))
    assert with_them.pooled["log_odds_ratio"].to_list() == without.pooled["log_odds_ratio"].to_list()
