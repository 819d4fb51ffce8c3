"""Angoff's, Ebel's, Hofstee's and Cohen's marks by hand, and the test of the judges' agreement."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import refusal, run

import nedelsky as nd
from nedelsky.analysis.standard.agreement import Agreement

EXAMPLES = Path(__file__).parents[3] / "examples"
KEY = pl.DataFrame(
    {
        "item": ["a", "b", "essay", "free", "trial"],
        "key": ["A", "D", "scored", "ALL", "B"],
        "points": [1, 2, 10, 1, 1],
        "max_score": [None, None, 5, None, None],
        "status": ["counted"] * 4 + ["pretest"],
    }
)
ANGOFF = pl.DataFrame({"judge": ["1", "2"], "a": ["0.6", "0.8"], "b": ["0.5", "0.25"], "essay": ["2", "60%"]})
SORTED = pl.DataFrame(
    [
        (judge, item, relevance, difficulty)
        for judge, difficulty in (("1", "easy"), ("2", "Hard"))
        for item, relevance in (("a", "essential"), ("b", "useful"), ("essay", "essential"))
    ],
    ["judge", "item", "relevance", "difficulty"],
    orient="row",
)
GRID = pl.DataFrame(
    {
        "relevance": ["essential", "useful"] * 2,
        "difficulty": ["easy"] * 2 + ["hard"] * 2,
        "rating": [90, 70, 50, 30],
    }
)
LIMITS = pl.DataFrame(
    {
        "judge": [1, 2],
        "min_mark": ["3", "25%"],
        "max_mark": [11, 13],
        "min_fail": [0, 20],
        "max_fail": [40, 60],
    }
)


@pytest.fixture(scope="module")
def ladder():
    """Twenty items, on which one person each has 0 to 19 points; and an absentee."""
    cells = np.vstack([1 * (np.arange(20) >= np.arange(20)[:, None]), np.full(20, -1)])
    return nd.Responses.from_array(cells, [0] * 20)


@pytest.mark.parametrize(
    "ratings",
    [
        ANGOFF,
        ANGOFF.with_columns(a=pl.Series([60, 80]), b=pl.Series(["50", "25 %"])),
        ANGOFF.unpivot(index="judge", variable_name="item", value_name="rating"),
    ],
)
def test_angoff(ratings):
    found = nd.standard(ratings, KEY, method="angoff")
    assert found.judges["pass_mark"].to_list() == pytest.approx([0.6 + 1 + 4 + 1, 0.8 + 0.5 + 6 + 1])
    assert [found.figures[name] for name in ("pass_mark", "pass_mark_se", "max_points")] == pytest.approx(
        [7.45, 0.85, 14]
    )
    penalised = nd.standard(ratings, KEY, method="angoff", negative_marking=0.25)
    assert penalised.figures["pass_mark"] == pytest.approx(7.45 - 0.25 * (0.3 + 2 * 0.625))


def test_angoff_on_a_mixed_exam_finds_the_judges_ability():
    exam = nd.simulate(3000, 10, seed=2, model="2pl", scored=2)
    near = exam.responses.take((exam.persons["theta"].abs() < 0.25).to_numpy())
    shares = (near.counts() * near.credit).sum(1) / near.n_persons
    ratings = pl.DataFrame(
        {"judge": "1", "item": exam.key["item"], "rating": [f"{100 * x}%" for x in shares]}
    )
    figures = nd.standard(ratings, nd.fit(exam.responses, "2pl", se=False), method="angoff").figures
    assert figures["theta"] == pytest.approx(0, abs=0.12)
    assert figures["pass_rate"] == pytest.approx(figures["observed_pass_rate"], abs=0.02)


def test_ebel():
    found = nd.standard(SORTED, KEY, method="ebel", grid=GRID)
    assert found.judges["pass_mark"].to_list() == pytest.approx([11 * 0.9 + 1.4 + 1, 11 * 0.5 + 0.6 + 1])
    own = pl.concat([GRID.with_columns(judge=1), GRID.with_columns(pl.col("rating") + 10, judge=2)])
    assert nd.standard(SORTED, KEY, method="ebel", grid=own).figures["pass_mark"] == pytest.approx(9.7 + 0.65)


def test_hofstee(ladder):
    # A mark m fails m / 20, and the line from (4, 0.5) to (12, 0.1) is 0.7 - m / 20.
    found = nd.standard(LIMITS, ladder.items, ladder, method="hofstee")
    assert found.figures["pass_mark"] == pytest.approx(7)
    assert found.judges["pass_mark"].to_list() == pytest.approx([5.5, 8.5])
    # The class's share below 7 has an error of 0.107, and the two lines close at 0.1 a point.
    assert found.figures["pass_mark_se"] == pytest.approx(np.hypot(1.5, 1.07), rel=0.1)
    strict = nd.standard(LIMITS.with_columns(min_fail=0, max_fail=5), ladder.items, ladder, method="hofstee")
    assert strict.figures["pass_mark"] == 4
    assert "No mark meets" in strict.notes[0]


def test_cohen(ladder):
    figures = nd.standard(None, ladder.items, ladder, method="cohen").figures
    assert figures["pass_mark"] == pytest.approx(0.6 * 0.95 * 19)
    assert figures["corrected_for_guessing"] == pytest.approx(5 + 0.6 * (0.95 * 19 - 5))
    assert figures["observed_pass_rate"] == 9 / 20
    other = nd.standard(None, ladder.items, ladder, method="cohen", share="65%", percentile=50).figures
    assert other["pass_mark"] == pytest.approx(0.65 * 9.5)
    assert other["pass_mark_se"] == pytest.approx(0.65 * 10 / 20**0.5, rel=0.15)


@pytest.mark.parametrize(
    ("ratings", "options", "message"),
    [
        (ANGOFF.with_columns(a=60), {"method": "angoff"}, "0.5 could be a proportion or, like 60"),
        (ANGOFF.with_columns(a=6, b=7), {"method": "angoff"}, "out of 10"),
        (ANGOFF.with_columns(essay=60), {"method": "angoff"}, "not a mark from 0 to 5"),
        (ANGOFF.with_columns(essay=0.6), {"method": "angoff"}, "marks or shares"),
        (ANGOFF.with_columns(a=pl.lit("BC")), {"method": "angoff"}, "BC is not a share"),
        (ANGOFF.with_columns(a=None), {"method": "angoff"}, "nobody rated a"),
        (SORTED, {"method": "ebel"}, "needs `grid`"),
        (SORTED, {"method": "ebel", "grid": GRID[:3]}, "no row for relevance useful, difficulty Hard"),
        (LIMITS, {"method": "hofstee"}, "answer sheets"),
        (LIMITS, {"method": "cohen"}, "does not use the judges' ratings"),
        (None, {}, "needs the judges' ratings"),
    ],
)
def test_what_could_mean_two_things_is_refused(ratings, options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.standard(ratings, KEY, **options)


def test_judges_who_only_differ_in_severity_agree_by_chance_alone():
    rng = np.random.default_rng(0)
    panels = [Agreement.of(rng.normal(size=(5, 1)) + rng.normal(size=(5, 15))) for _ in range(200)]
    assert np.mean([each.p <= 0.05 for each in panels]) == pytest.approx(0.05, abs=0.035)
    assert all("no better than chance" in next(each.notes()) for each in panels if each.p > 0.05)
    agreeing = Agreement.of(rng.normal(size=300) + rng.normal(size=(5, 300)))
    assert agreeing.correlation == pytest.approx(0.5, abs=0.07)
    assert not list(agreeing.notes())


@pytest.mark.parametrize("ratings", [[[0.2, 0.5, 0.9]], [[0.2, 0.5, 0.9]] * 2, [[0.6] * 50] * 5])
def test_too_little_to_go_on_is_no_all_clear(ratings):
    assert any("tell" in note or "told" in note for note in Agreement.of(np.array(ratings)).notes())


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    rest = f"--key key.csv --responses responses.csv --out {tmp_path.as_posix()}"
    for given in ("ratings.csv", "angoff.csv --method angoff"):
        run(f"standard {given} {rest}")
        assert json.loads((tmp_path / "standard.json").read_text())["agreement_p"] < 0.01
    assert "sheets pass" in run(f"standard --method cohen {rest}").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["standard.json"]
    assert "--method" in refusal(f"standard angoff.csv {rest}")
