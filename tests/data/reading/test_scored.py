"""A scored item that was multiple-choice keeps its chance of a blind guess."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.fitting.result import model_of

NAMES = [f"q{n}" for n in range(6)]
SIZES = [4, 4, 5, 2, None, None]
CHANCES = [1 / 4, 1 / 4, 1 / 5, 1 / 2, 0, 0]
KEY = pl.DataFrame({"item": NAMES, "key": "scored", "n_options": SIZES})


@pytest.fixture(scope="module")
def marks():
    """0, 1, or 9 for an omit."""
    rng = np.random.default_rng(1)
    right = rng.logistic(size=(400, 6)) < rng.normal(size=(400, 1)) + 0.5
    return np.where(rng.random((400, 6)) < [0.2] * 5 + [0], 9, right)


@pytest.fixture(scope="module")
def data(marks):
    return nd.Responses.from_frame(pl.DataFrame(marks, NAMES), KEY, omitted=9)


def chances(data):
    return [item.blind_chance for item in data.items]


def test_naep_scores_an_omit_at_that_chance(marks, data):
    fit = nd.fit(data, "2pl", "naep", priors=False, se=False)
    theta, weights = np.polynomial.hermite_e.hermegauss(61)
    logits = np.outer(fit.items["slope"], theta) + fit.items["intercept"].to_numpy()[:, None]
    scores = np.where(marks == 9, CHANCES, marks)
    each = np.exp(scores @ logits - np.logaddexp(0, logits).sum(0)) @ weights / weights.sum()
    assert fit.loglik == pytest.approx(np.log(each).sum(), abs=0.01)


def test_impute_uses_it_under_a_model_without_guessing(data):
    fit = nd.fit(data, "2pl", "impute", se=False)
    assert model_of(fit).parameters["imputed_score"].tolist() == CHANCES


def test_bounds_and_negative_marking_use_it(marks, data):
    right, wrong, odds = marks == 1, marks == 0, np.array([1 / 3, 1 / 3, 1 / 4, 1, 0, 0])
    points = nd.MarkScheme("guessing").apply(data)["points"]
    assert points.to_numpy() == pytest.approx(right.sum(1) - wrong @ odds)
    knows = nd.knowledge_bounds(data).items["knows"]
    assert knows.to_numpy() == pytest.approx(right.mean(0) - wrong.mean(0) * odds)


def test_a_saved_model_keeps_it_and_an_earlier_one_opens(marks, data, tmp_path):
    fit = nd.fit(data, "2pl", "naep", se=False)
    fit.save(path := tmp_path / "model.json")
    again = nd.Responses.from_frame(pl.DataFrame(marks, NAMES), loaded := nd.load(path))
    assert chances(again) == CHANCES
    assert loaded.scores(again).equals(fit.scores())
    earlier = model_of(nd.load(Path(__file__).parents[2] / "saved" / "model_1_scored.json"))
    assert {item.blind_chance for item in earlier.test if item.scored} == {0}


def test_every_form_of_key_gives_it(marks, tmp_path):
    choices, frame = np.where(marks == 9, -1, marks), pl.DataFrame(marks, NAMES)
    assert chances(nd.Responses.from_array(choices, n_options=SIZES)) == CHANCES
    assert chances(nd.Responses.from_array(choices, n_options=4)) == [1 / 4] * 6
    from_r = KEY.with_columns(pl.col("n_options").cast(pl.String).fill_null("NA"))
    assert chances(nd.Responses.from_frame(frame, from_r, omitted=9)) == CHANCES
    listed = pl.DataFrame({"item": NAMES[:2], "key": "scored", "options": ["A/B/C", "0/1"]})
    assert chances(nd.Responses.from_frame(frame, listed, omitted=9)) == [1 / 3, 0]
    # The one-digit codes hold for a scored item, however many options its question had.
    many = KEY.with_columns(n_options=8)
    assert chances(nd.Responses.from_frame(frame, many, codes="timss")) == [1 / 8] * 6


def test_a_number_that_describes_something_else_gives_none(marks, tmp_path):
    choices = np.where(marks == 9, -1, marks)
    assert chances(nd.Responses.from_array(choices)) == [0] * 6
    assert chances(nd.Responses.from_array(choices, [1] * 6, 2)) == [0] * 6
    assert chances(nd.Responses.from_array(choices[:, :2], [0, "scored"], 5)) == [1 / 5, 0]
    (control := tmp_path / "control.csv").write_text("".join(f"{name},+,2,1,Y,P\n" for name in NAMES))
    assert chances(nd.Responses.from_frame(pl.DataFrame(marks, NAMES), control, omitted=9)) == [0] * 6
