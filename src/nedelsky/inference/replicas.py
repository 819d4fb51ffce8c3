"""For each real sheet, others that the same person might have handed in under the joint model."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.engine.tiles import TiledTable
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.missing.paths import Paths
from nedelsky.missing.replicas import Block, replicated


class Replicas(NamedTuple):
    """Each draw takes a person's traits from their posterior, and then a sheet from the model.

    If the model is true, the real sheet and its replica are therefore exchangeable given those traits.

    Attributes:
        traits: Draws by traits by persons, in SDs from the mean of all the groups together.
        blocks: The sheets, one administration at a time.
    """

    traits: Floats
    blocks: Iterator[Block]


def replicas(model: FittedModel, data: Responses, n_draws: int, rng: np.random.Generator) -> Replicas:
    """`model` must have a model of the blanks. Each person has their own group's prior."""
    marginal, luck = model.marginal(data), rng.random((n_draws, data.n_persons))
    table, patterns = marginal.table(model.grid), marginal.patterns(group_numbers(data, model.group_names))

    def draw(persons: slice, _: Floats, posteriors: Floats) -> Ints:
        up_to = posteriors.cumsum(1)
        return np.array([(up_to < each[persons, None] * up_to[:, -1:]).sum(1) for each in luck])

    nodes = np.hstack(list(table.posteriors(patterns, draw, jointly=True)))
    pooled = population.pooled(model.parameters, model.group_shares)
    means, sds = pooled[population.MEAN].T, np.exp(pooled[population.LOG_SD].T)
    traits = ((model.grid.nodes[: len(means)] - means) / sds)[:, nodes].swapaxes(0, 1)
    return Replicas(traits, replicated(cast(Paths, marginal.encoding), cast(TiledTable, table), nodes, rng))
