"""Haberman's test against a hand calculation, and people's profiles against enumeration and simulation."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.analysis.topics import haberman
from nedelsky.data.matrix import CellMatrix
from nedelsky.fitting.result import internals, model_of, sheets_of


def exam(persons, items, topics, correlation, **options):
    return nd.simulate(persons, items, seed=1, topics=topics, correlation=correlation, **options).responses


def flagged(profiles):
    return profiles.filter(pl.col("verdict") != "neither")["id"].n_unique() / profiles["id"].n_unique()


@pytest.fixture(scope="module")
def fit():
    return nd.fit(exam(2000, 36, 3, 0.4))


def test_weighted_figures_match_a_hand_calculation_without_absentees(fit):
    data = sheets_of(fit)
    weights, cells = np.random.default_rng(0).uniform(0.2, 3, data.n_persons), data.cells.copy()
    cells[:50] = nd.Cell.OMITTED
    data = replace(data, answers=cells, persons=data.persons.with_columns(weight=weights))
    found = nd.subscores(fit.marked(negative_marking=0.25), data)
    points = np.where(data.correct, 1, -0.25)[50:]
    covariance = np.cov(points.T, aweights=weights[50:])
    for topic, row in enumerate(found.topics.iter_rows(named=True)):
        own = covariance[topic::3, topic::3]
        alpha = 12 / 11 * (1 - own.trace() / own.sum())
        with_total = covariance[topic::3].sum() - (1 - alpha) * own.sum()
        assert row["reliability"] == pytest.approx(alpha)
        assert row["prmse_total"] == pytest.approx(with_total**2 / (alpha * own.sum() * covariance.sum()))
        assert row["mean_points"] == pytest.approx(np.average(points[:, topic::3].sum(1), 0, weights[50:]))
        assert (row["n_items"], row["max_points"], row["method"]) == (12, 12, "classical")
    assert found.profiles["verdict"][:150].is_null().all()


def test_the_model_expects_what_the_points_show(fit):
    table = nd.subscores(fit).topics
    found = haberman.by_model(model_of(fit), internals(fit).topics, sheets_of(fit), nd.MarkScheme())
    assert found.own == pytest.approx(table["reliability"].to_numpy(), abs=0.03)
    assert found.total == pytest.approx(table["prmse_total"].to_numpy(), abs=0.04)
    assert (table["theta_reliability"] > table["reliability"]).all()


@pytest.mark.parametrize("booklets", [False, True])
@pytest.mark.parametrize(("correlation", "verdict"), [(0.1, True), (1.0, False)])
def test_verdicts_follow_the_correlation(correlation, verdict, booklets):
    data = exam(1200, 36, 2, correlation)
    if booklets:
        is_withheld = np.arange(36) // 12 == np.arange(1200)[:, None] % 3
        data = data.with_answers(np.where(is_withheld, np.int8(nd.Cell.NOT_ADMINISTERED), data.cells))
    table = nd.subscores(nd.fit(data)).topics
    assert table["adds_value"].to_list() == [verdict] * 2
    assert table["method"][0] == ("model" if booklets else "classical")


@pytest.mark.parametrize("n_persons", [1, 2, 8])
def test_a_few_people_give_no_verdict(fit, n_persons):
    assert nd.subscores(fit, sheets_of(fit).take(range(n_persons))).topics["adds_value"].is_null().all()


def test_thirteen_topics_get_classical_figures_and_keep_their_size():
    found = nd.subscores(nd.fit(exam(1500, 26, 13, 1.0), se=False))
    assert found.topics["reliability"].count() == 13
    assert found.topics["theta_reliability"].count() == 0
    assert not found.topics["adds_value"].any()
    assert flagged(found.profiles) <= 0.05
    assert found.profiles["verdict"].null_count() > len(found.profiles) / 2


@pytest.mark.parametrize("n_topics", [2, 3, 4])
def test_profiles_match_enumeration(n_topics):
    data = exam(400, 10, n_topics, 0.2, scored=3, max_score=3)
    model = model_of(fit := nd.fit(data, missing="ignore", se=False, topics=False))
    cells = data.cells.copy()
    cells[::2, 4] = nd.Cell.OMITTED
    data = data.with_answers(cells).take(range(30))
    theta = np.linspace(-6, 6, 61)
    curves = model.probabilities(theta)
    chances = [np.stack([1 - each[0], each[0]]) for each in curves[:7]] + [each[3::-1] for each in curves[7:]]
    table = nd.subscores(fit, data).profiles
    assert table["p_adjusted"].count() > 10
    for person, scores in enumerate(table["score"].to_numpy().reshape(-1, n_topics)):
        items = np.flatnonzero(data.cells[person] >= 0)
        patterns = np.array(list(product(*(range(len(chances[item])) for item in items))))
        patterns = patterns[patterns.sum(1) == scores.sum()]
        shares = np.prod([chances[item][each] for item, each in zip(items, patterns.T, strict=True)], 0)
        shares = shares @ np.exp(-(theta**2) / 2)
        shares /= shares.sum()
        sums = patterns @ np.eye(n_topics, dtype=int)[items % n_topics]
        masses = [np.bincount(each, shares) for each in sums.T]
        sides = [(each.cumsum(), each[::-1].cumsum()[::-1]) for each in masses]
        for topic, row in enumerate(table[person * n_topics :][:n_topics].iter_rows(named=True)):
            assert row["expected_score"] == pytest.approx(shares @ sums[:, topic], abs=0.01)
            tail = min(side[scores[topic]] for side in sides[topic]) * (1 + 1e-9)
            bound = sum(side[side <= tail].max(initial=0) for both in sides for side in both)
            if row["p_adjusted"] is not None:
                assert row["p_adjusted"] == pytest.approx(min(bound / (1 + (n_topics == 2)), 1), rel=0.03)


def test_one_ability_with_blanks_keeps_the_size():
    data = exam(2000, 30, 3, 1.0, blanks="unsure")
    assert 0.01 < flagged(nd.subscores(nd.fit(data, se=False, topics=False)).profiles) <= 0.05


def test_running_out_of_time_is_no_weakness_where_blanks_are_wrong():
    data = nd.simulate(1500, 30, seed=2, blanks="time").responses
    data = replace(data, items=tuple(replace(item, topic=f"T{k // 10}") for k, item in enumerate(data.items)))
    assert flagged(nd.subscores(nd.fit(data, missing="wrong", se=False, topics=False)).profiles) <= 0.05


def test_a_topic_all_wrong_is_a_weakness_and_one_not_reached_is_not(fit):
    data = sheets_of(fit).take([0, 1])
    cells = np.array([[item.keys[0] for item in data.items]] * 2, np.int8)
    cells[0, 2::3], cells[1, 2::3] = (cells[0, 2::3] + 1) % 4, nd.Cell.NOT_REACHED
    verdicts = nd.subscores(fit, data.with_answers(cells)).profiles["verdict"].to_list()
    assert verdicts == ["strength", "strength", "weakness", None, None, None]


def test_a_key_without_topics_is_refused():
    with pytest.raises(nd.InputError, match="no topics"):
        nd.subscores(nd.fit(nd.simulate(100, 8, seed=1).responses, se=False))


def test_sheets_from_a_bank_give_what_dense_ones_do():
    data = exam(400, 96, 3, 0.5)
    is_given = np.random.default_rng(0).random(data.cells.shape).argsort(1) < 12
    dense = data.with_answers(np.where(is_given, data.cells, np.int8(nd.Cell.NOT_ADMINISTERED)))
    answers, shown = CellMatrix.of_cells(dense.cells)
    assert shown is not None
    fit = nd.fit(dense, "2pl")
    for name, table in nd.subscores(fit, replace(dense, answers=answers, shown=shown)).tables().items():
        assert_frame_equal(table, nd.subscores(fit).tables()[name])
