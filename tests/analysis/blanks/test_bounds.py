"""The share who know, without an item model."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.analysis.blanks.bounds import knowledge_bounds


def test_expected_counts_give_back_the_share_who_know():
    # Of 1,000 people, 200 stop. Half of the rest know; of the other 400, 160 omit and 60 of 240 guess right.
    choices = np.repeat([[0, 0], [1, 0], [-1, 0], [-1, -1]], [460, 180, 160, 200], axis=0)
    found = knowledge_bounds(nd.Responses.from_array(choices, [0, 0]), guessing=1 / 4)
    assert found.items.select("p_not_reached", "knows", "lower", "upper").row(0) == pytest.approx(
        (0.2, 0.5, 0.4, 0.6)
    )
    assert found.groups.select("group", "n", "knows", "lower", "upper").row(0) == pytest.approx(
        (None, 1000, 0.75, 0.6, 0.8)
    )


def test_the_simulated_truth_is_recovered_where_the_assumptions_hold():
    exam = nd.simulate(20000, 20, seed=2, model="3pl", gap=0.3, blanks="unsure")
    found = knowledge_bounds(exam.responses, exam.items["guessing"])
    for group in "AB":
        own = (exam.persons["group"] == group).to_numpy()
        knows, reached = exam.knows[own], exam.responses.cells[own] != nd.Cell.NOT_REACHED
        items, overall = found.items.filter(group=group), found.groups.filter(group=group).row(0, named=True)
        truths = {
            "knows": knows.mean(0, where=reached),
            "lower": (knows & reached).mean(0),
            "upper": (knows | ~reached).mean(0),
        }
        for name, truth in truths.items():
            assert (np.abs(items[name].to_numpy() - truth) < 3 * items[f"{name}_se"].to_numpy()).all()
            assert overall[name] == pytest.approx(truth.mean(), abs=overall[f"{name}_se"])
        assert overall["lower"] < knows.mean() < overall["upper"]


@pytest.mark.parametrize("model", ["nedelsky-full", "nedelsky-slope", "3pl"])
def test_the_default_bounds_hold_whether_or_not_people_rule_out_distractors(model):
    exam = nd.simulate(5000, 20, seed=1, model=model, blanks="unsure")
    lower, upper = knowledge_bounds(exam.responses).groups.select("lower", "upper").row(0)
    assert lower < exam.knows.mean() < upper


def test_the_lower_bound_is_reached_by_those_who_guess_between_two():
    # Of 100 people, 40 know. The other 60 rule out two of the three distractors.
    data = nd.Responses.from_array(np.repeat([[0], [1]], [70, 30], axis=0), [0])
    assert knowledge_bounds(data).items.select("lower", "knows").row(0) == pytest.approx((0.4, 0.6))


def test_errors_match_a_jackknife_of_weighted_clusters():
    data, rng = nd.simulate(600, 6, seed=4, gap=0.3, blanks="unsure").responses, np.random.default_rng(4)
    clusters = data.correct.sum(1) * 10 + rng.integers(10, size=600)
    data = replace(
        data, persons=data.persons.with_columns(cluster=clusters.astype(str), weight=rng.uniform(1, 5, 600))
    )

    def both(data):
        return pl.concat(knowledge_bounds(data).tables().values(), how="diagonal")

    without = np.array(
        [both(data.take(clusters != left_out))["knows", "lower", "upper"] for left_out in set(clusters)]
    )
    jackknife = np.sqrt((len(without) - 1) * without.var(0))
    assert both(data)["knows_se", "lower_se", "upper_se"].to_numpy() == pytest.approx(jackknife, rel=0.06)


def test_an_item_that_a_group_was_not_given_is_null_and_out_of_its_average():
    data = nd.Responses.from_array(
        [[0, -1], [0, -1], [0, 1]], [0, 0], 2, group=list("aab"), blank="not-administered"
    )
    found = knowledge_bounds(data, guessing=0)
    assert found.items["knows"].to_list() == [1, None, 1, 0]
    assert found.groups.select("n_items", "knows", "knows_se").rows() == [(1, 1, 0), (2, 0.5, None)]


@pytest.mark.parametrize("guessing", [1, -0.1, np.nan, [0.2] * 3, "a"])
def test_a_guessing_chance_must_be_one(guessing):
    with pytest.raises(nd.InputError, match="`guessing` must be"):
        knowledge_bounds(nd.Responses.from_array([[0, 1]], [0, 0]), guessing)
