"""How a regression's figures would move if the fit's item and blank parameters were different."""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.derivatives import STEP, Derivatives
from nedelsky.engine.grid import Grid
from nedelsky.engine.likelihood import Evaluation
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.inference.regression.estimation import Point

# Standard errors need fewer digits than estimates, and so nodes this much further apart.
COARSER = 1.3
# With this many parameters for each figure, a sum for each figure costs less than a gradient for each person.
PARAMETERS_A_FIGURE = 200


def coarser(grid: Grid) -> Grid:
    bounds = np.array([(axis.low, axis.high) for axis in grid.axes])
    return Grid.spanning(bounds, COARSER * np.array([axis.step for axis in grid.axes]))


def sensitivities(point: Point, evaluation: Evaluation, gain: Floats) -> Floats:
    """Figures by the parameters of the problem's marginal model: the derivative of each in each.

    The regression's gradient changes with an item parameter by the posterior covariance of the two
    complete-data scores. `gain` turns a change in that gradient into changes in the figures.
    `evaluation` is an evaluation of the same marginal model and sheets.
    """
    problem, model, grid = point.problem, point.model, evaluation.table.grid
    first, features = Derivatives(evaluation).first, model.features(grid.nodes[: model.n_traits])

    def work(persons: slice, _: Floats, likelihoods: Floats) -> Floats:
        rows, weights = problem.marginal.encoding.rows(persons), problem.weights[persons]
        posteriors = likelihoods * model.densities(point.x, persons, features)
        posteriors /= posteriors.sum(1, keepdims=True)
        gradients = model.complete_gradients(point.x, persons, grid.nodes)
        weighted_scores = (gradients - gradients @ posteriors[..., None]) * posteriors[:, None]
        moves = model.in_local_terms(gain, persons)

        def totals(masses: Floats, owners: Ints) -> Floats:
            # The kernel passes over nodes of no positive mass, so the two signs go separately.
            above, below = (first.totals(rows, (s * masses).clip(0), owners, weights) for s in (1, -1))
            return np.subtract(above, below, out=above)

        if first.n_columns > PARAMETERS_A_FIGURE * len(gain):
            together = np.zeros(len(rows), int)
            return np.vstack(
                [totals(masses, together) for masses in (moves @ weighted_scores).swapaxes(0, 1)]
            )
        apart = np.arange(len(rows))
        parts = (
            moves[..., k].T @ totals(weighted_scores[:, k], apart) for k in range(weighted_scores.shape[1])
        )
        return np.asarray(sum(parts))

    total = np.zeros((len(gain), first.n_columns))
    for part in problem.each_batch(grid, work):
        total += part
    return total


def scale_directions(marginal: MarginalModel) -> Floats:
    """Two rows: how the parameters change with the origin of the scale, and with the log of its unit."""
    x = marginal.layout.vector(marginal.parameters)
    return np.array([(marginal.rescaled(x, *frame) - x) / STEP for frame in ((STEP, 1.0), (0.0, 1 + STEP))])
