"""How uncertain the estimates are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import Blocks, positive_inverse
from nedelsky.engine.priors import Prior


class Covariance(Protocol):
    def covariance(self, index: Ints) -> Floats:
        """Among each row of `index`, which may hold one item's parameters and shared ones."""


@dataclass(frozen=True)
class Dense:
    matrix: Floats

    @classmethod
    def inverting(cls, information: Floats, free: Ints) -> Dense:
        matrix, among = np.zeros_like(information), np.ix_(free, free)
        matrix[among] = positive_inverse(information[among])
        return cls(matrix)

    def solve(self, vector: Floats) -> Floats:
        return self.matrix @ vector

    def covariance(self, index: Ints) -> Floats:
        return self.matrix[index[:, :, None], index[:, None, :]]

    def square(self, gradients: Floats) -> Floats:
        """What `sandwich` needs of some independent gradients, in a form that adds across batches."""
        return gradients.T @ gradients

    def sandwich(self, squares: Floats | float, priors: Sequence[Prior]) -> Dense:
        """The covariance of a Newton step, given its gradient's.

        The priors add their precision to that, since the truth departs from their means by their SDs.
        """
        meat = squares + assemble((prior.blocks for prior in priors), len(self.matrix))
        return Dense(self.matrix @ meat @ self.matrix)


@dataclass(frozen=True)
class Widened:
    """`base`, plus the outer product of each row of `departures`."""

    base: Covariance
    departures: Floats

    def covariance(self, index: Ints) -> Floats:
        departures = self.departures.T[index]
        return np.asarray(self.base.covariance(index) + departures @ departures.mT)


@dataclass(frozen=True)
class Transformed:
    """The covariance after some shared parameters, the `sources`, are moved to fixed values.

    Attributes:
        loadings: Parameters by sources: how far each parameter moves for a unit of the source's error.
    """

    base: Covariance
    sources: Ints
    loadings: Floats

    def covariance(self, index: Ints) -> Floats:
        identity = np.tile(np.eye(index.shape[1]), (len(index), 1, 1))
        jacobian = np.concatenate([identity, self.loadings[index]], axis=2)
        jacobian[np.isin(index, self.sources)] = 0.0
        among = self.base.covariance(np.hstack([index, np.tile(self.sources, (len(index), 1))]))
        return np.asarray(jacobian @ among @ jacobian.mT)


def assemble(terms: Iterable[Blocks], size: int) -> Floats:
    return add_blocks(terms, np.zeros((size, size)))


def add_blocks(terms: Iterable[Blocks], matrix: Floats) -> Floats:
    """Add the terms to this very matrix, which may be too large to copy lightly, and return it."""
    for index, blocks in terms:
        np.add.at(matrix, (index[:, :, None], index[:, None, :]), blocks)
    return matrix
