"""The models for items with several marks, against their definitions and against mirt."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from support import central_difference

import nedelsky as nd
from nedelsky.data.levels import with_levels
from nedelsky.models import MODELS, SCORED_MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.models.pooling import pooled

THETA = np.linspace(-4, 4, 9)
LEVELS = [(0, 2), (0, 1, 2), (0, 0.5, 1, 2, 4), tuple(range(10))]
BESIDE = {"pcm": "rasch", "gpcm": "2pl", "graded": "2pl"}
MIXED = Path(__file__).parents[1] / "mirt" / "mixed"


def marked_item(levels):
    return replace(
        with_levels(nd.Item("q", (), ()), 2.0, np.zeros(0)), options=tuple(map(str, levels)), scores=levels
    )


def random_family(name, levels):
    (family,) = MeasurementModel(MODELS["2pl"], [marked_item(levels)], name).families
    width = sum(map(family.shape.width, family.model.parameters))
    return family, np.random.default_rng(len(levels)).normal(0.5, 0.6, (1, width))


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("name", SCORED_MODELS)
def test_the_reported_figures_give_the_probabilities(name, levels):
    family, x = random_family(name, levels)
    figures = family.model.describe(family.values(x))
    slope, intercepts = figures.items["slope"][0], figures.categories["intercept"][0, ::-1, None]
    if name == "graded":
        expected = -np.diff(expit(slope * THETA + intercepts), axis=0, prepend=1, append=0)
    else:
        expected = softmax(slope * np.outer(levels, THETA) + np.vstack([0, intercepts]), axis=0)
    assert_allclose(family.chances(x, THETA)[0, ::-1], expected, atol=1e-12)


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("name", SCORED_MODELS)
def test_derivatives_match_differences(name, levels):
    family, x = random_family(name, levels)
    expected = central_difference(lambda at: np.log(family.chances(at[None], THETA)[0]), x[0])
    assert_allclose(family.curves(x, THETA).dlog[0], expected, atol=1e-6)


@pytest.mark.parametrize("name", SCORED_MODELS)
def test_rescaling_keeps_the_curves(name):
    family, x = random_family(name, LEVELS[2])
    values = family.values(x)
    moved = {**values, **family.model.rescaled(values, 0.7, 1.4)}
    assert_allclose(family.model.chances(moved, THETA), family.chances(x, 0.7 + 1.4 * THETA))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([9, 9, 9, 9, 9], (0, 1, 2, 3, 4)),
        ([9, 1, 20, 0, 9], (0, 2, 2, 2, 4)),
        ([0, 0, 9, 9, 1], (2, 2, 2, 3, 3)),
        ([0, 0, 1, 0, 1], (2, 2, 2, 2, 4)),
    ],
)
def test_rare_scores_join_their_nearest_neighbour(counts, expected):
    assert pooled(marked_item(LEVELS[2]), np.array(counts)).modelled_as == expected


def as_mirt(fit):
    """Each item's estimates and errors under mirt's names."""
    found = {}
    for item in fit.items.iter_rows(named=True):
        found[item["item"], "a1"] = item.get("slope", 1.0), item.get("slope_se")
        found[item["item"], "d"] = item.get("intercept"), item.get("intercept_se")
    for option in fit.options.iter_rows(named=True):
        found[option["item"], f"d{option['option']}"] = option["intercept"], option["intercept_se"]
    return found


@pytest.mark.parametrize("name", SCORED_MODELS)
def test_a_simulated_exam_agrees_with_mirt(name):
    data = nd.read(MIXED / "responses.csv", MIXED / "key.csv")
    fit = nd.fit(data, BESIDE[name], "ignore", scored_model=name, priors=False)
    mirt = pl.read_csv(MIXED / "reference.csv").filter(model=name)
    assert fit.loglik == pytest.approx(mirt.filter(parameter="loglik")["value"].item(), abs=1e-3)
    of_items, found = mirt.drop_nulls("item"), as_mirt(fit)
    assert len(of_items) == fit.n_parameters - (name == "pcm")
    assert_allclose(
        [found[row] for row in of_items["item", "parameter"].rows()], of_items["value", "se"], atol=2e-3
    )
    assert_allclose(
        fit.scores()["theta", "theta_se"][:20], mirt.filter(parameter="eap")["value", "se"], atol=1e-3
    )


REAL = {
    "timss11_aus_twn": {"omitted": "9", "not_reached": "6"},
    "pisa15_tur": {"omitted": "99"},
    "pisa09_usa": {},
}


@pytest.mark.parametrize("name", SCORED_MODELS)
@pytest.mark.parametrize("exam", REAL)
def test_the_real_exams_agree_with_mirt(real, shared, exam, name):
    data = real(exam, blank="not-administered", **REAL[exam])
    fit = nd.fit(data, BESIDE[name], "wrong", scored_model=name, priors=False, se=False)
    mirt = pl.read_csv(shared / "data" / exam / "reference.csv").filter(model=name)
    facts = dict(mirt.filter(pl.col("item").is_null())["parameter", "value"].rows())
    loglik, tolerance = facts["loglik"], 0.005
    if (exam, name) == ("timss11_aus_twn", "pcm"):
        # With an SD of 1.75, mirt's nodes from -6 to 6 cut off the tails. This is its value on -12 to 12.
        loglik, tolerance = -10807.638, 0.02
    assert fit.loglik == pytest.approx(loglik, abs=0.003)
    assert fit.n_parameters == facts["n_parameters"]
    of_items, found = mirt.filter(pl.col("parameter").str.contains("^(a1|d|d[1-9])$")), as_mirt(fit)
    ours = [found[row][0] for row in of_items["item", "parameter"].rows()]
    assert_allclose(ours, of_items["value"], atol=tolerance, rtol=0.002)
