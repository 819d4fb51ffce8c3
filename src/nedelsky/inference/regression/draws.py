"""Draws plausible values: first the regression's parameters, then clusters' effects, then abilities."""

from dataclasses import replace

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.engine.grid import Axis, Grid
from nedelsky.engine.sandwich import sum_squares, totals_of
from nedelsky.inference.regression.clusters import ClusterEffects, composition
from nedelsky.inference.regression.conditioning import Conditioning
from nedelsky.inference.regression.design_variance import leverages
from nedelsky.inference.regression.estimation import Point, solve


def draw(
    point: Point,
    model: Conditioning,
    clusters: Ints | None,
    is_on_scale: Bools,
    n: int,
    rng: np.random.Generator,
) -> Floats:
    """Persons by `n` draws of ability, on the grid's scale.

    Args:
        point: The fitted regression.
        model: That regression's model, or one that conditions on more.
        clusters: Each person's cluster, if there are any.
        is_on_scale: Whether each person is linked to the scale. The others get NaN.
        n: The number of draws.
        rng: The source of all their randomness.
    """
    weights = point.weights
    if clusters is not None and (terms := composition(model, clusters, weights)).size:
        model = replace(model, predictors=model.predictors.controlling(terms, weights).among(is_on_scale))
    if model is not point.model:
        point = solve(replace(point.problem, model=model))

    grid = point.grid
    drawn = [(model, x) for x in _parameters(point, clusters, n, rng)]
    if clusters is not None:
        effects = ClusterEffects.of(point, clusters)
        drawn, grid = [effects.drawn(model, x, rng) for _, x in drawn], effects.point.grid
    values = _abilities(point, grid, drawn, rng.random((n, len(weights))))
    values[~is_on_scale] = np.nan
    return values


def _parameters(point: Point, clusters: Ints | None, n: int, rng: np.random.Generator) -> list[Floats]:
    """Each draw has its own parameters, which vary as their estimates would under the design.

    The gradient's variance is the information, raised wherever the sample scatters more than that says.
    Clusters raise it for the means only, because their share of the variances is drawn by itself.
    """
    model, weights = point.model, point.weights
    inverse = point.newton_system[1].matrix[np.ix_(model.free, model.free)]
    variance = np.linalg.inv(inverse)
    if np.ptp(weights[weights > 0]) > 0:
        variance = _at_least(variance, _gradient_variance(point, np.arange(len(weights))))
    if clusters is not None:
        is_mean = ~np.isin(model.free, model.group_positions[:, model.n_traits :])
        means = np.ix_(is_mean, is_mean)
        variance[means] = _at_least(variance[means], _gradient_variance(point, clusters)[means])
    steps = np.zeros((n, len(point.x)))
    steps[:, model.free] = rng.standard_normal((n, len(inverse))) @ np.linalg.cholesky(variance).T @ inverse
    return [model.moved(point.x, step) for step in steps]


def _gradient_variance(point: Point, units: Ints) -> Floats:
    model, weights = point.model, point.weights
    leveraged = weights / np.sqrt(1 - leverages(model, units, weights)[units])
    totals = totals_of(lambda persons: model.gradients(point.gradients, persons)[:, model.free])
    return sum_squares(units, leveraged, totals, lambda rows: rows.T @ rows)


def _at_least(floor: Floats, variance: Floats) -> Floats:
    """In each direction, the larger of two covariance matrices. The first is positive definite."""
    root = np.linalg.cholesky(floor)
    ratios, axes = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, variance).T))
    half: Floats = root @ axes * np.sqrt(ratios.clip(1))
    return half @ half.T


def _abilities(point: Point, grid: Grid, drawn: list[tuple[Conditioning, Floats]], chances: Floats) -> Floats:
    """Each person's posterior quantile at their `chances`, under each of the `drawn` models."""
    features = point.model.features(grid.nodes[: point.model.n_traits])

    def work(persons: slice, _: Floats, likelihoods: Floats) -> Floats:
        posteriors = (likelihoods * model.densities(x, persons, features) for model, x in drawn)
        margins = np.array([each.reshape(-1, *grid.shape).sum(1) for each in posteriors])
        return _quantiles(margins, grid.theta, chances[:, persons]).T

    batches, done = [], 0
    for batch in point.problem.each_batch(grid, work):
        batches.append(batch)
        progress.report("Plausible values", (done := done + len(batch)) / chances.shape[1])
    return np.vstack(batches)


def _quantiles(masses: Floats, axis: Axis, chances: Floats) -> Floats:
    """Smooth each node's mass evenly over its cell, then shrink away the variance that this adds."""
    sums = np.vstack([np.tri(axis.size + 1, axis.size, -1), axis.nodes, axis.nodes**2]) @ masses.mT
    below, whole = sums[:, :-2], sums[:, -3]
    mean, target = sums[:, -2] / whole, chances * whole
    variance = (sums[:, -1] / whole - mean**2).clip(0)
    node = (below[:, 1:-1] <= target[:, None]).sum(1, keepdims=True, dtype=np.int16)
    low, high = (np.take_along_axis(below, node + side, 1)[:, 0] for side in (0, 1))
    values = axis.nodes[node[:, 0]] + axis.step * ((target - low) / (high - low) - 0.5)
    return np.asarray(mean + (values - mean) * np.sqrt(variance / (variance + axis.step**2 / 12)))
