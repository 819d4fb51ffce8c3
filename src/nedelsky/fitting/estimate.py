"""A point in the search for the optimum, and the steps that lead from one to the next."""

from dataclasses import dataclass, replace

import numpy as np

from nedelsky import population
from nedelsky.arrays import Floats
from nedelsky.engine.grid import Grid
from nedelsky.engine.information import information
from nedelsky.engine.likelihood import Evaluation, Windows
from nedelsky.engine.optimise import LBFGS
from nedelsky.engine.patterns import Patterns
from nedelsky.engine.priors import Prior, learn
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.settings import Settings

# Tolerances, in units of twice the log-likelihood. The priors' widths are learnt after each rough one.
ROUGH = (3.0, 1.0, 0.3)
CLOSE = 1e-2
# For each person, within these limits, so that estimates are equally precise whatever their errors.
EXACT, EXACT_LIMITS = 5e-9, (1e-6, 1e-3)
# Node spacings in posterior SDs: for ability alone, and then for each of two traits, where nodes cost far
# more. The quadrature's relative error is about 1e-2 at 2.0, 1e-3 at 1.6, 1e-5 at 1.3 and 1e-8 at 1.0, and
# averages out over people.
COARSE, FINE = np.array([[1.7, 1.9, 2.0], [1.0, 1.25, 1.35]])
# The depth of the windows on a coarse grid. On a fine one they lose at most this much of the log-likelihood.
SHALLOW, LOST = 9.0, 0.01
# A grid serves until the estimates call for this much closer nodes, or this much more range.
SLACK = 1.2
FIRST_STEP = 0.8
# Without priors a slope can grow without end, and the grid must not follow it. It narrows with the root of
# the number of items.
NARROWEST_STEP = 0.3
# Omits tell far less of the propensity: for its floor, this many items count as one.
ITEMS_AS_ONE = 50
# On a short test the items' own curves, rather than the posteriors, limit the spacing.
WIDEST_SD = np.array([0.4, 1.0])
MOST_GRIDS = 8
DENSE_METRIC = 1000
# For a rule whose fixed scores follow from the estimates.
MOST_REVISIONS, SETTLED = 200, 1e-4


