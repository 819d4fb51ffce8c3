"""Corrects expectation propagation for the shapes of the tilted distributions (Opper and others, 2013).

The true posterior is the Gaussian one times a factor `1 + e` for each trait: its tilted distribution over its
Gaussian margin. Each e is a series of Hermite polynomials. By Mehler's formula, the mean of a product of two
of them is a power series in the correlation of their traits. Products of three or more are left out.

Uncorrected, correlations between topics come out about 0.01 too low.
"""

from typing import Any, NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.lanes import WIDTH, kernel, larger, load, splat, store, total

# The highest degree of polynomial.
DEGREE = 6
# The series fails for a posterior with two humps. Beyond this size the correction is scaled back.
LARGEST = 0.3


class Room(NamedTuple):
    """Scratch for `correct`, which leaves there the log-likelihood's derivatives in the prior's moments.

    Attributes:
        hermite: Traits by degrees: each polynomial's mean under the tilted distribution.
        lent: The same shape: each one's coefficient in what the other traits' factors do to the margin.
        slope, curvature: The means of the first and second derivatives of the product of the factors.
    """

    by_mean: Floats
    by_covariance: Floats
    hermite: Floats
    roots: Floats
    slope: Floats
    curvature: Floats
    half: Floats
    change: Floats
    lent: Floats


