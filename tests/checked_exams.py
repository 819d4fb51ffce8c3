"""Simulated exams for the tests of fit, and their curves on a fine grid."""

from functools import cache

import numpy as np
from scipy import stats

import nedelsky as nd
from nedelsky.fitting.result import model_of

THETA = np.linspace(-7, 7, 281)


PRIOR = stats.norm.pdf(THETA) / stats.norm.pdf(THETA).sum()


@cache
def exam(n_persons=1500, n_items=12, model="nedelsky"):
    return nd.simulate(n_persons, n_items, seed=3, model=model)


@cache
def fitted(n_persons=1500, n_items=12, model="nedelsky"):
    return nd.fit(exam(n_persons, n_items, model).responses, model, se=False)


def edited(data, cells, **columns):
    return nd.Responses(data.items, cells.astype(np.int8), data.persons.with_columns(**columns))


def curves(fit):
    """Items by categories by `THETA`."""
    model = model_of(fit)
    return model.probabilities(model.scale * THETA)


def flagged(table, flag):
    return table.filter(flag)["item"].unique().to_list()
