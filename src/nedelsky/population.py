"""Normal traits in each group. A group's weights over the nodes are one more row of the table.

The first trait is ability. A second, the propensity to leave items blank, may be correlated with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.factors import Curves
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior

# Each is groups by traits, except that the correlation (as Fisher's z) has one column or none.
NAMES = MEAN, LOG_SD, FISHER_Z = "group_mean", "group_log_sd", "group_fisher_z"
# The grid reaches this many SDs beyond every group's mean. No one's propensity is reported, so it needs less.
REACH = np.array([6.0, 4.5])


class Weights(Curves):
    """Here the choice is among nodes, not categories."""

    def information(self, counts: Floats) -> Floats:
        return self.outer_product(self.prob * counts.sum(2, keepdims=True))


@dataclass(frozen=True)
class Normal:
    """The factor."""

    index: Ints

    @classmethod
    def of(cls, layout: Layout) -> "Normal":
        return cls(np.hstack([layout.positions[name] for name in NAMES]))

    def rows(self, values: Floats, grid: Grid) -> Weights:
        n_traits = len(grid.axes)
        mean, log_sd, fisher_z = np.split(values[..., None], [n_traits, 2 * n_traits], axis=1)
        z = (grid.nodes[:n_traits] - mean) / np.exp(log_sd)
        # The inverse of the correlation matrix, times z.
        pull = (
            np.cosh(fisher_z) * (np.cosh(fisher_z) * z - np.sinh(fisher_z) * z[:, ::-1])
            if n_traits > 1
            else z
        )
        distance = (z * pull).sum(1)
        weights = np.exp(-0.5 * (distance - distance.min(1, keepdims=True)))
        weights /= weights.sum(1, keepdims=True)
        by_fisher_z = pull[:, :1] * pull[:, 1:] / np.cosh(fisher_z) ** 2
        dlog = np.concatenate([pull / np.exp(log_sd), pull * z, by_fisher_z], axis=1)
        return Weights(weights[:, None], (dlog - dlog @ weights[..., None])[:, :, None])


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
