"""Exams that mix choices with items that a marker scores."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import nedelsky as nd
from nedelsky.missing import RULES
from nedelsky.models import SCORED_MODELS


def essays(n_persons, seed, n_essays=4, n_choices=12, most=20):
    """Simulated choices beside essays whose marks, in halves, are a noisy impression of ability."""
    exam, rng = nd.simulate(n_persons, n_choices, seed=seed), np.random.default_rng(seed)
    theta = exam.persons["theta"].to_numpy()
    marks = (2 * (0.6 * most + 0.15 * most * rng.normal(theta, 0.8, (n_essays, n_persons)))).round().clip(
        0, 2 * most
    ) / 2
    columns = {f"essay{number}": row for number, row in enumerate(marks)}
    written = pl.DataFrame({"item": list(columns), "key": "scored", "max_score": most})
    key = pl.concat([exam.key, written], how="diagonal")
    return exam.sheet.with_columns(**columns), key, theta


@pytest.mark.parametrize("name", SCORED_MODELS)
@pytest.mark.parametrize("model", ["nedelsky-slope", "rasch"])
def test_recovers_simulated_parameters(model, name):
    exam = nd.simulate(10_000, 16, seed=1, model=model, scored=8, max_score=4, scored_model=name)
    found = nd.fit(exam.responses, model, scored_model=name).options
    errors = ((found["intercept"] - exam.options["intercept"]) / found["intercept_se"]).drop_nulls()
    assert len(errors) == 32
    assert 0.5 < np.sqrt((errors**2).mean()) < 1.5


@pytest.mark.parametrize("name", SCORED_MODELS)
def test_under_wrong_a_blank_is_no_marks(name):
    data = nd.simulate(500, 10, seed=2, scored=10, scored_model=name, blanks="random").responses
    zeros = data.with_answers(data.cells.clip(0))
    blank, zero = (nd.fit(each, missing="wrong", scored_model=name, priors=False) for each in (data, zeros))
    assert blank.loglik == pytest.approx(zero.loglik, abs=1e-4)
    assert_allclose(blank.options["intercept"], zero.options["intercept"], atol=1e-3)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", SCORED_MODELS)
def test_every_rule_and_method_finds_the_abilities(name, rule, tmp_path):
    exam = nd.simulate(400, 14, seed=3, scored=6, scored_model=name, blanks="unsure")
    fit = nd.fit(exam.responses, missing=rule, scored_model=name)
    assert fit.converged
    is_joint, zeros = (
        RULES[rule].is_joint,
        np.where(np.arange(14) < 8, exam.responses.cells, exam.responses.cells.clip(0)),
    )
    for method in ("eap", "map", "wle"):
        scores = fit.scores(method=method).with_columns(truth=exam.persons["theta"]).drop_nulls("theta")
        ability = "theta_inferred" if is_joint else "theta"
        of_theta, of_points = scores.select(pl.corr(each, "truth") for each in (ability, "points")).row(0)
        assert of_theta > of_points - 0.03 > 0.5
        if is_joint:  # Leaving an essay blank never beats getting no marks for it.
            with_zeros = fit.scores(exam.responses.with_answers(zeros), method).filter(exam.responses.present)
            assert_allclose(with_zeros["theta"], scores["theta"], atol=1e-6)
    fit.save(tmp_path / "model.json")
    assert_frame_equal(nd.load(tmp_path / "model.json").scores(exam.responses), fit.scores())


@pytest.mark.parametrize("name", SCORED_MODELS)
@pytest.mark.parametrize("n_persons", [25, 600])
def test_fine_marks_give_exact_points_and_sound_abilities(name, n_persons):
    covered, leads = [], []
    for seed in range(max(1, 150 // n_persons)):
        sheet, key, theta = essays(n_persons, seed)
        fit = nd.fit(nd.Responses.from_frame(sheet, key), scored_model=name)
        scores, marks = fit.scores(), sheet.select("^essay.*$")
        right = sum(
            (sheet[item] == answer).cast(int)
            for item, answer in key.filter(pl.col("key") != "scored")[:, :2].rows()
        )
        assert_allclose(scores["points"], marks.sum_horizontal() + right)
        assert_allclose(fit.items["p_correct"][-4:], marks.mean().row(0) / np.float64(20))
        covered.append(
            (
                (scores["theta"] - (theta - theta.mean()) / theta.std()).abs() < 1.96 * scores["theta_se"]
            ).mean()
        )
        leads.append(np.subtract(*np.corrcoef([theta, scores["theta"], scores["points"]])[0, 1:]))
    assert 0.88 < np.mean(covered) < 0.995
    assert np.mean(leads) > -0.02


def test_a_saved_model_marks_scores_that_it_never_saw():
    sheet, key, _ = essays(200, 5)
    fit = nd.fit(nd.Responses.from_frame(sheet, key))
    resit = sheet[:3].with_columns(essay0=pl.Series([0.25, 19.75, 20.0]))
    before, after = fit.scores()[:3], fit.scores(nd.Responses.from_frame(resit, key))
    assert_allclose(after["points"] - before["points"], resit["essay0"] - sheet[:3]["essay0"])
    assert ((after["theta"] - before["theta"]).sign() == pl.Series([-1.0, 1.0, 1.0])).all()


@pytest.mark.parametrize("name", SCORED_MODELS)
def test_essays_can_anchor(name):
    sheet, key, theta = essays(3000, 6, n_essays=8, n_choices=2)
    is_later = theta + np.random.default_rng(0).normal(0, 2, len(theta)) > 0
    earlier = nd.fit(nd.Responses.from_frame(sheet.filter(~is_later), key), scored_model=name)
    later = nd.fit(nd.Responses.from_frame(sheet.filter(is_later), key), scored_model=name, anchor=earlier)
    assert (later.anchors["status"] == "anchor").all()
    gap = (theta[is_later].mean() - theta[~is_later].mean()) / theta[~is_later].std()
    assert later.summary["mean"] == pytest.approx(gap, abs=0.07)


def test_a_pretest_item_has_estimates_and_moves_nobody():
    data = nd.simulate(300, 10, seed=7, scored=2).responses
    data = replace(data, items=(replace(data.items[0], status="pretest"), *data.items[1:]))
    fit, cells = nd.fit(data), data.cells.copy()
    cells[:, 0] = data.items[0].keys[0]
    assert fit.items["slope"][0] > 0
    assert_frame_equal(
        *(each["theta", "n_correct"] for each in (fit.scores(data.with_answers(cells)), fit.scores()))
    )


@pytest.mark.parametrize(("position", "model"), [(0, "graded"), (0, "subset"), (5, "nominal"), (5, "2pl")])
def test_a_model_that_cannot_describe_its_item_is_refused(position, model):
    data = nd.simulate(50, 6, seed=8, scored=1).responses
    items = tuple(
        replace(item, model=model if at == position else None) for at, item in enumerate(data.items)
    )
    with pytest.raises(nd.InputError, match=f"its model cannot be {model}"):
        nd.fit(replace(data, items=items))


def test_eliminations_pass_over_an_item_with_several_marks_under_the_joint_rule():
    data = nd.simulate(400, 12, seed=2, blanks="unsure", scored=1).responses
    table = nd.fit(data, "nedelsky", se=False).eliminations()
    assert table["item"].n_unique() == 11
    assert table["eliminated"].is_between(0, 1).all()