@kernel
def padded(n_rows: int, size: int) -> Floats:
    """Zeros, with rows of whole lanes."""
    return np.zeros((n_rows, -(-size // WIDTH) * WIDTH))


@kernel
def room(size: int) -> Room:
    by_mean, roots, slope = np.empty(size), np.empty(size), np.empty(size)
    hermite, lent = np.empty((size, DEGREE + 1)), np.empty((size, DEGREE + 1))
    curvature, half, change = padded(size, size), padded(size, size), padded(size, size)
    return Room(by_mean, padded(size, size), hermite, roots, slope, curvature, half, change, lent)


@kernel
def correct(
    tilted: Floats, nodes: Floats, sites: Floats, mean: Floats, covariance: Floats, room: Room
) -> float:
    """Correct the posterior's `mean` and `covariance`, and return what to add to the log-likelihood."""
    by_mean, by_covariance, _, _, slope, curvature, half, change, _ = room
    size, ratio = len(mean), _expand(tilted, nodes, mean, covariance, room)
    _multiply(covariance, curvature, half)
    _multiply(half, covariance, change)
    moves, extra, largest = room.roots, room.hermite[:, 0], 0.0
    for a in range(size):
        moves[a] = 0.0
        for b in range(size):
            moves[a] += covariance[a, b] * slope[b]
        largest = max(largest, abs(change[a, a]) / covariance[a, a], abs(moves[a]) / covariance[a, a] ** 0.5)
    weight = min(1 / ratio, LARGEST / (largest + 1e-12))

    # A change in the prior reaches the posterior through the identity less the sites times its covariance.
    for a in range(size):
        by_mean[a], moves[a] = sites[a, 1] - sites[a, 0] * mean[a], weight * moves[a]
        extra[a] = weight * slope[a] - sites[a, 0] * moves[a]
    for a in range(size):
        for b in range(size):
            both = sites[a, 0] * sites[b, 0]
            gaussian = by_mean[a] * by_mean[b] + both * covariance[a, b] - sites[a, 0] * (a == b)
            bent = curvature[a, b] - sites[a, 0] * half[a, b] - sites[b, 0] * half[b, a] + both * change[a, b]
            by_covariance[a, b] = (
                gaussian + by_mean[a] * extra[b] + extra[a] * by_mean[b] + weight * bent
            ) / 2
            covariance[a, b] += weight * change[a, b] - moves[a] * moves[b]
    for a in range(size):
        mean[a], by_mean[a] = mean[a] + moves[a], by_mean[a] + extra[a]
    return float(np.log(ratio))


@kernel
def reshape(
    tilted: Floats, s: int, nodes: Floats, mean: float, variance: float, room: Room, out: Floats, n: int
) -> None:
    """Write trait s's corrected margin, which has this mean and variance, to row n of `out`."""
    unit, third, fourth = splat(variance**-0.5), splat(room.lent[s, 3]), splat(room.lent[s, 4])
    masses = firsts = seconds = splat(0.0)
    for node in range(0, nodes.shape[1], WIDTH):
        z = (load(nodes, 0, node) - splat(mean)) * unit
        lent = third * z * (z * z - splat(3.0)) + fourth * (z * z * (z * z - splat(6.0)) + splat(3.0))
        mass = load(tilted, s, node) * _factor(lent)
        store(out, n, node, mass)
        masses, firsts, seconds = masses + mass, firsts + mass * z, seconds + mass * z * z
    linear, square = -total(firsts) / total(masses), (1 - total(seconds) / total(masses)) / 2
    masses = splat(0.0)
    for node in range(0, nodes.shape[1], WIDTH):
        z = (load(nodes, 0, node) - splat(mean)) * unit
        store(
            out,
            n,
            node,
            load(out, n, node) * _factor(z * splat(linear) + (z * z - splat(1.0)) * splat(square)),
        )
        masses = masses + load(out, n, node)
    scale = splat(1 / total(masses))
    for node in range(0, nodes.shape[1], WIDTH):
        store(out, n, node, load(out, n, node) * scale)


@kernel
def _factor(change: Any) -> Any:
    """1 plus the change in each lane. In the tails a polynomial is no guide, so it is kept from 0.1 to 3."""
    return splat(3.0) - larger(splat(3.0) - larger(splat(1.0) + change, splat(0.1)), splat(0.0))


@kernel
def _expand(tilted: Floats, nodes: Floats, mean: Floats, covariance: Floats, room: Room) -> float:
    """Fill in the `slope` and the `curvature`, and return the mean of the product of the factors."""
    _, _, hermite, roots, slope, curvature, _, _, lent = room
    lent[:] = 0.0
    for s in range(len(mean)):
        roots[s] = covariance[s, s] ** -0.5
        _hermite_means(tilted, s, nodes, mean[s], roots[s], hermite)
        slope[s], curvature[s, s] = hermite[s, 1], hermite[s, 2]
    ratio = 1.0
    for s in range(len(mean)):
        for t in range(s):
            correlation = covariance[s, t] * roots[s] * roots[t]
            term, cross = correlation**2 / 2, 0.0
            for k in range(3, DEGREE + 1):
                product = hermite[s, k] * hermite[t, k]
                cross += term * product
                term *= correlation / k
                ratio += term * product
                lent[s, k], lent[t, k] = lent[s, k] + term * hermite[t, k], lent[t, k] + term * hermite[s, k]
                if k + 1 <= DEGREE:
                    slope[s] += term * hermite[s, k + 1] * hermite[t, k]
                    slope[t] += term * hermite[t, k + 1] * hermite[s, k]
                if k + 2 <= DEGREE:
                    curvature[s, s] += term * hermite[s, k + 2] * hermite[t, k]
                    curvature[t, t] += term * hermite[t, k + 2] * hermite[s, k]
            curvature[s, t] = curvature[t, s] = cross * roots[s] * roots[t]
    for s in range(len(mean)):
        slope[s], curvature[s, s] = slope[s] * roots[s], curvature[s, s] * roots[s] ** 2
    return min(max(ratio, 1 - LARGEST), 1 + LARGEST)


@kernel
def _hermite_means(tilted: Floats, s: int, nodes: Floats, mean: float, unit: float, out: Floats) -> None:
    m0 = m1 = m2 = m3 = m4 = m5 = m6 = splat(0.0)
    for node in range(0, nodes.shape[1], WIDTH):
        mass, z = load(tilted, s, node), (load(nodes, 0, node) - splat(mean)) * splat(unit)
        square = z * z
        second, fourth = mass * square, mass * square * square
        m0, m1, m2, m3 = m0 + mass, m1 + mass * z, m2 + second, m3 + second * z
        m4, m5, m6 = m4 + fourth, m5 + fourth * z, m6 + fourth * square
    scale = 1 / total(m0)
    z1, z2, z3, z4 = total(m1) * scale, total(m2) * scale, total(m3) * scale, total(m4) * scale
    out[s, 1], out[s, 2], out[s, 3], out[s, 4] = z1, z2 - 1, z3 - 3 * z1, z4 - 6 * z2 + 3
    out[s, 5], out[s, 6] = total(m5) * scale - 10 * z3 + 15 * z1, total(m6) * scale - 15 * z4 + 45 * z2 - 15


@kernel
def _multiply(left: Floats, right: Floats, product: Floats) -> None:
    """At this size, a call to BLAS costs more than the product."""
    for a in range(len(left)):
        for b in range(0, right.shape[1], WIDTH):
            sums = splat(0.0)
            for k in range(len(left)):
                sums = sums + splat(left[a, k]) * load(right, k, b)
            store(product, a, b, sums)
