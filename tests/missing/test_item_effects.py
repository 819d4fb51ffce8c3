"""Omitting that differs between items: parts of a question, written answers, and the end of a timed test."""

from dataclasses import replace

import numpy as np
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

import nedelsky as nd
from nedelsky import Cell
from nedelsky.data.items import Section
from nedelsky.fitting.result import model_of
from nedelsky.missing import RULES, parts

LATER_PARTS = [4, 5, 6, 11, 12]


def gap_error(truth, fit):
    first, second = truth.persons.group_by("group").agg("theta").sort("group")["theta"]
    return fit.groups["mean"][1] - (second.mean() - first.mean()) / first.std()


def with_omits(truth, omitted):
    """The last item is always answered, so that no omit is a trailing blank."""
    omitted[:, -1] = False
    truth.responses.cells[omitted] = Cell.OMITTED
    return truth.responses


def omits_by_propensity(truth, level, delta):
    rng, is_second = np.random.default_rng(0), (truth.persons["group"] == "B").to_numpy()
    propensity = rng.normal(0.8 * is_second, 1.0)[:, None]
    return rng.random(truth.knows.shape) < expit(level + propensity + delta * truth.knows)


def exam_with_parts(n_persons=6000):
    """Whoever omits the first part of a question omits it all, whatever they know of the rest."""
    truth = nd.simulate(n_persons, 16, seed=1, gap=0.3)
    omitted = omits_by_propensity(truth, -1.0, -2.0)
    for item in LATER_PARTS:
        omitted[:, item] = omitted[:, item - 1]
    return truth, with_omits(truth, omitted)


def found_parts(fit):
    return np.flatnonzero(~np.isnan(model_of(fit).parameters.get("part_after", np.nan))).tolist()


@pytest.mark.parametrize("after_omit", [True, False])
def test_a_question_that_is_left_counts_as_one_omit(after_omit):
    truth, data = exam_with_parts()
    fit = nd.fit(data, after_omit=after_omit)
    assert found_parts(fit) == LATER_PARTS
    assert any(all(data.items[item].name in note for item in LATER_PARTS) for note in fit.notes)
    assert abs(gap_error(truth, fit)) < 0.04
    assert fit.summary["omit_propensity"] == pytest.approx(1.0, abs=0.2)
    assert abs(fit.summary.get("omit_after_omit", 0.0)) < 0.2


def test_parts_are_found_in_the_order_met():
    _, data = exam_with_parts(1000)
    backwards = replace(data, design=(Section("", "", (*range(14, -1, -1), 15)),))
    assert found_parts(nd.fit(backwards, "2pl", se=False)) == [item - 1 for item in LATER_PARTS]


@pytest.mark.parametrize("rate", [0.0, 0.3, 0.95, 1.0])
def test_items_omitted_independently_are_no_parts_however_often(rate):
    omitted = np.random.default_rng(0).random((2000, 8)) < rate
    assert not parts.continuing(parts.neighbour_counts(omitted, np.ones_like(omitted))).any()


def test_a_few_people_who_skip_a_page_make_no_parts():
    omitted = np.zeros((100, 8), bool)
    omitted[:3, 2:6] = True
    assert not parts.continuing(parts.neighbour_counts(omitted, np.ones_like(omitted))).any()


def test_written_items_have_their_own_reason_to_be_omitted(tmp_path):
    truth = nd.simulate(8000, 20, seed=2, gap=0.3, scored=8, max_score=1)
    data = with_omits(truth, omits_by_propensity(truth, -1.5, np.where(np.arange(20) < 12, -0.5, -3.0)))
    fit = nd.fit(data)
    assert fit.summary["delta"] == pytest.approx(-0.5, abs=0.4)
    assert fit.summary["delta_written_shift"] == pytest.approx(-2.5, abs=1.0)
    assert abs(gap_error(truth, fit)) < 0.04
    fit.save(tmp_path / "model.json")
    assert_frame_equal(nd.load(tmp_path / "model.json").scores(data), fit.scores(), rel_tol=1e-10)


@pytest.mark.slow
def test_the_gap_holds_when_people_run_out_of_time():
    errors = []
    for seed in (1, 2, 3):
        truth = nd.simulate(20_000, 20, seed=seed, model="nominal", gap=0.3, blanks="time")
        fit = nd.fit(truth.responses, se=False)
        errors.append(gap_error(truth, fit))
    assert abs(np.mean(errors)) < 0.02
    # Nobody is behind the clock at the start, and in this exam nobody skips an answer that would be right.
    loadings = np.exp(model_of(fit).parameters["item_log_slope"])
    assert loadings[-6:].mean() > 3 * loadings[:3].mean()
    assert fit.summary["omit_hunch"] > 0.6


@pytest.mark.parametrize(("delta", "hunch"), [(-1.0, 0.0), (-np.inf, 0.3), (-2.0, 1.0)])
def test_a_given_delta_and_hunch_hold_for_every_item(delta, hunch, monkeypatch):
    monkeypatch.setitem(RULES, "model", replace(RULES["model"], delta=delta, hunch=hunch))
    fit = nd.fit(nd.simulate(1000, 10, seed=1, blanks="unsure").responses)
    parameters = model_of(fit).parameters
    assert fit.converged
    assert "item_shift" not in parameters
    assert expit(parameters["omit_logit_kept"]) == pytest.approx(np.exp(delta))
    assert expit(parameters.get("omit_logit_hunch", -np.inf)) == pytest.approx(hunch)


def test_pirls_means_hardly_depend_on_the_after_omit_effects(real):
    data = real("pirls11", omitted=9, group="country", weight="studwgt")
    fits = [nd.fit(data, se=False, after_omit=after_omit) for after_omit in (True, False)]
    names = [data.items[item].name.removeprefix("R31G") for item in found_parts(fits[0])]
    assert names == ["08CA", "08CB", "13CA", "13CB", "13CC"]
    assert (fits[0].groups["mean"] - fits[1].groups["mean"]).abs().max() < 0.03
