"""Fits a `Conditioning` to the sheets, by Newton's method on the marginal likelihood."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.engine.covariance import Dense
from nedelsky.engine.grid import Grid
from nedelsky.fitting.estimate import SLACK
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.passes import Passes
from nedelsky.fitting.survey import Survey
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.linkage import Linkage
from nedelsky.inference.regression.predictors import MOST_CATEGORIES, Predictors, dummies
from nedelsky.population import FISHER_Z, LOG_SD, MEAN
from nedelsky.threads import in_parallel

# Twice the gain in log-likelihood that a last Newton step may promise: a thousandth of a standard error.
TOLERANCE = 1e-6
MOST_STEPS, MOST_HALVINGS = 40, 20
# The grid reaches this many residual SDs beyond everyone's prediction.
REACH = 4.5
# A residual SD below this is heading for 0, and the grid must not follow it.
NARROWEST = 0.04
# Cells that are worked on at once: few enough to stay in cache.
BATCH = 2**18
# Up to this many likelihoods are kept from one pass to the next.
KEPT = 2**22


@dataclass(frozen=True, eq=False)
class Problem:
    """The log posterior to maximise: a conditioning model, and the weighted sheets under the fit's items.

    `grid` is the fit's. The likelihoods do not depend on the model, so `kept` may hold the last grid's.
    """

    model: Conditioning
    passes: Passes
    weights: Floats
    grid: Grid
    kept: list[tuple[Grid, list[tuple[slice, Floats, Floats]]]] = field(default_factory=list)

    @property
    def marginal(self) -> MarginalModel:
        return self.passes.marginal

    @classmethod
    def of(cls, fitted: FittedModel, data: Responses, survey: Survey, linkage: Linkage) -> Problem:
        predictors, marginal = Predictors.of(data), fitted.marginal(data)
        if predictors.names and 0 < linkage.forms.max() < MOST_CATEGORIES:
            # Slopes then come from people who had items in common, and not from the fit's guess at the rest.
            predictors = predictors.controlling(dummies(linkage.forms), survey.weights)
        predictors = predictors.among(~linkage.unknown[survey.groups])
        fitted_groups = np.zeros(survey.groups.max() + 1, int)
        fitted_groups[survey.groups] = group_numbers(data, fitted.group_names)
        means, log_sds, fisher_z = (
            marginal.parameters[name][fitted_groups] for name in (MEAN, LOG_SD, FISHER_Z)
        )
        correlations = np.where(np.eye(means.shape[1]), 1.0, np.tanh(fisher_z.sum(1))[:, None, None])
        covariances = correlations * np.exp(log_sds[:, :, None] + log_sds[:, None])
        held = marginal.rule.fixed(marginal.parameters).get(LOG_SD, np.zeros(means.shape[1], bool))
        model = Conditioning(survey.groups, predictors, means, covariances, ~held)
        return cls(model, Passes(marginal, None, survey.weights), survey.weights, fitted.grid)

    def each_batch[Result](
        self, grid: Grid, use: Callable[[slice, Floats, Floats], Result]
    ) -> Iterator[Result]:
        """`use(persons, logs, likelihoods)`. A likelihood over the nodes is scaled down by `exp(logs)`.

        `use` must not change its arguments.
        """
        step = max(BATCH // grid.size + 1, 256)

        def split(persons: slice, logs: Floats, likelihoods: Floats) -> list[Result]:
            parts = [slice(first, min(first + step, len(logs))) for first in range(0, len(logs), step)]
            return [
                use(slice(persons.start + p.start, persons.start + p.stop), logs[p], likelihoods[p])
                for p in parts
            ]

        if len(self.weights) * grid.size > KEPT:
            return chain.from_iterable(self.passes.posteriors(grid, split, jointly=True))
        return chain.from_iterable(in_parallel(lambda chunk: split(*chunk), self._likelihoods(grid)))

    def _likelihoods(self, grid: Grid) -> list[tuple[slice, Floats, Floats]]:
        for kept_grid, chunks in self.kept:
            if kept_grid is grid:
                return chunks
        chunks = list(self.passes.posteriors(grid, lambda *chunk: chunk, jointly=True))
        self.kept[:] = [(grid, chunks)]
        return chunks

    def at(self, x: Floats, grid: Grid) -> Point:
        """Evaluate the log posterior and its derivatives, in one pass over the people."""
        features = self.model.features(grid.nodes[: self.model.n_traits])
        products = (features[:, None] * features).reshape(-1, grid.size)
        densities_of = self.model.distinct_densities(x, features)

        def work(persons: slice, logs: Floats, likelihoods: Floats) -> tuple[Floats, ...]:
            densities, which = densities_of(persons)
            if len(densities) == 1:
                sums = products * densities @ likelihoods.T
            else:
                sums = products @ (likelihoods * densities.take(which, axis=0)).T
            sums = sums.reshape(len(features), len(features), -1)
            moments = sums[:-1] / sums[-1, -1]
            mean = moments[:, -1]
            covariance = moments[:, :-1] - mean[:, None] * mean
            return logs + np.log(sums[-1, -1]), *self.model.derivatives(x, persons, mean, covariance)

        logliks, *derivatives = (
            np.moveaxis(np.concatenate(parts, axis=-1), -1, 0)
            for parts in zip(*self.each_batch(grid, work), strict=True)
        )
        return Point(self, x, grid, float(self.weights @ logliks) + self.model.prior(x)[0], *derivatives)

    def grid_for(self, x: Floats, present: Grid) -> Grid:
        """`present` if it serves. Covariates narrow each person's prior, and so call for closer nodes."""
        model = self.model
        precisions, before = model.precisions(x), model.precisions(model.start)
        gain = np.diagonal(precisions - before, axis1=1, axis2=2).max(0).clip(0)
        steps = (np.array([axis.step for axis in self.grid.axes]) ** -2 + gain) ** -0.5
        centres = model.predictions(x)
        sds = np.sqrt(np.diagonal(np.linalg.inv(precisions), axis1=1, axis2=2))[model.groups]

        def bounds(reach: float) -> Floats:
            return np.stack([(centres - reach * sds).min(0), (centres + reach * sds).max(0)], axis=1)

        needs = zip(present.axes, bounds(REACH / SLACK), SLACK * steps, strict=True)
        if all(
            axis.low <= low and high <= axis.high and axis.step <= step for axis, (low, high), step in needs
        ):
            return present
        return Grid.spanning(bounds(REACH + 1), steps)


