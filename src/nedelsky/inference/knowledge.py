"""The posterior probabilities that a person knew, and reached, each item, under a joint blank rule."""

from collections.abc import Callable, Iterator

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.hidden import posterior_means
from nedelsky.missing.base import Indicators


def knew_and_reached[Result](
    model: FittedModel, data: Responses, penalty: float, use: Callable[[slice, Floats, Floats], Result]
) -> Iterator[Result]:
    """Yield `use(persons, knew, reached)` for a few people at a time. Each has their own group's prior.

    `knew` and `reached` have a value for each of those people's cells in `data.matrix`. `penalty` is the
    number of SDs of ability to subtract on abandoned items.
    """
    marginal = model.marginal(data)
    patterns = marginal.patterns(group_numbers(data, model.group_names))

    def split(persons: slice, means: Floats) -> Result:
        return use(persons, means[..., 0], means[..., 1])

    return posterior_means(marginal, patterns, model.grid, list(_indicators(model, penalty)), split)


def _indicators(model: FittedModel, penalty: float) -> Iterator[Indicators]:
    """Those of knowing and of reaching. A cell that is not in the likelihood was never reached."""
    theta = model.grid.theta.nodes
    would_know = model.knowing(theta - penalty)
    for family in model.measurement.families:
        given = np.ones((len(family.items), 2, family.n_categories + 1, len(theta)))
        given[:, 0, 1:] = 0.0
        unseen = np.stack([would_know[family.items], np.zeros_like(given[:, 0, 0])], axis=1)
        yield Indicators(np.stack([family.items, family.items + len(model.test)], axis=1), given, unseen)
