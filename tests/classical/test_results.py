"""What each person is told, and the board's figures, against plain arithmetic on a simulated mixed exam."""

import statistics
from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from commands import ANALYZE, SCORE, read_summary, run
from numpy.testing import assert_allclose
from scipy.stats import percentileofscore

import nedelsky as nd
from nedelsky.classical.consistency import upper_lower
from nedelsky.errors import InputError

N, WEIGHTS = 90, np.array([1, 1, 1, 2, 2, 1, 1, 1, 0])
NAMES = [f"q{number}" for number in range(9)]
# Seven items that count, a bonus, a pretest item, an essay, and an item that is credited to everyone.
KEY = pl.DataFrame(
    {
        "item": [*NAMES, "essay", "free"],
        "key": [*"A" * 9, "scored", "ALL"],
        "points": [*WEIGHTS[:8].tolist(), 1, 6, 1],
        "max_score": [*[None] * 9, 30, None],
        "status": [*[None] * 7, "bonus", "pretest", None, None],
    }
)
SCHEME = {"negative_marking": "1/4", "pass_mark": "50%", "grades": "A=75%,B=8,F=0"}
rng = np.random.default_rng(3)
ABILITY = rng.normal(size=(N, 1))
CELLS = np.where(ABILITY + rng.normal(size=(N, 9)) > -0.3, "A", rng.choice(["B", "C", ""], (N, 9)))
ESSAY = (15 + 9 * ABILITY[:, 0] + rng.normal(0, 5, N)).clip(0, 30).round(1)
SHEET = pl.concat(
    [
        pl.DataFrame(CELLS, NAMES).with_columns(essay=ESSAY, free=pl.lit("B")),
        pl.DataFrame({"q0": [None]}, {"q0": pl.String}),  # An absentee.
    ],
    how="diagonal",
).with_columns(id=pl.format("p{}", pl.int_range(pl.len())))
WRONG = np.isin(CELLS, ["B", "C"])
PARTS = np.c_[(((CELLS == "A") - 0.25 * WRONG * (np.arange(9) < 7)) * WEIGHTS)[:, :8], ESSAY / 5]
POINTS = (PARTS.sum(1) + 1).round(9)


def alpha(parts):
    k = parts.shape[1]
    return k / (k - 1) * (1 - np.trace(np.cov(parts.T)) / np.cov(parts.T).sum())


@pytest.fixture(scope="module")
def fit():
    data = nd.Responses.from_frame(SHEET, KEY)
    return nd.fit(data, model="2pl", missing="wrong", se=False).marked(**SCHEME)


def test_each_persons_results(fit):
    scores = fit.scores()
    assert scores.columns[:6] == ["id", "n_correct", "points", "max_points", "passed", "theta"]
    assert scores["percent", "scaled_score", "percentile", "grade", "n_blank"].row(N) == (*[None] * 4, 10)
    scores = scores[:N]
    assert_allclose(scores["percent"], POINTS / 16 * 100)
    assert_allclose(scores["percentile"], percentileofscore(POINTS, POINTS, kind="mean"))
    assert_allclose(scores["scaled_score"], np.floor(np.interp(POINTS, [0, 8, 16], [100, 150, 200]) + 1e-9))
    assert_allclose(scores["n_wrong"], WRONG[:, :8].sum(1) + (ESSAY == 0))
    assert_allclose(scores["n_blank"], (CELLS[:, :8] == "").sum(1))
    assert_allclose(scores["n_partial"], (ESSAY > 0) & (ESSAY < 30))


def test_a_saved_model_ranks_new_sheets_in_the_original_sitting(fit, tmp_path):
    fit.save(tmp_path / "model.json")
    saved = nd.load(tmp_path / "model.json")
    few = nd.Responses.from_frame(SHEET[5:8], saved)
    for each in (fit, saved, saved.marked(negative_marking=0.25)):
        assert each.scores(few)["percentile"].equals(fit.scores()["percentile"][5:8])
    assert saved.marked().scores(few)["percentile"].is_null().all()
    part = nd.Responses.from_frame(SHEET.drop("q1"), saved)
    assert saved.marked(negative_marking=0.25).scores(part)["percentile"].is_null().all()
    with pytest.raises(InputError, match="Grades in points are for the whole test"):
        saved.scores(part)


@pytest.mark.parametrize("text", ["200/500/800", "1/5.5/10", "0/0.333/1", "-50/0/50"])
@pytest.mark.parametrize("mark", [0, "33%", 7, "100%"])
def test_only_those_who_pass_reach_the_scaled_pass_mark(text, mark):
    scheme, (low, middle, high) = nd.MarkScheme(0, mark, scaled_range=text), map(float, text.split("/"))
    needed = float(scheme.needed(10.0))
    points = np.sort(np.r_[np.linspace(-1, 11, 49), needed, needed - 1e-8])
    scaled = scheme.scaled(points, np.full(len(points), 10.0))
    assert ((scaled >= middle) == (points >= needed)).all()
    assert (np.diff(scaled) >= 0).all()
    assert scaled[[0, -1]].tolist() == [low, high]


