"""Simulated surveys whose populations are known."""

from dataclasses import replace

import numpy as np
import polars as pl

import nedelsky as nd
from nedelsky.data.reading.blanks import classify_blanks
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.blanks import BLANKS, Candidates
from nedelsky.simulation.draws import draw_answers

GAP = 0.4


def sheets(theta, rng, *, n_items=12, model="2pl", prone=None, covariates=None, **columns):
    """Answers to one fixed test. Those who are `prone` leave more blanks; without it, nobody leaves any."""
    exam = nd.simulate(1, n_items, seed=0, model=model)
    test = exam.responses.items
    cells, knows, _ = draw_answers(MeasurementModel(MODELS[model], test), exam.parameters, theta, rng)
    if prone is not None:
        empty = BLANKS["unsure"](Candidates(theta, prone, knows, knows), rng)
        cells[empty] = nd.Cell.OMITTED
        classify_blanks(cells, empty, test, None)
    persons = pl.DataFrame({"id": np.arange(len(theta)).astype(str), **columns})
    return nd.Responses(test, cells, persons, covariates=covariates and pl.DataFrame(covariates))


def schools(seed, n_schools=80, size=15, **options):
    """Two groups of schools, `GAP` apart. Schools differ, and the weights vary by school and by person."""
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(n_schools), size)
    second, wealth = school >= n_schools // 2, rng.standard_normal(n_schools)[school]
    between = 0.3 * wealth + 0.4 * rng.standard_normal(n_schools)[school]
    theta = GAP * second + between + np.sqrt(0.75) * rng.standard_normal(len(school))
    columns = {
        "group": np.where(second, "B", "A"),
        "cluster": school.astype(str),
        "weight": rng.lognormal(0, 0.3, n_schools)[school] * rng.lognormal(0, 0.5, len(school)),
    }
    return sheets(theta, rng, covariates={"wealth": wealth}, **columns, **options)


def replicated(data, scheme):
    """With the replicate weights that a survey would publish. Neighbouring schools are paired."""
    school, weight = data.persons["cluster"].cast(int).to_numpy(), data.persons["weight"].to_numpy()
    n_pairs, side = school.max() // 2 + 1, 1 - 2 * (school % 2)
    own = np.eye(n_pairs)[school // 2] * side[:, None]
    hadamard = np.ones((1, 1))
    while len(hadamard) <= n_pairs:
        hadamard = np.kron([[1, 1], [1, -1]], hadamard)
    halves = own @ hadamard[1 : n_pairs + 1]
    changes = {
        "jk1": -np.eye(2 * n_pairs)[school],
        "jk2": own,
        "jkn": np.hstack([own, -own]),
        "brr": halves,
        "fay": 0.5 * halves,
        "fay:0.3": 0.7 * halves,
    }
    return replace(data, replicates=weight[:, None] * (1 + changes[scheme]))


def with_persons(data, *dropped, **columns):
    return replace(data, persons=data.persons.drop(dropped).with_columns(**columns))


def rows(regression, column="estimate", trait="ability"):
    return dict(regression.table.filter(trait=trait).select("term", column).rows())


def explained(seed, n_persons, *, blanks=False, **options):
    """Ability has SD 1: 0.05 a year of age, 0.6 for boys, and a residual. Boys leave more blanks."""
    rng = np.random.default_rng(seed)
    age, boy = rng.normal(40, 10, n_persons), rng.random(n_persons) < 0.5
    theta = 0.05 * (age - 40) + 0.6 * (boy - 0.5) + np.sqrt(0.66) * rng.standard_normal(n_persons)
    covariates = {"age": age, "sex": np.where(boy, "m", "f")}
    return sheets(theta, rng, covariates=covariates, prone=boy if blanks else None, **options), theta


def column(regression, name="estimate_se"):
    return regression.table[name].to_numpy()
