"""Normal traits in each group. A group's weights over the nodes are one more row of the table.

The first trait is ability. A second, the propensity to leave items blank, may be correlated with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.circuit import SMALLEST
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior

# Each is groups by traits, except that the correlation (as Fisher's z) has one column or none.
NAMES = MEAN, LOG_SD, FISHER_Z = "group_mean", "group_log_sd", "group_fisher_z"
# The grid reaches this many SDs beyond every group's mean. No one's propensity is reported, so it needs less.
REACH = np.array([6.0, 4.5])
# With more groups than this, each is a block of the information as an item is, and not part of its border.
MANY_GROUPS = 20


@dataclass(frozen=True)
class Weights:
    """`Rows` whose logarithms and their derivatives are quadratics, each known by its values at a few points.

    Attributes:
        prob: Groups by 1 by nodes.
        dlog: Groups by parameters by those points, before `prob` is made to add up to 1.
        basis: Those points by nodes: the quadratics that are 1 at one point and 0 at the others.
    """

    prob: Floats
    dlog: Floats
    basis: Floats

    def gradient(self, counts: Floats) -> Floats:
        observed, expected = (each[:, 0] @ self.basis.T for each in (counts, self.prob))
        # The basis adds up to 1, so a row of `observed` adds up to the group's size.
        surplus = observed - observed.sum(1, keepdims=True) * expected
        return np.asarray(np.einsum("gpk,gk->gp", self.dlog, surplus))

    def information(self, counts: Floats) -> Floats:
        products = (self.basis[:, None] * self.basis).reshape(-1, self.basis.shape[1])
        second = (self.prob[:, 0] @ products.T).reshape(len(counts), len(self.basis), -1)
        centred = self.dlog - self.dlog @ second.sum(2, keepdims=True)
        return np.asarray(counts.sum(2, keepdims=True) * (centred @ second @ centred.mT))


@dataclass(frozen=True)
class Normal:
    """The factor."""

    index: Ints

    @classmethod
    def of(cls, layout: Layout) -> Normal:
        return cls(np.hstack([layout.positions[name] for name in NAMES]))

    def rows(self, values: Floats, grid: Grid) -> Weights:
        n_traits, (points, basis) = len(grid.axes), _quadratics(grid)
        mean, log_sd, fisher_z = np.split(values[..., None], [n_traits, 2 * n_traits], axis=1)
        z = (points - mean) / np.exp(log_sd)
        # The inverse of the correlation matrix, times z.
        pull = (
            np.cosh(fisher_z) * (np.cosh(fisher_z) * z - np.sinh(fisher_z) * z[:, ::-1])
            if n_traits > 1
            else z
        )
        weights = -0.5 * (z * pull).sum(1) @ basis
        weights -= weights.max(1, keepdims=True)
        np.exp(np.maximum(weights, np.log(SMALLEST), out=weights), out=weights)
        weights /= weights.sum(1, keepdims=True)
        by_fisher_z = pull[:, :1] * pull[:, 1:] / np.cosh(fisher_z) ** 2
        return Weights(weights[:, None], np.hstack([pull / np.exp(log_sd), pull * z, by_fisher_z]), basis)


@lru_cache(maxsize=4)
def _quadratics(grid: Grid) -> tuple[Floats, Floats]:
    """Traits by enough points to fix a quadratic, and `Weights.basis`."""
    n_traits = len(grid.axes)
    size = 3 * n_traits
    points = 3.0 * np.array([[0, 1, -1, 0, 0, 1], [0, 0, 0, 1, -1, 1]])[:, :size]
    at_points, at_nodes = (
        np.stack([theta**0, theta, theta**2, xi, xi**2, theta * xi][:size])
        for theta, xi in (points, grid.nodes)
    )
    return points[:n_traits], np.asarray(np.linalg.solve(at_points, at_nodes), float)


def start(n_groups: int, n_traits: int) -> Parameters:
    return {name: np.zeros((n_groups, n_traits - (name == FISHER_Z))) for name in NAMES}


def fixed(parameters: Parameters, references: Sequence[int], *, set_by_items: bool) -> dict[str, Bools]:
    """The reference groups set the scales: their means and SDs stay fixed.

    With `set_by_items`, the first one's ability is estimated, because the items fix its scale.
    """
    fixed = np.zeros(parameters[MEAN].shape, bool)
    fixed[list(references)] = True
    fixed[references[0], 0] = not set_by_items
    return dict.fromkeys((MEAN, LOG_SD), fixed)


def owners(n_groups: int, references: Sequence[int], first: int) -> dict[str, Ints]:
    """Each group's block, numbered from `first`. A reference group stays shared, since it sets the scale."""
    blocks = first + np.arange(n_groups)
    blocks[list(references)] = -1
    return dict.fromkeys(NAMES, blocks) if n_groups > MANY_GROUPS else {}


def priors(layout: Layout) -> Iterator[Prior]:
    """Wide enough to matter only for a handful of people, whose SD would otherwise go to 0."""
    for name, sd in zip(NAMES, (3.0, 0.5, 0.7), strict=True):
        if (positions := layout.positions[name][layout.free[layout.positions[name]]]).size:
            yield Prior.independent(positions, 0.0, sd)


def bounds(parameters: Parameters, share: float = 1.0) -> Floats:
    """For each trait, the lowest and highest value that the grid must hold, at this share of its reach."""
    mean = parameters[MEAN]
    reach = share * REACH[: mean.shape[1]] * np.exp(parameters[LOG_SD])
    return np.stack([(mean - reach).min(0), (mean + reach).max(0)], axis=1)


def rescaled(parameters: Parameters, shift: float, stretch: float) -> Parameters:
    """The same groups, on a scale of ability whose 0 and unit are `shift` and `stretch` on this one."""
    mean, log_sd = parameters[MEAN].copy(), parameters[LOG_SD].copy()
    mean[:, 0] = (mean[:, 0] - shift) / stretch
    log_sd[:, 0] -= np.log(stretch)
    return {MEAN: mean, LOG_SD: log_sd}


def pooled(parameters: Parameters, shares: Floats) -> Parameters:
    """One group with the means, SDs and correlation of all the groups together."""
    mean = shares @ parameters[MEAN]
    away, sds = parameters[MEAN] - mean, np.exp(parameters[LOG_SD])
    sd = np.sqrt(shares @ (sds**2 + away**2))
    covariance = shares @ (
        np.tanh(parameters[FISHER_Z]) * sds[:, :1] * sds[:, 1:] + away[:, :1] * away[:, 1:]
    )
    return {MEAN: mean[None], LOG_SD: np.log(sd)[None], FISHER_Z: np.arctanh(covariance / sd.prod())[None]}


def ability_only(parameters: Parameters) -> Parameters:
    return {
        MEAN: parameters[MEAN][:, :1],
        LOG_SD: parameters[LOG_SD][:, :1],
        FISHER_Z: parameters[FISHER_Z][:, :0],
    }
