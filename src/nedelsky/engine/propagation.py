"""Integrates one likelihood curve for each trait against a correlated normal, with no product grid.

Expectation propagation (Minka, 2001) puts a Gaussian *site*, `exp(shift * x - precision * x**2 / 2)`, for
each curve. The *cavity* is the posterior without that site, and the *tilted* distribution is the cavity times
the true curve. Sites are adjusted until every tilted distribution has the posterior's mean and variance.
`edgeworth` then allows for the rest of their shapes.

No covariance is ever inverted, so traits may correlate perfectly.
"""

from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine import edgeworth
from nedelsky.engine.grid import Axis
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# A site is adjusted while its tilted mean or SD is this many SDs out. The correction takes in what is left.
MISMATCH, MOST_SWEEPS = 0.01, 30
# A curve that levels off has a site of negative precision. Cavities keep this share of the prior's.
LEAST_PRECISION = 0.1
# A cavity's density is cut off at this share of its value at the posterior mean.
TAIL = 1e-30


class Normals(NamedTuple):
    """People's priors.

    Attributes:
        means: Persons by traits.
        covariance, stretches: A person's covariance is this one times their stretch.
        shares: Persons by traits: the weights of a composite, if there is one more curve, which is of that.
            Otherwise it has no columns.
    """

    means: Floats
    covariance: Floats
    stretches: Floats
    shares: Floats


class Integrals(NamedTuple):
    """What `integrate` finds, with a row for each person.

    Attributes:
        logliks: The logarithm of the integral.
        means, covariances: Those of the posterior.
        by_mean, by_covariance: The derivatives of `logliks` in the person's prior mean and covariance.
    """

    logliks: Floats
    means: Floats
    covariances: Floats
    by_mean: Floats
    by_covariance: Floats


def integrate(curves: Floats, axis: Axis, priors: Normals, sites: Floats) -> Integrals:
    """Integrate some people's curves, and overwrite each with the posterior of its trait.

    Args:
        curves: Curves by persons by the nodes of the `axis`.
        axis: The nodes. They must be no further apart than about one posterior SD.
        priors: The people's priors.
        sites: Persons by curves by precision and shift. They are updated, and zeros will do for a start.
    """
    size, n_traits = priors.means.shape
    vectors, matrices = np.empty((2, size, n_traits)), np.empty((2, size, n_traits, n_traits))
    found = Integrals(np.empty(size), vectors[0], matrices[0], vectors[1], matrices[1])
    _integrate(curves, axis.nodes[None], Normals(*map(np.ascontiguousarray, priors)), sites, found)
    return found


@kernel
def _integrate(curves: Floats, nodes: Floats, priors: Normals, sites: Floats, found: Integrals) -> None:
    size, n_traits = len(curves), len(priors.covariance)
    mean, floors, logs = np.empty(size), np.empty(size), np.empty(size)
    covariance, spare = edgeworth.padded(size, size), edgeworth.padded(1, size)
    tilted, room = np.empty((size, curves.shape[2])), edgeworth.room(size)
    n_persons, flat = curves.shape[1], curves.reshape(-1, curves.shape[2])
    for n in range(n_persons):
        own, shares = sites[n], priors.shares[n]
        _set_prior(priors, n, mean, covariance)
        for s in range(size):
            floors[s] = LEAST_PRECISION / covariance[s, s]
        loglik = _take_in_all(own, mean, covariance, spare)
        for sweep in range(MOST_SWEEPS + 1):
            is_settled = True
            for s in range(size):
                centre, variance = mean[s], covariance[s, s]
                cavity = max(1 / variance - own[s, 0], floors[s])
                pull = own[s, 0] * centre - own[s, 1]
                logs[s], moved, spread = _tilt(
                    flat, s * n_persons + n, nodes, centre, cavity, pull, tilted, s
                )
                logs[s] += (pull - own[s, 1]) * centre / 2
                mismatch = max(moved**2 / variance, (spread / variance - 1) ** 2 / 4)
                if mismatch > MISMATCH**2 and sweep < MOST_SWEEPS:
                    # Later sweeps take shorter steps, so that a curve with two humps cannot keep them going.
                    share, is_settled = min(1.0, 5 / (1 + sweep)), False
                    precision = share * (1 / spread - 1 / variance)
                    shift = share * ((centre + moved) / spread - centre / variance)
                    loglik += _take_in(s, precision, shift, mean, covariance, spare)
                    own[s, 0], own[s, 1] = own[s, 0] + precision, own[s, 1] + shift
            if is_settled:
                break

        for s in range(size):
            loglik += logs[s] + np.log((nodes[0, 1] - nodes[0, 0]) / np.sqrt(2 * np.pi * covariance[s, s]))
        found.logliks[n] = loglik + edgeworth.correct(tilted, nodes, own, mean, covariance, room)
        for s in range(size):
            edgeworth.reshape(tilted, s, nodes, mean[s], covariance[s, s], room, flat, s * n_persons + n)
        by_mean, by_covariance = room.by_mean, room.by_covariance
        for a in range(n_traits):
            found.means[n, a], found.by_mean[n, a] = mean[a], by_mean[a]
            for b in range(n_traits):
                found.covariances[n, a, b] = covariance[a, b]
                found.by_covariance[n, a, b] = by_covariance[a, b]
        for a in range(len(shares)):
            found.by_mean[n, a] += shares[a] * by_mean[-1]
            for b in range(n_traits):
                through = by_covariance[-1, b] + by_covariance[-1, n_traits] * shares[b]
                found.by_covariance[n, a, b] += shares[a] * through + shares[b] * by_covariance[-1, a]


