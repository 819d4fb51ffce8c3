"""How uncertain the estimates are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.arrow import RIDGE, Blocks
from nedelsky.engine.priors import Prior


class Covariance(Protocol):
    def covariance(self, index: Ints) -> Floats:
        """Among each row of `index`, which may hold one item's parameters and shared ones."""


@dataclass(frozen=True)
class Dense:
    matrix: Floats

    @classmethod
    def inverting(cls, information: Floats, free: Ints) -> Dense:
        """A direction without curvature gets a huge variance rather than an error."""
        inner = information[np.ix_(free, free)]
        try:
            np.linalg.cholesky(inner)
            inverse = np.linalg.inv(inner)
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(inner)
            inverse = vectors / np.maximum(np.abs(values), RIDGE) @ vectors.T
        matrix = np.zeros_like(information)
        matrix[np.ix_(free, free)] = inverse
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
    matrix = np.zeros((size, size))
    for index, blocks in terms:
        np.add.at(matrix, (index[:, :, None], index[:, None, :]), blocks)
    return matrix
