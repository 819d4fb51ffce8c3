"""Draws plausible values: first the regression's parameters, then clusters' effects, then abilities."""

from dataclasses import replace

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.grid import Grid
from nedelsky.engine.sandwich import sum_squares, totals_of
from nedelsky.inference.regression.clusters import ClusterEffects, composition
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.design_variance import leverages
from nedelsky.inference.regression.estimation import Point, solve
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total


def conditioned(point: Point, model: Conditioning, clusters: Ints | None, is_on_scale: Bools) -> Point:
    """The regression to draw from. `model` is that of `point`, or one that conditions on more."""
    weights = point.weights
    if clusters is not None and (terms := composition(model, clusters, weights)).size:
        model = replace(model, predictors=model.predictors.controlling(terms, weights).among(is_on_scale))
    return point if model is point.model else solve(replace(point.problem, model=model))


def draw(point: Point, clusters: Ints | None, n: int, rng: np.random.Generator) -> Floats:
    """Persons by `n` draws of ability from a `conditioned` regression, on the grid's scale."""
    model, grid = point.model, point.grid
    drawn = [(model, x) for x in _parameters(point, clusters, n, rng)]
    if clusters is not None:
        effects = ClusterEffects.of(point, clusters)
        drawn, grid = [effects.drawn(model, x, rng) for _, x in drawn], effects.point.grid
    return _abilities(point, grid, drawn, rng.random((n, len(point.weights))))


def _parameters(point: Point, clusters: Ints | None, n: int, rng: np.random.Generator) -> list[Floats]:
    """Each draw has its own parameters, which vary as their estimates would under the design.

    The gradient's variance is the information, raised wherever the sample scatters more than that says.
    Clusters raise it for the means only, because their share of the variances is drawn by itself.
    """
    model, weights = point.model, point.weights
    inverse = point.newton_system[1].matrix[np.ix_(model.free, model.free)]
    variance = np.linalg.inv(inverse)
    if np.ptp(weights[weights > 0]) > 0:
        variance = at_least(variance, _gradient_variance(point, np.arange(len(weights))))
    if clusters is not None:
        is_mean = ~np.isin(model.free, model.group_positions[:, model.n_traits :])
        means = np.ix_(is_mean, is_mean)
        variance[means] = at_least(variance[means], _gradient_variance(point, clusters)[means])
    steps = np.zeros((n, len(point.x)))
    steps[:, model.free] = rng.standard_normal((n, len(inverse))) @ np.linalg.cholesky(variance).T @ inverse
    return [model.moved(point.x, step) for step in steps]


def _gradient_variance(point: Point, units: Ints) -> Floats:
    model, weights = point.model, point.weights
    leveraged = weights / np.sqrt(1 - leverages(model, units, weights)[units])
    totals = totals_of(lambda persons: model.gradients(point.gradients, persons)[:, model.free])
    return sum_squares(units, leveraged, totals, lambda rows: rows.T @ rows)


def at_least(floor: Floats, variance: Floats) -> Floats:
    """In each direction, the larger of two covariance matrices. The first is positive definite."""
    root = np.linalg.cholesky(floor)
    ratios, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, variance).T))
    half: Floats = root @ axes * np.sqrt(ratios.clip(1))
    return half @ half.T


def _abilities(point: Point, grid: Grid, drawn: list[tuple[Conditioning, Floats]], chances: Floats) -> Floats:
    """Each person's posterior quantile at their `chances`, under each of the `drawn` models."""
    features = point.model.features(grid.nodes[: point.model.n_traits])

    priors = [model.distinct_densities(x, features) for model, x in drawn]

    def work(persons: slice, _: Floats, likelihoods: Floats) -> Floats:
        values, likelihoods = np.empty((len(drawn), len(likelihoods))), np.ascontiguousarray(likelihoods)
        for densities_of, of_draw, out in zip(priors, chances, values, strict=True):
            _quantiles(likelihoods, *densities_of(persons), grid.theta.nodes[None], of_draw[persons], out)
        return values.T

    batches, done = [], 0
    for batch in point.problem.each_batch(grid, work):
        batches.append(batch)
        progress.report("Plausible values", (done := done + len(batch)) / chances.shape[1])
    return np.vstack(batches)


@kernel
def _quantiles(
    likelihoods: Floats, densities: Floats, which: Ints, theta: Floats, chances: Floats, values: Floats
) -> None:
    """Smooth each node's mass evenly over its cell, then shrink away the variance that this adds.

    Person n has the prior `densities[which[n]]`. `theta` is the nodes of ability, as one row.
    """
    size, step = theta.shape[1], theta[0, 1] - theta[0, 0]
    masses, before = np.empty((1, size)), np.zeros(size // WIDTH + 1)
    for n in range(len(likelihoods)):
        first, second = splat(0.0), splat(0.0)
        for run in range(size // WIDTH):
            node, mass = run * WIDTH, splat(0.0)
            while node < likelihoods.shape[1]:
                mass = mass + load(likelihoods, n, node) * load(densities, which[n], node)
                node += size
            store(masses, 0, run * WIDTH, mass)
            before[run + 1], nodes = before[run] + total(mass), load(theta, 0, run * WIDTH)
            first, second = first + mass * nodes, second + mass * nodes * nodes
        mean, target = total(first) / before[-1], chances[n] * before[-1]
        variance = max(total(second) / before[-1] - mean**2, 0.0)

        run = 0
        for later in range(1, len(before) - 1):
            run += before[later] <= target
        node, below, reached = run * WIDTH, before[run], before[run]
        for offset in range(WIDTH - 1):
            reached += masses[0, run * WIDTH + offset]
            node, below = (node + 1, reached) if reached <= target else (node, below)
        value = theta[0, node] + step * (min((target - below) / masses[0, node], 1.0) - 0.5)
        values[n] = mean + (value - mean) * np.sqrt(variance / (variance + step**2 / 12))
