"""Normal ability in each group. A group's weights over the nodes are one more row of the table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.factors import Curves
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.priors import Prior

# The grid reaches this many SDs beyond every group's mean.
REACH = 6.0


class Weights(Curves):
    """Here the choice is among nodes, not categories."""

    def information(self, counts: Floats) -> Floats:
        return self.outer_product(self.prob * counts.sum(2, keepdims=True))


@dataclass(frozen=True)
class Normal:
    """The factor. Each group has a mean and a log SD."""

    index: Ints

    @classmethod
    def of(cls, layout: Layout) -> "Normal":
        return cls(np.hstack([layout.positions["group_mean"], layout.positions["group_log_sd"]]))

    def rows(self, values: Floats, grid: Grid) -> Weights:
        mean, sd = values[:, :1], np.exp(values[:, 1:])
        z = (grid.theta.nodes - mean) / sd
        weights = np.exp(-0.5 * (z**2 - (z**2).min(1, keepdims=True)))
        weights /= weights.sum(1, keepdims=True)
        dlog = np.stack([z / sd, z**2], axis=1)
        return Weights(weights[:, None], (dlog - dlog @ weights[..., None])[:, :, None])


def start(n_groups: int) -> Parameters:
    return {"group_mean": np.zeros((n_groups, 1)), "group_log_sd": np.zeros((n_groups, 1))}


def reference(n_groups: int) -> dict[str, Bools]:
    """The first group sets the scale: its parameters stay fixed."""
    return dict.fromkeys(start(n_groups), np.arange(n_groups)[:, None] == 0)


def priors(layout: Layout) -> Iterator[Prior]:
    """Wide enough to matter only for a handful of people, whose SD would otherwise go to 0."""
    yield Prior.independent(layout.positions["group_mean"], 0.0, 3.0)
    yield Prior.independent(layout.positions["group_log_sd"], 0.0, 0.5)


def bounds(parameters: Parameters) -> Floats:
    """For each trait, the lowest and highest value that the grid must hold."""
    mean, reach = parameters["group_mean"], REACH * np.exp(parameters["group_log_sd"])
    return np.stack([(mean - reach).min(0), (mean + reach).max(0)], axis=1)


def reframed(parameters: Parameters, shift: float, stretch: float) -> Parameters:
    """The same groups, on a scale whose 0 and unit are `shift` and `stretch` on this one."""
    mean, log_sd = parameters["group_mean"].copy(), parameters["group_log_sd"].copy()
    mean[:, 0] = (mean[:, 0] - shift) / stretch
    log_sd[:, 0] -= np.log(stretch)
    return {"group_mean": mean, "group_log_sd": log_sd}


def pooled(parameters: Parameters, shares: Floats) -> Parameters:
    """One group with the mean and spread of all the groups together."""
    mean = shares @ parameters["group_mean"]
    variance = shares @ (np.exp(2 * parameters["group_log_sd"]) + (parameters["group_mean"] - mean) ** 2)
    return {"group_mean": mean[None], "group_log_sd": 0.5 * np.log(variance)[None]}
