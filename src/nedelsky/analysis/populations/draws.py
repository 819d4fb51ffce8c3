"""Draws plausible values: first the regression's parameters, then clusters' effects, then abilities."""

from dataclasses import replace

import numpy as np

from nedelsky import progress
from nedelsky.analysis.populations.clusters import ClusterEffects, clusters_of, composition
from nedelsky.analysis.populations.conditioning import Conditioning
from nedelsky.analysis.populations.direct import Point, solve
from nedelsky.analysis.populations.regression import Regression
from nedelsky.analysis.populations.scatter import leverages
from nedelsky.analysis.populations.sheets import random_stream
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.grid import Axis, Grid
from nedelsky.engine.sandwich import sum_squares, totals_of


def draw(regression: Regression, model: Conditioning, n: int, seed: int) -> Floats:
    """Persons by draws, on the reported scale, and NaN for those who are not on it.

    `model` is the regression's own, or one that conditions on more.
    """
    point, clusters = regression.point, clusters_of(regression.data)
    weights = point.problem.sheets.weights
    is_on_scale = ~regression.scales.unknown[point.model.groups]
    if clusters is not None and (terms := composition(model, clusters, weights)).size:
        model = replace(model, predictors=model.predictors.controlling(terms, weights).among(is_on_scale))
    if model is not point.model:
        point = solve(replace(point.problem, model=model))

    rng, grid = random_stream(regression.fit, regression.data, seed), point.grid
    drawn = [(model, x) for x in _parameters(point, clusters, n, rng)]
    if clusters is not None:
        effects = ClusterEffects.of(point, clusters)
        drawn, grid = [effects.drawn(model, x, rng) for _, x in drawn], effects.point.grid
    values = regression.fit.scale * _abilities(point, grid, drawn, rng.random((n, len(weights))))
    values[~is_on_scale] = np.nan
    return values


def _parameters(point: Point, clusters: Ints | None, n: int, rng: np.random.Generator) -> list[Floats]:
    """Each draw has its own parameters, which vary as their estimates would under the design.

    The gradient's variance is the information, raised wherever the sample scatters more than that says.
    Clusters raise it for the means only, because their share of the variances is drawn by itself.
    """
    model, weights = point.model, point.problem.sheets.weights
    inverse = point.local[1].matrix[np.ix_(model.free, model.free)]
    variance = np.linalg.inv(inverse)
    if np.ptp(weights[weights > 0]) > 0:
        variance = _at_least(variance, _gradient_variance(point, np.arange(len(weights))))
    if clusters is not None:
        is_mean = ~np.isin(model.free, model.own[:, model.n_traits :])
        means = np.ix_(is_mean, is_mean)
        variance[means] = _at_least(variance[means], _gradient_variance(point, clusters)[means])
    steps = np.zeros((n, len(point.x)))
    steps[:, model.free] = rng.standard_normal((n, len(inverse))) @ np.linalg.cholesky(variance).T @ inverse
    return [model.moved(point.x, step) for step in steps]


def _gradient_variance(point: Point, units: Ints) -> Floats:
    model, weights = point.model, point.problem.sheets.weights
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
    """Spread each node's mass evenly over its cell, then shrink away the variance that this adds."""
    sums = np.vstack([np.tri(axis.size + 1, axis.size, -1), axis.nodes, axis.nodes**2]) @ masses.mT
    below, whole = sums[:, :-2], sums[:, -3]
    mean, target = sums[:, -2] / whole, chances * whole
    variance = (sums[:, -1] / whole - mean**2).clip(0)
    node = (below[:, 1:-1] <= target[:, None]).sum(1, keepdims=True, dtype=np.int16)
    low, high = (np.take_along_axis(below, node + side, 1)[:, 0] for side in (0, 1))
    values = axis.nodes[node[:, 0]] + axis.step * ((target - low) / (high - low) - 0.5)
    return np.asarray(mean + (values - mean) * np.sqrt(variance / (variance + axis.step**2 / 12)))
