"""Every analysis, on exams that have items with several marks."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import nedelsky as nd
from nedelsky.analysis.compare import sheet_logliks
from nedelsky.analysis.dif.odds import mantel_haenszel
from nedelsky.analysis.dif.ordinal import cumulative_log_odds, mantel
from nedelsky.classical.consistency import Parts
from nedelsky.data.items import Credited
from nedelsky.data.levels import nearest_levels, with_levels
from nedelsky.fitting.result import model_of
from nedelsky.inference.right_wrong import right_wrong


def exam(persons=1500, items=14, scored=4, **options):
    return nd.simulate(persons, items, seed=3, scored=scored, **options)


def changed(data, at, **fields):
    return replace(
        data, items=tuple(replace(x, **fields) if i == at else x for i, x in enumerate(data.items))
    )


def with_column(data, at, cells):
    answers = data.cells.copy()
    answers[:, at] = cells
    return data.with_answers(answers)


def points_of(data):
    return np.column_stack([x.points * np.take(x.credit, data.cells[:, i]) for i, x in enumerate(data.items)])


def with_fine_scores(simulation):
    data, rng = simulation.responses, np.random.default_rng(0)
    scores = (
        (10 + 3 * simulation.persons["theta"].to_numpy() + rng.normal(0, 3, data.n_persons))
        .round()
        .clip(0, 20)
    )
    item = with_levels(replace(data.items[-1], points=10.0), 20.0, scores)
    data = with_column(data, -1, nearest_levels(item, scores))
    return replace(data, items=(*data.items[:-1], item), exact_scores={data.n_items - 1: scores}), scores


def test_correlations_and_alpha_are_those_of_the_exact_points_without_pretest_items():
    data, scores = with_fine_scores(exam())
    data = changed(changed(data, 0, status="pretest"), 11, status="pretest")
    points = np.column_stack([points_of(data)[:, :-1], scores / 2])
    counted = points * [item.status == "counted" for item in data.items]
    total, fit = counted.sum(1), nd.fit(data, se=False)
    expected = [np.corrcoef(points[:, i], total - counted[:, i])[0, 1] for i in range(14)]
    assert_allclose(fit.items["item_rest"], expected, atol=1e-9)
    assert_allclose(
        Parts.of(data, data.counts(), nd.MarkScheme()).alpha(12),
        12 / 11 * (1 - counted.var(0).sum() / total.var()),
    )

    information, table = nd.information(fit, 0.0), nd.number_correct(fit)
    of_counted = information.items.filter(~pl.col("item").is_in(["q01", "q12"]))
    assert_allclose(information.test["right_wrong"], of_counted["right_wrong"].sum())
    assert nd.reliability(fit)["n_items"].round(6).to_list() == [12] * 3
    assert table["points"][-1] == 25
    assert_allclose((table["points"] * table["share"]).sum(), total.mean(), atol=0.05)
    assert "about " in nd.report(fit).html


def test_a_hard_essay_is_sound_but_a_flat_or_reversed_one_is_flagged():
    simulation, rng = exam(items=20), np.random.default_rng(1)
    data, theta = simulation.responses, simulation.persons["theta"].to_numpy()
    data = with_column(data, 16, np.digitize(theta + rng.normal(size=1500), [0, 2, 9]))
    data = with_column(data, 17, rng.integers(4, size=1500))
    data = changed(with_column(data, 18, 3 - data.cells[:, 18]), 18, points=30.0)
    found = {
        x.items[0]: x.flag
        for x in nd.review(nd.fit(data, se=False)).findings
        if x.flag != "unused_distractor"
    }
    assert found == {"q18": "no_discrimination", "q19": "doubtful_scoring"}


def test_doubts_about_the_sheets_withhold_the_all_clear():
    data = exam(items=30).responses
    assert nd.review(nd.fit(data, se=False)).verdict.tone == "good"
    flags = pl.Series("flags", ["repeated_id", "repeated_id;wrong_version", *[""] * 1498])
    data = replace(data, unkeyed=("q31",), persons=data.persons.with_columns(flags))
    verdict = nd.review(nd.fit(data, se=False)).verdict
    assert verdict.tone == "doubtful"
    assert all(text in verdict.summary for text in ("q31", "2 sheets had an id", "1 sheet may name"))


@pytest.mark.parametrize("scored_model", ["gpcm", "pcm", "graded"])
def test_information_and_the_table_of_points_match_enumeration(scored_model):
    data = exam(items=4, scored=2, scored_model=scored_model).responses
    fit = nd.fit(data, missing="ignore", scored_model=scored_model, se=False)
    model, theta = model_of(fit), np.array([-1.0, 0.5])
    assert_allclose(nd.information(fit, theta).test["option"], model.information(theta).sum(0))
    cells = np.array(list(product(range(4), repeat=4)), np.int8)
    every = nd.Responses(data.items, cells, pl.DataFrame({"id": np.arange(256)}))
    chances, points = np.exp(sheet_logliks(model, every)), points_of(every)
    shares = np.bincount(points.sum(1).round().astype(int), chances)
    assert_allclose(nd.number_correct(fit)["share"], shares, atol=1e-4)
    marked = np.unique(points, axis=0, return_inverse=True)[1].ravel()
    assert_allclose(np.exp(sheet_logliks(right_wrong(model), every)), np.bincount(marked, chances)[marked])


def test_the_tests_of_fit_pass_a_sound_exam_and_find_linked_essays():
    data = exam(scored_model="graded").responses
    checks = nd.check(nd.fit(data, scored_model="graded", se=False))
    assert not checks.item_fit.items["misfit"].any()
    assert not checks.item_dependence["dependent"].any()
    assert not checks.option_ratios["violated"].any()
    assert abs(checks.person_fit["lz"].std() - 1) < 0.1
    assert checks.slope_tests.items["p"].is_null().to_list() == [False] * 10 + [True] * 4
    linked = with_column(data, 13, np.where(np.arange(1500) % 3, data.cells[:, 13], data.cells[:, 12]))
    pairs = nd.item_dependence(nd.fit(linked, se=False)).filter("dependent")
    assert pairs["item", "other_item"].rows() == [("q13", "q14")]


def test_with_two_levels_the_ordinal_figures_are_mantel_and_haenszels():
    reference = np.random.default_rng(0).integers(5, 60, (8, 2)).astype(float)
    focal = reference * [1, 3]
    usual = mantel_haenszel(focal.T[::-1, None], reference.T[::-1, None])
    assert_allclose(
        2.35 * np.array(cumulative_log_odds(focal, reference)[:2]),
        [*usual["delta"], *usual["delta_se"]],
        rtol=1e-9,
    )
    assert_allclose(2.35 / np.sqrt(mantel(focal, reference, np.arange(2.0))[1]), usual["null_se"])


def test_the_cumulative_odds_recover_a_shift_with_the_stated_error():
    rng, cuts = np.random.default_rng(0), np.linspace(-2, 2, 15)[:, None] + [-np.inf, -1, 0, 1.5, np.inf]
    focal, reference = (np.diff(1 / (1 + np.exp(shift - cuts))) for shift in (0.8, 0.0))
    found = np.array(
        [cumulative_log_odds(rng.multinomial(10, focal), rng.multinomial(30, reference)) for _ in range(1000)]
    )
    assert abs(found[:, 0].mean() - 0.8) < 0.03
    assert_allclose(found[:, 1].mean(), found[:, 0].std(), rtol=0.07)


def test_dif_finds_an_essay_that_differs_only_below_full_marks():
    data = exam(3000, gap=0.5).responses
    cells = data.cells[:, 12]
    lowered = (data.persons["group"] == "B").to_numpy() & (cells % 3 > 0)
    found = nd.dif(with_column(data, 12, cells - lowered))
    assert found.items.filter("flagged")["item", "ets_class"].rows() == [("q13", "C-")]
    assert found.distractors["item"].n_unique() == 10


def test_compare_ranks_the_three_models_on_an_exam_of_essays():
    table = nd.compare(exam(3000, 6, 6, scored_model="graded").responses).table
    assert table["set", "outcome"].unique().rows() == [(1, "score")]
    assert sorted(table["scored_model"]) == ["gpcm", "graded", "pcm"]
    assert table["scored_model"][0] == "graded"


def test_standard_refuses_an_item_with_several_marks():
    fit = nd.fit(exam(300, 3, 1).responses, se=False)
    with pytest.raises(nd.InputError, match="q3 came scored"):
        nd.standard(pl.DataFrame({"judge": ["1"], "q1": [""], "q2": [""], "q3": ["1"]}), fit)


def test_a_pretest_item_is_tested_for_dif_but_changes_no_other_items_figures():
    data = changed(exam(3000, gap=0.5).responses, 12, status="pretest")
    lowered = (data.persons["group"] == "B").to_numpy() & (data.cells[:, 12] > 0)
    before, after = nd.dif(data).items, nd.dif(with_column(data, 12, data.cells[:, 12] - lowered)).items
    assert (before["flagged"][12], after["flagged"][12]) == (False, True)
    assert_allclose(np.delete(before["delta"].to_numpy(), 12), np.delete(after["delta"].to_numpy(), 12))


def test_bonus_credited_and_pretest_items_count_as_in_the_mark_scheme():
    data = changed(changed(exam(500, 4, 0).responses, 0, status="pretest"), 1, status="bonus")
    fit = nd.fit(replace(data, codes=replace(data.codes, credited=(Credited("q5", 2.0),))), se=False)
    ratings = pl.DataFrame({"judge": ["1"], **{item.name: [""] for item in data.items}, "q5": [""]})
    figures = nd.standard(ratings, fit).figures
    assert (figures["pass_mark"], figures["max_points"]) == (2.75, 4)
    assert_allclose(figures["pass_rate"], figures["observed_pass_rate"], atol=0.03)
    assert_allclose(nd.expected_scores(fit, 50.0).test["score"], 5, atol=1e-3)
    assert nd.review(fit).sitting.out_of == 4
    assert "not in this table: q5" in nd.report(fit).html


def test_blanks_count_full_marks_as_correct_and_steady_marks_as_no_pattern():
    data = exam(500, 9, 9).responses
    assert nd.blank_diagnostics(data).counts["correct"].to_list() == (data.cells == 3).sum(0).tolist()
    steady = exam(500, 30, 30).responses
    steady.cells[0] = 1
    assert nd.patterned_sheets(steady).is_empty()