@dataclass(frozen=True)
class Estimate:
    """Where the search stands. Each stage returns a new one."""

    marginal: MarginalModel
    patterns: Patterns
    settings: Settings
    evaluation: Evaluation
    priors: list[Prior]
    optimiser: LBFGS
    converged: bool = False

    @classmethod
    def starting(cls, marginal: MarginalModel, patterns: Patterns, settings: Settings) -> Estimate:
        """At the model's start values, on a crude grid."""
        steps = FIRST_STEP * np.exp(marginal.parameters[population.LOG_SD].min(0))
        grid = Grid.spanning(population.bounds(marginal.parameters), steps)
        x = marginal.layout.vector(marginal.parameters)
        here = Evaluation.of(marginal.table(grid, x, Windows(x, SHALLOW)), patterns)
        return cls(marginal, patterns, settings, here, marginal.priors(settings), LBFGS(marginal.sparsity))

    @property
    def x(self) -> Floats:
        return self.evaluation.table.x

    @property
    def grid(self) -> Grid:
        return self.evaluation.table.grid

    def at(self, x: Floats) -> Evaluation:
        """On the same grid, and in the same windows."""
        return Evaluation.of(self.marginal.table(self.grid, x, self.evaluation.table.windows), self.patterns)

    def moved(self, x: Floats) -> Estimate:
        """At other parameters, with new windows if those are needed."""
        found = replace(self, evaluation=self.at(x))
        if found.evaluation.has_strayed:
            return found._placed(self.grid, self.evaluation.table.windows.depth)
        return found

    def on(self, patterns: Patterns) -> Estimate:
        """The same point, for other people or other weights."""
        growth = float(patterns.weights.sum() / self.patterns.weights.sum())
        optimiser = self.optimiser.scaled(growth, self.priors)
        return replace(
            self,
            patterns=patterns,
            optimiser=optimiser,
            evaluation=Evaluation.of(self.evaluation.table, patterns),
        )

    def exact(self) -> Estimate:
        """The same point, with the model's own curves in place of averaged or discounted ones."""
        if (measurement := self.marginal.measurement.exact()) is self.marginal.measurement:
            return self
        return replace(self, marginal=replace(self.marginal, measurement=measurement)).moved(self.x)

    def regridded(self, spacing: Floats) -> Estimate:
        depth = max(np.log(len(self.patterns.weights) / LOST), SHALLOW) if spacing is FINE else SHALLOW
        return self._placed(Grid.spanning(self._bounds(self.x), self._steps(spacing)), depth)

    def maximised(self, tolerance: float, spacing: Floats, *, afresh: bool = False) -> Estimate:
        """Maximise on a grid of this spacing, which follows the estimates. `afresh` starts with a new one."""
        found = self
        for _ in range(MOST_GRIDS):
            if afresh or not found._grid_serves(spacing):
                found, afresh = found.regridded(spacing), False
            optimum = self.optimiser.maximise(
                found.at, found.evaluation, self.priors, tolerance, found._is_accurate
            )
            found = replace(found, evaluation=optimum.evaluation, converged=optimum.converged)
            is_stuck = not optimum.converged and found._is_accurate(found.evaluation)
            if is_stuck or found._grid_serves(spacing):
                break
        return found

    def with_learnt_widths(self) -> Estimate:
        """With the priors' covariances moved towards those that make the data likeliest."""
        here = self.evaluation
        priors = learn(self.priors, self.x, here.gradient, here.information, self.marginal.sparsity)
        return replace(self, priors=priors)

    def preconditioned(self) -> Estimate:
        """With the outer product of these people's gradients as the preconditioner for a larger sample.

        A second trait is measured so poorly that the information with known nodes is a bad guide to it.
        """
        size = len(self.marginal.sparsity.free)
        if len(self.grid.axes) == 1 or size > min(DENSE_METRIC, len(self.patterns.weights) / 5):
            return self
        # Equal sheets have equal gradients, so with few different ones the outer product is singular.
        if 2 * size > self.patterns.total(lambda part: (sum(len(each.weights) for each in part.shards),))[0]:
            return self
        matrix = information(self.evaluation, self.patterns, observed=False)
        optimiser = LBFGS.from_information(self.marginal.sparsity, self.evaluation, matrix, self.priors)
        return replace(self, optimiser=optimiser)

    def finished(self) -> Estimate:
        """The exact optimum, from nearby."""
        tolerance = np.clip(EXACT * len(self.patterns.weights), *EXACT_LIMITS)
        found = self.maximised(tolerance, FINE)
        for _ in range(MOST_REVISIONS if found.converged else 0):
            marginal, people = found.marginal, found.evaluation.people.sum(0)
            named = marginal.layout.named(found.x)
            revised = marginal.rule.revised(marginal.measurement, named, found.grid.theta.nodes, people)
            if all(np.abs(values - named[name]).max() < SETTLED for name, values in revised.items()):
                return found.standardised() if self.settings.priors else found
            found = replace(found, marginal=replace(marginal, parameters=named | revised))
            found = found.moved(marginal.layout.vector(named | revised)).maximised(tolerance, FINE)
        return replace(found, converged=False)

    def standardised(self) -> Estimate:
        """The same estimates, on the scale where the reference group's posteriors have mean 0 and SD 1.

        Maximum likelihood gives that scale by itself. But when items outnumber people, their priors outweigh
        the population's and drag the origin along. A scale that anchor items set is left as it is.
        """
        if self.marginal.held:
            return self
        x = self.marginal.rescaled(self.x, *self.exact().reference_moments())
        x[self.marginal.origin_and_unit] = 0.0
        return self.moved(x)

    def reference_moments(self) -> tuple[float, float]:
        """The mean and SD of the reference group's posteriors."""
        theta, weights = self.grid.theta.nodes, self.evaluation.people[self.marginal.references[0]]
        mean = float(np.average(theta, weights=weights))
        return mean, float(np.sqrt(np.average((theta - mean) ** 2, weights=weights)))

    def _placed(self, grid: Grid, depth: float) -> Estimate:
        table = self.marginal.table(grid, self.x, Windows(self.x, depth))
        return replace(self, evaluation=Evaluation.of(table, self.patterns))

    def _bounds(self, x: Floats, reach: float = 1.0) -> Floats:
        return population.bounds(self.marginal.layout.named(x), reach)

    def _steps(self, spacing: Floats) -> Floats:
        """The distance between nodes that the test's information calls for."""
        sds = self.evaluation.posterior_sds
        steps = (spacing[:1] if len(sds) == 1 else spacing[1:]) * np.minimum(sds, WIDEST_SD[: len(sds)])
        n_items = len(self.marginal.measurement.items)
        floors = NARROWEST_STEP / np.sqrt([n_items, max(n_items / ITEMS_AS_ONE, 4)])
        return np.asarray(np.maximum(steps, floors[: len(sds)]))

    def _is_accurate(self, here: Evaluation) -> bool:
        """Whether the grid still holds the population, and the windows the posteriors."""
        bounds = zip(self.grid.axes, self._bounds(here.table.x, 1 / SLACK), strict=True)
        return (
            all(axis.low <= low and high <= axis.high for axis, (low, high) in bounds)
            and not here.has_strayed
        )

    def _grid_serves(self, spacing: Floats) -> bool:
        steps = zip(self.grid.axes, self._steps(spacing), strict=True)
        return self._is_accurate(self.evaluation) and all(axis.step <= SLACK * step for axis, step in steps)
