"""The highest point of each person's curve: the MAP, ML and WLE scores.

These curves can have several modes, so a search from one start is not safe. Each is evaluated over the whole
range of ability, and its best mode is refined on the polynomial through the nearest nodes. A curve is as
smooth as a single item's whatever the test's length, so one set of nodes serves all tests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import polynomial

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.grid import Axis

NEIGHBOURS = np.arange(-3, 4)
TO_POLYNOMIAL = np.linalg.inv(np.vander(NEIGHBOURS, increasing=True))
# A second mode matters if its log height is within this of the first.
RIVAL = 2.0
FLAT = 1e-9


class Stretched(Axis):
    """Nodes that are close where people are, and reach far enough out to stand for infinity."""

    @cached_property
    def nodes(self) -> Floats:
        return self.at(np.arange(self.size))

    def at(self, place: Floats | Ints) -> Floats:
        return np.asarray(3 * np.sinh(self.low + place * self.step))


LINE = Stretched(-3.2, 3.2, 128)


@dataclass(frozen=True)
class Peaks:
    """Where each curve is highest.

    Attributes:
        node, offset: The nearest node, and the distance from it in nodes.
        infinite: -1 or 1 if the curve is highest at that end, and otherwise 0.
        rivalled: Whether another mode is nearly as high.
    """

    node: Ints
    offset: Floats
    infinite: Ints
    rivalled: Bools

    @classmethod
    def of(cls, curves: Floats) -> Peaks:
        """`curves` is persons by the nodes of `LINE`, in logs."""
        rise = np.diff(curves)
        person, node = np.nonzero((rise[:, :-1] > FLAT) & (rise[:, 1:] <= FLAT))
        before, after = rise[person, node], np.minimum(rise[person, node + 1], 0.0)
        # Sharp modes fall between nodes, so they are compared at the top of a parabola.
        heights = np.full_like(curves, -np.inf)
        heights[person, node + 1] = curves[person, node + 1] + (before + after) ** 2 / (8 * (before - after))
        heights[:, 0] = np.where(rise[:, 0] <= FLAT, curves[:, 0], -np.inf)
        heights[:, -1] = np.where(rise[:, -1] > FLAT, curves[:, -1], -np.inf)

        best = heights.argmax(1)
        top = curves.max(1) - 10 * FLAT
        infinite = np.where(curves[:, -1] >= top, 1, np.where(curves[:, 0] >= top, -1, 0))
        rivalled = (heights > heights.max(1, keepdims=True) - RIVAL).sum(1) > 1
        best = best.clip(NEIGHBOURS[-1], LINE.size - 1 - NEIGHBOURS[-1])

        slope = polynomial.polyder(_polynomials(curves, best))
        curvature, offset = polynomial.polyder(slope), np.zeros(len(curves))
        for _ in range(6):
            fall = np.maximum(-polynomial.polyval(offset, curvature, tensor=False), FLAT)
            offset = (offset + polynomial.polyval(offset, slope, tensor=False) / fall).clip(-1, 1)
        return cls(best, offset, infinite, rivalled)

    @property
    def theta(self) -> Floats:
        return np.where(self.infinite, np.copysign(np.inf, self.infinite), LINE.at(self.node + self.offset))

    def read(self, curves: Floats) -> Floats:
        """Other curves' values at these peaks."""
        return np.asarray(polynomial.polyval(self.offset, _polynomials(curves, self.node), tensor=False))


def _polynomials(curves: Floats, node: Ints) -> Floats:
    # Unlike a matrix product, this rounds equal rows alike, so equal sheets get exactly equal scores.
    near = np.take_along_axis(curves, node[:, None] + NEIGHBOURS, axis=1)
    return np.asarray(np.einsum("ck,nk->cn", TO_POLYNOMIAL, near))


def integral(rates: Floats) -> Floats:
    """The integral over ability from the first node of `LINE` to each, to fourth order."""
    rates = rates * 3 * LINE.step * np.cosh(LINE.low + np.arange(LINE.size) * LINE.step)
    return np.asarray(rates.cumsum(1) - (rates + rates[:, :1]) / 2 - np.gradient(rates, axis=1) / 12)