@dataclass(frozen=True, eq=False)
class Point:
    """The log posterior at `x`, and each person's `Conditioning.derivatives` there."""

    problem: Problem
    x: Floats
    grid: Grid
    value: float
    gradients: Floats
    information: Floats

    @property
    def model(self) -> Conditioning:
        return self.problem.model

    @property
    def weights(self) -> Floats:
        """The people's sampling weights."""
        return self.problem.weights

    def newton(self, weights: Floats) -> tuple[Floats, Dense]:
        """The gradient and the inverse of the information under any weights. That takes no pass."""
        model = self.model
        _, prior_gradient, precision = model.prior(self.x)
        information = model.information(self.information * weights[:, None, None]) + precision
        return model.gradient(self.gradients * weights[:, None]) + prior_gradient, Dense.inverting(
            information, model.free
        )

    def stepped(self, weights: Floats) -> Floats:
        """Where one Newton step under these weights leads."""
        gradient, inverse = self.newton(weights)
        return self.model.moved(self.x, inverse.solve(gradient))

    def refitted(self, weights: Floats) -> Floats:
        """The optimum under nearby weights. Each Newton step squares the error, so two suffice."""
        return self.problem.at(self.stepped(weights), self.grid).stepped(weights)

    @cached_property
    def newton_system(self) -> tuple[Floats, Dense]:
        """`newton`, under the sampling weights."""
        return self.newton(self.weights)

    @property
    def converged(self) -> bool:
        gradient, inverse = self.newton_system
        return bool(gradient @ inverse.solve(gradient) < TOLERANCE)


def solve(problem: Problem) -> Point:
    """The posterior mode, by Newton's method with step halving."""
    model = problem.model
    here = problem.at(model.start, problem.grid_for(model.start, problem.grid))
    for number in range(MOST_STEPS):
        if here.converged or model.precisions(here.x).max() > NARROWEST**-2:
            break
        progress.report("Regression", number / (number + 3))
        gradient, inverse = here.newton_system
        for halvings in range(MOST_HALVINGS):
            there = problem.at(model.moved(here.x, inverse.solve(gradient) / 2**halvings), here.grid)
            if there.value > here.value:
                break
        else:
            break
        grid = problem.grid_for(there.x, here.grid)
        here = there if grid is here.grid else problem.at(there.x, grid)
    return here