def test_a_range_of_two_numbers_is_one_line():
    assert nd.MarkScheme(0, 1, scaled_range="0/20").scaled(np.array([2.0]), np.array([3.0])) == 13.3
    for text in ("5", "1/1/2", "3/2", "a/b", "0/inf"):
        with pytest.raises(InputError, match="scaled_range"):
            nd.MarkScheme(scaled_range=text)


def test_the_boards_figures(fit):
    review = nd.review(fit)
    found, sd = dict(review.sitting.statistics["statistic", "value"].rows()), statistics.stdev(POINTS)
    assert_allclose(
        [found[name] for name in ("n_present", "n_absent", "mean", "sd", "median", "alpha", "sem")],
        [
            N,
            1,
            POINTS.mean(),
            sd,
            statistics.median(POINTS),
            alpha(PARTS),
            sd * (1 - found["reliability"]) ** 0.5,
        ],
    )
    without = [alpha(np.delete(PARTS, at, 1)) for at in range(9)]
    assert_allclose(review.items["alpha_without"], np.insert(without, 8, np.nan))
    order, credit = np.argsort(POINTS), np.c_[CELLS == "A", ESSAY / 30]
    assert np.diff(POINTS[order])[[23, -24]].all()
    assert_allclose(review.items["upper_lower"], credit[order[-24:]].mean(0) - credit[order[:24]].mean(0))


def test_ties_at_the_cut_count_as_the_mean_over_all_orders():
    right = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1], [1, 0, 0], [0, 1, 0]])
    orders = [sorted(order, key=right.sum(1).__getitem__) for order in permutations(range(6))]
    expected = np.mean([right[order[-2:]].mean(0) - right[order[:2]].mean(0) for order in orders], 0)
    assert_allclose(upper_lower(nd.Responses.from_array(1 - right, [0] * 3), right.sum(1)), expected)


def test_borderline_lists_everyone_within_a_standard_error(fit):
    sitting = nd.review(fit).sitting
    expected = {
        (f"p{person}", name, round(points - mark, 9))
        for name, mark in (("pass mark", 8), ("A", 12), ("B", 8))
        for person, points in enumerate(POINTS)
        if abs(points - mark) <= sitting.sem
    }
    assert len(expected) > 10
    assert set(sitting.borderline["id", "boundary", "distance"].rows()) == expected


def test_booklets_have_no_alpha_and_are_in_percent():
    data = nd.simulate(200, 12, seed=2).responses
    cells = data.cells.copy()
    cells[:100, :2] = cells[100:, -4:] = nd.Cell.NOT_ADMINISTERED
    review = nd.review(nd.fit(replace(data, answers=cells), model="rasch", se=False).marked(pass_mark="50%"))
    assert (review.sitting.alpha, review.sitting.unit) == (None, "percent")
    assert review.items["alpha_without", "upper_lower"].null_count().row(0) == (12, 0)
    near = review.sitting.borderline
    assert_allclose(near["sem"], near["max_points"] * review.sitting.sem / 100)


def test_the_commands_release_results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SHEET.write_csv("responses.csv")
    KEY.write_csv("key.csv")
    marking = "--negative-marking 1/4 --pass-mark 50% --grades A=75%,B=8,F=0 --scaled-range 0/60/100"
    shown = run(f"{ANALYZE} {marking} --model 2pl --missing wrong --no-report").stdout
    assert f"Cronbach's alpha {alpha(PARTS):.2f}" in shown
    assert f"A: {(POINTS >= 12).sum()}" in shown
    assert read_summary()["statistics"]["mean"] == pytest.approx(POINTS.mean())
    assert set(pl.read_csv("results/borderline.csv")["boundary"]) == {"pass mark", "A", "B"}
    run(SCORE)
    released = ["grade", "scaled_score", "percentile"]
    assert pl.read_csv("new.csv")[released].equals(pl.read_csv("results/scores.csv")[released])
    assert "no percentiles" in run(f"{SCORE} --negative-marking 0").stdout
    shown = run(f"rescore responses.csv --key key.csv --correct q0=B {marking} --out changes.csv").stdout
    changes = pl.read_csv("changes.csv")
    assert f"{(changes['grade_before'] != changes['grade_after']).sum()} change grade" in shown
    assert changes["scaled_score_before"].equals(pl.read_csv("results/scores.csv")["scaled_score"])
