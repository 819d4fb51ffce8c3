"""Small exams and independent calculations that several test files use."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

import nedelsky as nd
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.result import internals, model_of, with_internals
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers, draw_parameters, with_elements

REAL_EXAMS = [
    "sat12",
    "irtoys_unscored",
    "psych101",
    "czmatura19",
    "swesat13_quant",
    "credential_form1",
    "pisa09",
    "spm_ls",
]
# Three items of unequal worth, with a multiple mark and an absentee.
KEY = pl.DataFrame({"item": ["a", "b", "c"], "key": list("ABA"), "n_options": [4, 4, 2], "points": [1, 2, 3]})
SHEET = pl.DataFrame(
    {"id": list("wxyz"), "a": ["A", "B", "AB", None], "b": ["B", "C", "B", None], "c": ["A", "A", "B", None]}
)


def enumerate_nedelsky(theta, slope, zeta, tau):
    """Option probabilities, and each distractor's chance of elimination given the option, by brute force."""
    p = expit(slope * theta - zeta)
    prob, joint = np.zeros(len(p) + 1), np.zeros((len(p), len(p) + 1))
    for gone in map(np.array, product([0, 1], repeat=len(p))):
        weights = np.r_[1, tau * (1 - gone)]
        chance = np.prod(np.where(gone, p, expit(zeta - slope * theta))) * weights / weights.sum()
        prob += chance
        joint += np.outer(gone, chance)
    return prob, joint / prob


def mixed_exam(model, n_persons, seed, sizes=(4, 2, 5, 4, 3, 4, 5, 4), blanks=0.1, **columns):
    """Items with different numbers of options, one with two keys, and blanks at random."""
    rng = np.random.default_rng(seed)
    keys = [(0, 2), *((int(rng.integers(size)),) for size in sizes[1:])]
    items = tuple(nd.Item(f"q{i}", tuple("ABCDEFGHIJ"[:size]), keys[i]) for i, size in enumerate(sizes))
    items = tuple(with_elements(item, rng) for item in items) if model == "signal" else items
    measurement = MeasurementModel(MODELS[model], items)
    cells, _, crossed = draw_answers(
        measurement, draw_parameters(measurement, rng), rng.standard_normal(n_persons), rng
    )
    cells[rng.random(cells.shape) < blanks] = nd.Cell.OMITTED
    persons = pl.DataFrame({"id": np.arange(n_persons).astype(str), **columns})
    return nd.Responses(items, cells, persons, crossed=None if crossed is None else crossed * (cells >= 0))


def with_model(fit, **changes):
    """The same fit, with other parameters or other fields of its `FittedModel`."""
    settings = replace(internals(fit).settings, missing=changes.get("missing", fit.missing))
    return with_internals(fit, model=replace(model_of(fit), **changes), settings=settings)


def log_likelihoods(fit, categories, theta):
    """One sheet's log-likelihood at each ability on the grid's scale, ignoring blanks, without the engine."""
    total = np.zeros_like(theta)
    for family in model_of(fit).measurement.families:
        chances = family.chances(family.gather(model_of(fit).parameters), theta)
        for item, own in zip(family.items, chances, strict=True):
            if categories[item] >= 0:
                total += np.log(own[categories[item]])
    return total


def categories_of(fit, data):
    """Persons by items: the model's category, or -1 for a blank."""
    (codes, _), categories = model_of(fit).measurement.observe(data)
    return np.where(codes >= 0, categories[np.arange(data.n_items), codes.clip(0)], -1)


def central_difference(function, x, step=1e-5):
    """The derivative with respect to each element of `x`, along a new first axis."""
    return np.array(
        [(function(x + move) - function(x - move)) / (2 * step) for move in step * np.eye(len(x))]
    )


def starting(data, model, missing, n_groups=1):
    rule = RULES[missing] if isinstance(missing, str) else missing
    return MarginalModel.starting(
        MeasurementModel(MODELS[model], data.items), rule, data, data.counts(), n_groups
    )


def every_kind_of_item(n_persons):
    """A simulated sheet and its key: choices, marks, sets, and bonus, pretest and credited items."""
    rng = np.random.default_rng(12)
    theta = rng.normal(size=n_persons)

    def share():
        return 1 / (1 + np.exp(-theta - rng.logistic(size=n_persons)))

    def chosen(right, *wrong):
        answers = np.where(share() > 0.5, right, rng.choice(wrong, n_persons))
        return np.where(rng.random(n_persons) < 0.05, "", answers)

    rows = [
        *((f"q{number}", "A", None, None, None, None) for number in range(1, 5)),
        ("tick", "scored", None, None, None, None),
        ("short", "scored", 3, None, None, None),
        ("essay", "scored", 20, 5, None, None),
        ("sets", "A+C", None, None, None, None),
        ("parts", "A+C", None, 2, "no-wrong", None),
        ("bonus", "A", None, None, None, "bonus"),
        ("trial", "A", None, None, None, "pretest"),
        ("free", "ALL", None, 2, None, None),
    ]
    key = pl.DataFrame(rows, ["item", "key", "max_score", "points", "select_all", "status"], orient="row")
    sheet = {name: chosen(*"ABCD") for name in key["item"]}
    sheet |= {
        "tick": share().round(),
        "short": (share() * 6).round() / 2,
        "essay": (share() * 40).round() / 2,
    }
    sheet |= {name: chosen("CA", "A", "C", "ABC", "BD") for name in ("sets", "parts")}
    return pl.DataFrame({"id": [f"p{number}" for number in range(n_persons)], **sheet}), key
