"""What a model gives the engine."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.grid import Grid


class Rows(Protocol):
    """Some of the table: blocks (such as items) with the same number of rows and of parameters."""

    @property
    def prob(self) -> Floats:
        """Blocks by rows by nodes. `TiledTable` says which nodes, where there are two traits."""

    def gradient(self, counts: Floats) -> Floats:
        """The derivative of `sum(counts * log(prob))`: blocks by parameters."""

    def information(self, counts: Floats) -> Floats:
        """A positive semi-definite stand-in for minus its second derivative. It affects speed only."""


class Factor(Protocol):
    """Computes `Rows` from parameters."""

    @property
    def index(self) -> Ints:
        """Blocks by parameters: positions in the parameter vector. Blocks may share some."""

    def rows(self, values: Floats, grid: Grid) -> Rows:
        """`values` has the shape of `index`."""


@dataclass(frozen=True)
class Curves:
    """`Rows` whose blocks are each a choice among categories, with their derivatives written out.

    Attributes:
        prob: Blocks by categories by nodes.
        dlog: The derivative of `log(prob)`: blocks by parameters by categories by nodes.
    """

    prob: Floats
    dlog: Floats

    def gradient(self, counts: Floats) -> Floats:
        gradient: Floats = self._flat @ counts.reshape(len(counts), -1, 1)
        return gradient[..., 0]

    def information(self, counts: Floats) -> Floats:
        return self.outer_product(self.prob * counts.sum(1, keepdims=True))

    def outer_product(self, weights: Floats) -> Floats:
        """The sum of `dlog dlog'` over categories and nodes, weighted."""
        return np.asarray(self._flat * weights.reshape(len(weights), 1, -1) @ self._flat.mT)

    @property
    def _flat(self) -> Floats:
        return self.dlog.reshape(*self.dlog.shape[:2], -1)
