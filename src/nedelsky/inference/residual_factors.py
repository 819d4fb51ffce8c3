"""What each answer contributes to the pairs of items that it is in.

Each of a pair's `PairSums` adds up products of a factor from each of its answers. The factors are, in order:
the residual in credit; `DEGREE` terms of the expected credit's variation over the posterior; one each for
the variance and the third cumulant; the squared residual; and 1. Two together carry the weight.
"""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.inference.answers import RAREST
from nedelsky.lanes import WIDTH, kernel, larger, load, splat, store, total

# The covariance of two expected credits is summed over this many orthogonal polynomials.
DEGREE = 3
VARIANCE, CUMULANT, SQUARE, ANSWERED = range(DEGREE + 1, WIDTH)


@kernel
def fill_basis(posteriors: Floats, theta: Floats, basis: Floats) -> None:
    """Each posterior times the polynomials that are orthonormal under it, by Stieltjes's recurrence.

    `theta` is the nodes, as one row. `basis` has everyone's of degree 0, then of degree 1, and so on.
    """
    n_nodes, n_persons = posteriors.shape[1], len(basis) // (DEGREE + 1)
    polynomials = np.zeros((DEGREE + 2, n_nodes))
    polynomials[1] = 1.0
    for n in range(len(posteriors)):
        centre, fall, before = 0.0, 0.0, 1.0
        for k in range(DEGREE + 1):
            square, moment = splat(0.0), splat(0.0)
            for node in range(0, n_nodes, WIDTH):
                value = splat(1.0)
                if k:
                    value = (load(theta, 0, node) - splat(centre)) * load(polynomials, k, node)
                    value = value - splat(fall) * load(polynomials, k - 1, node)
                    store(polynomials, k + 1, node, value)
                weighted = load(posteriors, n, node) * value * value
                square, moment = square + weighted, moment + weighted * load(theta, 0, node)
            norm = total(square) + RAREST * before
            centre, fall, before = total(moment) / norm, norm / before, norm
            scale = splat(1 / np.sqrt(norm))
            for node in range(0, n_nodes, WIDTH):
                value = load(posteriors, n, node) * load(polynomials, k + 1, node)
                store(basis, k * n_persons + n, node, value * scale)


@kernel
def finish(weights: Floats, squares: Floats, cubes: Floats, factors: Floats) -> None:
    """Work out the `factors`, which are laid out like the basis, with a column for each answer.

    On entry the first `DEGREE + 1` hold the expected credit's sums over the basis, `SQUARE` the credit, and
    `ANSWERED` a 1 for each answer. `squares` and `cubes` are the credit's expected powers.
    """
    size = len(factors) // WIDTH
    for n in range(size):
        root = splat(np.sqrt(weights[n]))
        for a in range(0, factors.shape[1], WIDTH):
            mean, square, cube = load(factors, n, a), load(squares, n, a), load(cubes, n, a)
            first, second = load(factors, size + n, a), load(factors, 2 * size + n, a)
            variance = larger(square - mean * mean, splat(RAREST))
            cumulant = cube - splat(3.0) * mean * square + splat(2.0) * mean * mean * mean
            # The share of the residual that is left once the answer has moved the posterior.
            kept = larger(splat(1.0) - (first * first + second * second) / variance, splat(0.0))
            residual = load(factors, SQUARE * size + n, a) - mean
            share = load(factors, ANSWERED * size + n, a) * root

            store(factors, n, a, residual * share)
            for k in range(1, DEGREE + 1):
                store(factors, k * size + n, a, load(factors, k * size + n, a) * share)
            store(factors, VARIANCE * size + n, a, variance * kept * share * share)
            store(factors, CUMULANT * size + n, a, cumulant * kept * kept * share * share * share)
            store(factors, SQUARE * size + n, a, residual * residual * share)
            store(factors, ANSWERED * size + n, a, share)
