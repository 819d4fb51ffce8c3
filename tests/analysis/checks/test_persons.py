"""Person fit, against Snijders's formula and planted faults."""

import numpy as np
import pytest
from checked_exams import edited, exam, fitted
from numpy.testing import assert_allclose
from scipy.special import expit

import nedelsky as nd
from nedelsky.fitting.result import model_of, sheets_of


def test_person_fit_is_snijders_statistic():
    fit = fitted(500, 30, "2pl")
    slope, intercept = (fit.items[name].to_numpy() for name in ("slope", "intercept"))
    logit = fit.scores()["theta"].to_numpy()[:, None] * slope + intercept
    variance = expit(logit) * expit(-logit)
    weights = logit - slope * (variance * logit @ slope / (variance @ slope**2))[:, None]
    lz = ((sheets_of(fit).correct - expit(logit)) * weights).sum(1) / np.sqrt((variance * weights**2).sum(1))
    assert_allclose(nd.person_fit(fit)["lz"], lz, atol=0.03)


def test_weak_people_who_get_the_hard_items_right_are_found():
    data = exam(400, 60).responses
    is_hard = data.correct.mean(0) < np.median(data.correct.mean(0))
    cells, guesses = data.cells.copy(), np.random.default_rng(0).integers(4, size=(20, 60))
    cells[:20] = np.where(is_hard, [item.keys[0] for item in data.items], guesses)
    p = nd.person_fit(nd.fit(edited(data, cells), se=False))["p"]
    assert p[:20].median() < 0.05 < 0.4 < p[20:].median()


def test_a_saved_model_finds_an_aberrant_new_sheet(tmp_path):
    fit = fitted(500, 30, "2pl")
    fit.save(tmp_path / "model.json")
    is_hard = fit.items["p_correct"].to_numpy() < fit.items["p_correct"].median()
    odd = [
        item.keys[0] if hard else item.distractors[0]
        for item, hard in zip(model_of(fit).test, is_hard, strict=True)
    ]
    sheets = edited(sheets_of(fit).take([0, 1, 2]), np.array([sheets_of(fit).cells[0], odd, [-1] * 30]))
    saved = nd.load(tmp_path / "model.json")
    table = nd.person_fit(saved, sheets)
    assert table["aberrant"].to_list() == [False, True, None]
    assert table["lz"].to_list()[::2] == [pytest.approx(nd.person_fit(fit)["lz"][0]), None]
    with pytest.raises(nd.InputError, match="holds no answer sheets"):
        nd.check(saved)