@kernel
def _set_prior(priors: Normals, n: int, mean: Floats, covariance: Floats) -> None:
    """Any composite is one more trait, which follows exactly from the others."""
    n_traits, shares = len(priors.covariance), priors.shares[n]
    mean[-1], covariance[-1] = 0.0, 0.0
    for a in range(n_traits):
        mean[a] = priors.means[n, a]
        for b in range(n_traits):
            covariance[a, b] = priors.stretches[n] * priors.covariance[a, b]
    for a in range(len(shares)):
        mean[-1] += shares[a] * mean[a]
        for b in range(n_traits):
            covariance[-1, a] += shares[b] * covariance[a, b]
        covariance[a, n_traits] = covariance[-1, a]
        covariance[-1, n_traits] += shares[a] * covariance[-1, a]


@kernel
def _take_in_all(sites: Floats, mean: Floats, covariance: Floats, spare: Floats) -> float:
    """`_take_in` each site. Those of negative precision come last, and are dropped if no longer possible."""
    loglik = 0.0
    for are_negative in (False, True):
        for s in range(len(sites)):
            if (sites[s, 0] < 0) != are_negative or sites[s, 0] == 0:
                continue
            if 1 + sites[s, 0] * covariance[s, s] < LEAST_PRECISION:
                sites[s] = 0.0
            else:
                loglik += _take_in(s, sites[s, 0], sites[s, 1], mean, covariance, spare)
    return loglik


@kernel
def _take_in(s: int, precision: float, shift: float, mean: Floats, covariance: Floats, row: Floats) -> float:
    """Multiply the posterior by a site on trait s. Returns the logarithm of the site's mean under it."""
    centre, variance = mean[s], covariance[s, s]
    kept = 1 / (1 + precision * variance)
    for b in range(0, row.shape[1], WIDTH):
        store(row, 0, b, load(covariance, s, b))
    for a in range(len(mean)):
        mean[a] += row[0, a] * (shift - precision * centre) * kept
        loss = splat(row[0, a] * precision * kept)
        for b in range(0, row.shape[1], WIDTH):
            store(covariance, a, b, load(covariance, a, b) - loss * load(row, 0, b))
    exponent = shift * centre - precision * centre**2 / 2 + shift**2 * variance / 2
    return float(np.log(kept) / 2 + kept * exponent)


@kernel
def _tilt(
    curves: Floats, n: int, nodes: Floats, centre: float, cavity: float, pull: float, tilted: Floats, s: int
) -> tuple[float, float, float]:
    """Write curve n times `exp(pull * d - cavity * d**2 / 2)`, where d is the distance from the `centre`.

    Returns:
        The logarithm of its sum, its mean d, and its variance.
    """
    size, step = nodes.shape[1], nodes[0, 1] - nodes[0, 0]
    nearest = min(max(int((centre - nodes[0, 0]) / step + 0.5), 0), size - 1)
    away = nodes[0, nearest] - centre
    # On evenly spaced nodes, the ratios of a normal density's neighbouring values form a geometric series.
    decay = np.exp(-cavity * step**2)
    rise = np.exp(step * (pull - cavity * (away + step / 2)))
    for node in range(0, size, WIDTH):
        store(tilted, s, node, splat(0.0))
    density, ratio, node = 1.0, rise, nearest
    while node < size and density > TAIL:
        tilted[s, np.uint64(node)] = density
        density, ratio, node = density * ratio, ratio * decay, node + 1
    density, ratio, node = decay / rise, decay**2 / rise, nearest - 1
    while node >= 0 and density > TAIL:
        tilted[s, np.uint64(node)] = density
        density, ratio, node = density * ratio, ratio * decay, node - 1

    masses, firsts, seconds = splat(0.0), splat(0.0), splat(0.0)
    for node in range(0, size, WIDTH):
        mass = load(tilted, s, node) * (load(curves, n, node) + splat(1e-200))
        distance = load(nodes, 0, node) - splat(centre)
        store(tilted, s, node, mass)
        masses, firsts, seconds = (
            masses + mass,
            firsts + mass * distance,
            seconds + mass * distance * distance,
        )
    moved = total(firsts) / total(masses)
    spread = max(total(seconds) / total(masses) - moved**2, step**2 / 16)
    return np.log(total(masses)) + away * (pull - cavity * away / 2), moved, spread
