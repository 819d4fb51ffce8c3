"""Small fits of each model, and models whose parameters are stated."""

from functools import cache

import numpy as np
from support import mixed_exam

import nedelsky as nd
from nedelsky.fitting.result import model_of, with_internals


@cache
def fitted(model):
    return nd.fit(mixed_exam(model, 300, seed=1), model, "ignore", se=False)


def stated(model, n_items, **parameters):
    """A model of four-option items, whose key is the first, with these parameters and no sheets."""
    choices = np.random.default_rng(0).integers(4, size=(20, n_items))
    fit = nd.fit(nd.Responses.from_array(choices, [0] * n_items), model, se=False)
    given = {name: np.array(values, float) for name, values in parameters.items()}
    model_of(fit).parameters.update(given)
    return with_internals(fit, data=None)


def distractors(fit, item):
    """The reported slopes, zetas and taus of an item."""
    own = fit.options.filter(item=item, is_key=False)
    return [np.array(own.get_column(name, default=1.0)) for name in ("slope", "zeta", "tau")]
