"""Maximises the marginal likelihood of the topics.

The items start at their overall estimates, where the priors balance the likelihood's gradient. That *pull* is
kept as a linear term, so the items move only for what tells the topics from one ability.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.arrow import Blocks, Sparsity
from nedelsky.engine.grid import Axis
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.optimise import LBFGS
from nedelsky.engine.priors import Prior
from nedelsky.engine.propagation import Integrals
from nedelsky.fitting.topics.sheets import TopicSheets
from nedelsky.fitting.topics.traits import (
    LOG_SDS,
    MEANS,
    ROOT,
    SLOPES,
    Traits,
    covariance_information,
    covariance_jacobian,
)
from nedelsky.lanes import WIDTH

# Twice the gain that is left at the end, for each entry of the covariance.
TOLERANCE = 1e-3
# The integrals are approximate, so the log-likelihood can stray from its gradient by this much a person.
NOISE = 2e-4
# The information on the covariance, which only guides the search, is taken from about this many people.
GUIDES = 1500
# The nodes reach this many SDs beyond everyone's prior mean, and serve until they are this far out.
REACH, SLACK = 5.5, 1.25
MOST_AXES = 4


class Sums(NamedTuple):
    """What a pass keeps of a run of people. The derivatives are weighted."""

    loglik: float
    by_mean: Floats
    by_covariance: Floats
    curvatures: Floats
    weights: Floats
    narrowest: float


@dataclass(frozen=True, eq=False)
class TopicProblem:
    """The sheets, who wrote them, and what is to be estimated.

    Attributes:
        start: The parameters' values from which the search begins.
        priors: Those of all the parameters.
        moves_items: Whether any item's parameters are free.
    """

    sheets: TopicSheets
    traits: Traits
    weights: Floats
    start: Floats
    priors: Sequence[Prior]
    moves_items: bool

    @property
    def layout(self) -> Layout:
        return self.sheets.layout

    def at(self, x: Floats) -> Point:
        """One pass over the people."""
        normals, stride = self.traits.normals(self.layout.named(x)), len(self.weights) // GUIDES + 1

        def add_up(who: slice, found: Integrals) -> Sums:
            weights, stretches = self.weights[who], normals.stretches[who]
            some = Integrals(*(each[::stride] for each in found))
            return Sums(
                float(weights @ found.logliks),
                found.by_mean * weights[:, None],
                np.tensordot(weights * stretches, found.by_covariance, 1),
                curvatures_of(some) * stretches[::stride, None, None],
                weights[::stride],
                float(np.sqrt(np.quantile(np.einsum("ntt->nt", some.covariances).min(1), 0.1))),
            )

        if not self.moves_items:
            sums = self.sheets.integrals(self.sheets.prob(x), normals, add_up, self.sites)[0]
            return Point(self, x, sum(each.loglik for each in sums), sums)
        table = self.sheets.table(x)
        sums, counts = self.sheets.integrals(table.prob, normals, add_up, self.sites, self.weights)
        loglik = sum(each.loglik for each in sums) - float(self.pull @ (x - self.start))
        return Point(self, x, loglik, sums, Evaluation(table, loglik, (counts,)))

    @cached_property
    def sites(self) -> Floats:
        return self.sheets.new_sites()

    @cached_property
    def pull(self) -> Floats:
        return self.sheets.overall_gradient(self.start, self.weights)

    def on(self, axis: Axis) -> TopicProblem:
        return replace(self, sheets=replace(self.sheets, axis=axis))


def curvatures_of(found: Integrals) -> Floats:
    """Each person's observed information on their prior mean, by the heat equation."""
    return np.asarray(found.by_mean[:, :, None] * found.by_mean[:, None] - 2 * found.by_covariance)


@dataclass(frozen=True, eq=False)
class Point:
    """The result of one pass, as `LBFGS` needs it."""

    problem: TopicProblem
    x: Floats
    loglik: float
    sums: list[Sums]
    items: Evaluation | None = None

    @property
    def named(self) -> Parameters:
        return self.problem.layout.named(self.x)

    @cached_property
    def gradient(self) -> Floats:
        problem, at = self.problem, self.problem.layout.positions
        gradient = self.items.gradient - problem.pull if self.items else np.zeros(len(self.x))
        by_mean = np.concatenate([each.by_mean for each in self.sums])
        gradient[at[MEANS]] = problem.traits.by_group(by_mean)
        gradient[at[SLOPES]] = problem.traits.covariates.T @ by_mean
        by_covariance = np.sum([each.by_covariance for each in self.sums], axis=0)
        gradient[np.r_[at[LOG_SDS], at[ROOT]]] = self._jacobian @ by_covariance.ravel()
        return gradient

    @cached_property
    def information(self) -> list[Blocks]:
        problem, at = self.problem, self.problem.layout.positions
        curvatures = np.concatenate([each.curvatures for each in self.sums])
        weights = np.concatenate([each.weights for each in self.sums]) + 1e-12
        weights *= problem.weights.sum() / weights.sum()
        typical = np.average(curvatures, 0, weights) / problem.traits.stretches[:, None, None]
        of_covariance = self._jacobian @ covariance_information(curvatures, weights) @ self._jacobian.T
        return [
            *(self.items.information if self.items else ()),
            problem.traits.of_means(problem.layout, problem.weights, typical),
            (np.r_[at[LOG_SDS], at[ROOT]][None], of_covariance[None]),
        ]

    def suited_axis(self) -> Axis:
        """The present nodes, unless they no longer hold the priors or resolve the posteriors."""
        present, normals = (
            self.problem.sheets.axis,
            self.problem.traits.normals(self.named),
        )
        sds = np.sqrt(normals.stretches[:, None] * np.diag(normals.covariance))
        narrowest = float(np.median([each.narrowest for each in self.sums]))
        low, high = (normals.means - REACH / SLACK * sds).min(), (normals.means + REACH / SLACK * sds).max()
        if present.low <= low and high <= present.high and present.step <= SLACK * narrowest:
            return present
        low, high = (normals.means - REACH * sds).min(), (normals.means + REACH * sds).max()
        return Axis.spanning(float(low), float(high), min(present.step, narrowest), WIDTH)

    @cached_property
    def _jacobian(self) -> Floats:
        at = self.problem.layout.positions
        return covariance_jacobian(self.x[at[LOG_SDS]], self.x[at[ROOT]])


def solve(problem: TopicProblem) -> tuple[Point, bool]:
    """The posterior mode, and whether it was reached."""
    optimiser, x, at = LBFGS(Sparsity(problem.layout)), problem.start, problem.layout.positions
    tolerance = TOLERANCE * sum(at[name].size for name in (LOG_SDS, ROOT))
    noise = NOISE * float(problem.weights.sum())
    for _ in range(MOST_AXES):
        here, converged = optimiser.maximise(
            problem.at, problem.at(x), problem.priors, tolerance, noise=noise
        )
        if (axis := here.suited_axis()) is problem.sheets.axis:
            return here, converged
        problem, x = problem.on(axis), here.x
    return here, False
