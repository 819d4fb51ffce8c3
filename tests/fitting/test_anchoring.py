"""Next year's exam on this year's scale."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.fitting.result import internals, model_of
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers, draw_parameters

ITEMS = tuple(nd.Item(f"q{number}", tuple("ABCD"), (number % 4,)) for number in range(45))
THIS_YEAR, NEXT_YEAR = slice(0, 30), slice(15, 45)


def sitting(model, items, mean=0.0, sd=1.0, seed=0, n_persons=3000, leaked=()):
    """The same bank every year. Half the people have seen the `leaked` items."""
    measurement, rng = MeasurementModel(MODELS[model], ITEMS), np.random.default_rng(seed + 100)
    parameters, theta = (
        draw_parameters(measurement, np.random.default_rng(7)),
        rng.normal(mean, sd, n_persons),
    )
    cells = draw_answers(measurement, parameters, theta, rng)[0]
    for item in leaked:
        cells[: n_persons // 2, item] = ITEMS[item].keys[0]
    return nd.Responses(
        ITEMS[items], cells[:, items].copy(), pl.DataFrame({"id": np.arange(n_persons).astype(str)})
    )


@pytest.mark.parametrize("model", ["nedelsky-full", "nedelsky", "rasch", "3pl", "nominal"])
def test_an_abler_cohort_is_found_to_be_abler(model, tmp_path):
    nd.fit(sitting(model, THIS_YEAR), model, se=False).save(tmp_path / "model.json")
    earlier = nd.load(tmp_path / "model.json")
    fit = nd.fit(sitting(model, NEXT_YEAR, 0.5, 1.2, seed=1), model, anchor=earlier)
    assert fit.converged
    assert fit.anchors["status"].to_list() == ["anchor"] * 15
    assert fit.summary["mean"] / model_of(earlier).scale == pytest.approx(0.5, abs=0.08)
    assert fit.summary["sd"] / model_of(earlier).scale == pytest.approx(1.2, abs=0.1)
    assert fit.scores()["theta"].mean() == pytest.approx(fit.summary["mean"], abs=0.02)
    for name in model_of(fit).measurement.owned:
        assert (model_of(fit).parameters[name][:15] == model_of(earlier).parameters[name][15:]).all()


def test_leaked_and_rekeyed_anchors_are_dropped():
    earlier = nd.fit(sitting("nedelsky-full", THIS_YEAR), se=False)
    hardest = 15 + np.argsort(earlier.items["p_correct"][15:29].to_numpy())[:3]
    data = sitting("nedelsky-full", NEXT_YEAR, seed=2, leaked=hardest)
    data = replace(data, items=tuple(replace(i, keys=(0, 1)) if i.name == "q29" else i for i in data.items))
    fit = nd.fit(data, anchor=earlier)
    assert set(fit.anchors.filter(status="drifted")["item"]) == {f"q{number}" for number in hardest}
    assert fit.anchors.filter(status="changed")["item"].to_list() == ["q29"]
    assert fit.summary["mean"] == pytest.approx(0, abs=0.08)


def test_groups_and_blanks_keep_the_scale():
    exam = nd.simulate(3000, 15, seed=1, gap=0.4, blanks="anyone").responses
    earlier = nd.fit(exam, "2pl", se=False)
    fit = nd.fit(exam.take(exam.persons["group"] == "B"), "2pl", anchor=earlier)
    assert fit.groups["mean"][0] == pytest.approx(earlier.groups["mean"][1], abs=0.03)
    assert fit.groups["mean_se"][0] > 0
    assert nd.groups_by_rule(fit, se=False)["mean"].n_unique() == 7


def test_names_that_agree_by_coincidence_are_refused():
    earlier = nd.fit(nd.simulate(1000, 20, seed=1).responses, "2pl", se=False)
    other = nd.simulate(1000, 20, seed=2).responses
    with pytest.raises(nd.InputError, match="have the same options and key"):
        nd.fit(other, "2pl", anchor=earlier)
    right = np.array([item.keys[0] for item in model_of(earlier).test], np.int8)
    with pytest.raises(nd.InputError, match="behave as they did"):
        nd.fit(
            replace(internals(earlier).data, answers=np.where(other.correct, right, (right + 1) % 4)),
            "2pl",
            anchor=earlier,
        )
    with pytest.raises(nd.InputError, match='model="2pl"'):
        nd.fit(other, anchor=earlier)


@pytest.mark.slow
def test_the_error_of_an_anchored_mean_covers():
    errors = []
    for seed in range(30):
        exam = nd.simulate(1300, 15, seed=seed, model="2pl").responses
        figures = nd.fit(
            exam.take(range(300, 1300)), "2pl", anchor=nd.fit(exam.take(range(300)), "2pl")
        ).summary
        theta = nd.simulate(1300, 15, seed=seed, model="2pl").persons["theta"].to_numpy()
        # The error is that of the population's mean, which is 0, on the first class's scale.
        truth = -theta[:300].mean() / theta[:300].std()
        errors.append((figures["mean"] - truth) / figures["mean_se"])
    assert 0.6 < np.std(errors) < 1.25
