"""Equated marks, on simulated forms that the same people sat."""

import json

import numpy as np
import polars as pl
import pytest
from commands import read_summary, refusal, run
from scipy.optimize import brentq
from scipy.special import expit

import nedelsky as nd
from nedelsky.fitting.result import standard_of

N = 3000
ANCHORS = np.linspace(-1.5, 1.5, 10)
THETA = np.random.default_rng(0).standard_normal(N)


def right(theta, difficulties):
    return 0.25 + 0.75 * expit(1.5 * (np.asarray(theta)[..., None] - difficulties))


def difficulties(harder):
    return np.r_[ANCHORS, np.linspace(-1.5, 1.0, 20) + harder]


def form(name, harder, *, omitting=0.0, n=N):
    """A sheet and its key: ten anchors, and twenty items of its own, on which the unsure may leave blanks."""
    rng, chances = np.random.default_rng(ord(name)), right(THETA[:n], difficulties(harder))
    cells = np.where(rng.random(chances.shape) < chances, "A", rng.choice(list("BCD"), chances.shape))
    cells[:, 10:][rng.random((n, 20)) < omitting * (1 - chances[:, 10:])] = ""
    names = [f"common{at}" for at in range(10)] + [f"{name}{at}" for at in range(20)]
    return pl.DataFrame(cells, names, orient="row"), pl.DataFrame({"item": names, "key": "A", "n_options": 4})


def fitted(sheet, key, anchor=None, **reading):
    return nd.fit(nd.Responses.from_frame(sheet, key, **reading), "3pl", "ignore", se=False, anchor=anchor)


def passing(fit):
    return fit.scores()["passed"].mean()


@pytest.fixture(scope="module")
def first():
    return fitted(*form("a", 0.0)).marked(pass_mark=18, grades="A=80%,B=21,F=0")


@pytest.fixture(scope="module")
def second(first):
    return fitted(*form("b", 0.8), first)


def test_the_marks_are_those_of_the_true_curves(second):
    found = nd.equate(second)
    assert found.table["boundary"].to_list() == ["pass mark", "A", "B"]
    for mark, row in zip((18, 24, 21), found.table.iter_rows(named=True), strict=True):
        theta = brentq(lambda at, mark=mark: right(at, difficulties(0.0)).sum() - mark, -4, 4)
        assert row["equated_mark"] == pytest.approx(right(theta, difficulties(0.8)).sum(), abs=0.4)
        assert 0.05 < row["equated_mark_se"] < 0.5
        assert row["whole_mark"] == np.ceil(row["equated_mark"])
        assert row["whole_share"] == (second.scores()["points"] >= row["equated_mark"]).mean()
    assert found.figures["equated_pass_mark"] == found.table["equated_mark"][0]


def test_the_same_people_pass_at_the_same_rate(first, second):
    assert passing(second.marked(pass_mark=18)) < passing(first) - 0.15
    adopted = nd.equate(second).adopted()
    assert passing(adopted) == pytest.approx(passing(first), abs=0.04)
    assert set(adopted.scores()["grade"]) == {"A", "B", "F"}


@pytest.mark.parametrize("mark", [18, 17.1, "59%"])
def test_the_same_exam_gets_the_same_decisions(first, mark):
    earlier = first.marked(pass_mark=mark)
    again = nd.equate(fitted(*form("a", 0.0), earlier)).adopted()
    assert again.scores()["passed"].equals(earlier.scores()["passed"])


def test_blanks_negative_marking_and_every_kind_of_item_count(first):
    sheet, key = form("c", 0.3, omitting=0.6)
    essay = np.random.default_rng(5).binomial(4, expit(THETA))
    sheet = sheet.with_columns(essay=essay, free=pl.lit("B"))
    status = ["counted"] * 26 + ["bonus"] * 2 + ["pretest"] * 2
    more = {"item": ["essay", "free"], "key": ["scored", "ALL"], "max_score": [4, None], "points": [8, 3]}
    key = pl.concat([key.with_columns(status=pl.Series(status)), pl.DataFrame(more)], how="diagonal")
    found = nd.equate(fitted(sheet, key, first).marked(negative_marking="1/3"))
    assert passing(found.adopted()) == pytest.approx(passing(first), abs=0.03)


def test_the_standard_reaches_a_third_year_through_saved_models(first, second, tmp_path):
    for year in (second, nd.equate(second).adopted()):
        year.save(tmp_path / "model.json")
        third = nd.equate(fitted(*form("d", 0.0, n=1500), nd.load(tmp_path / "model.json")))
        assert third.figures["equated_pass_mark"] == pytest.approx(18, abs=0.5)
        assert third.table["theta"][0] == standard_of(first)[0].theta
        assert third.table["theta_se"][0] > nd.equate(second).table["theta_se"][0]


def test_a_given_mark_wins_and_becomes_the_standard(first, second):
    found = nd.equate(second.marked(pass_mark=18))
    assert any("used as given, but is harder" in note for note in found.notes)
    assert passing(found.adopted()) == passing(second.marked(pass_mark=18))
    assert standard_of(found.adopted())[0].theta > standard_of(first)[0].theta + 0.3
    assert not nd.equate(second.marked(pass_mark=found.table["proposed_mark"][0])).notes


def test_a_mark_below_guessing_keeps_its_place(first):
    found = nd.equate(fitted(*form("b", 0.8, n=600), first.marked(pass_mark=4)))
    assert found.figures["equated_pass_mark"] == pytest.approx(4, abs=1)
    assert found.table["theta"][0] is None
    assert "below what guessing earns" in found.notes[0]


def test_booklets_of_unequal_length_get_a_percentage_and_a_mark_each(first):
    sheet, key = form("b", 0.8)
    is_odd = pl.int_range(pl.len()) % 2 == 1
    sheet = sheet.with_columns(
        *(pl.when(is_odd).then(pl.col(f"b{at}")) for at in range(6)),
        *(pl.when(~is_odd).then(pl.col(f"b{at}")) for at in range(16, 20)),
    )
    found = nd.equate(fitted(sheet, key, first, blank="not-administered"))
    assert passing(found.adopted()) == pytest.approx(passing(first), abs=0.04)
    assert any("booklets differ" in note for note in found.notes)


def test_a_model_saved_without_abilities_still_gives_its_mark(first, second, tmp_path):
    first.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"standard": []}))
    assert standard_of(nd.load(path))[0].theta == pytest.approx(standard_of(first)[0].theta, abs=0.03)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, harder in (("a", 0.0), ("b", 0.8)):
        for kind, table in zip(("sheet", "key"), form(name, harder, n=400), strict=True):
            table.write_csv(f"{kind}_{name}.csv")
    first, second = (
        f"analyze sheet_{x}.csv --key key_{x}.csv --model 2pl --no-report --out {x}" for x in "ab"
    )
    assert "--anchor" in refusal(f"{second} --pass-mark equated")
    second += " --anchor a/model.json"
    run(first)
    assert "has no pass mark" in refusal(f"{second} --pass-mark equated")
    run(f"{first} --pass-mark 60%")
    shown = " ".join(run(second).stdout.split())
    assert "Equated marks" in shown
    assert "--pass-mark equated" in shown
    assert "passed" not in pl.read_csv("b/scores.csv").columns
    run(f"{second} --pass-mark equated")
    row = pl.read_csv("b/equated_marks.csv").row(0, named=True)
    assert read_summary("b")["equated_pass_mark"] == pytest.approx(row["equated_mark"], abs=1e-3)
    assert pl.read_csv("b/scores.csv")["passed"].mean() == pytest.approx(row["proposed_share"], abs=1e-3)
