"""The paper's estimator of the plain model: a generalised EM over each person's total eliminations `r`.

This is section 6 and the Laplace appendix, with their misprints corrected. It shares no arithmetic with the
engine or the item models, so that each checks the other. Given `r`, a sheet says no more about ability, so

    P(sheet) = sum over r of  P(sheet, r | centre) * P(r) / P(r | centre)

at any one ability `centre`. The first factor is a convolution over the items; the second holds the integrals.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, log_expit, logsumexp

from nedelsky import progress
from nedelsky.arrays import Floats, Ints

# Beyond this, the chances of extreme totals underflow.
MOST_DISTRACTORS = 600
# On the sum of gradient^2 / curvature. EM is slow, so this must lie far below the precision wanted.
TOLERANCE, MOST_CYCLES = 1e-7, 400
# Where an optimum lies at infinity, the estimates stop here.
WALL, LOG_SD_WALL = 25.0, 4.0
CHUNK_CELLS = 2**21


class Integrals(NamedTuple):
    """For each total: `log(P(r) / P(r | centre))`, and a posterior on `nodes` that are each so `blurred`."""

    log_ratio: Floats
    nodes: Floats
    posterior: Floats
    blurred: Floats


Integrator = Callable[[Floats, float, float], Integrals]
"""From `zeta` and the mean and SD of ability, on a scale whose 0 is the centre."""


def by_quadrature(zeta: Floats, mean: float, sd: float) -> Integrals:
    narrowest = (len(zeta) / 4 + sd**-2) ** -0.5
    nodes, step = np.linspace(mean - 8 * sd, mean + 8 * sd, int(20 * sd / narrowest) + 1, retstep=True)
    logs = _log_integrand(np.arange(len(zeta) + 1)[:, None], nodes, zeta, mean, sd) + np.log(step)
    total = logsumexp(logs, axis=1)
    return Integrals(total, nodes, np.exp(logs - total[:, None]), np.zeros_like(nodes))


def by_laplace(zeta: Floats, mean: float, sd: float) -> Integrals:
    """Each total's posterior is taken at its mode. The SD's update keeps its width, or would shrink."""
    totals = np.arange(len(zeta) + 1)
    # By bisection, since Newton's method can diverge from the paper's start.
    modes = mean + sd**2 * (totals - len(zeta) / 2)
    for reach in sd**2 * len(zeta) / 2.0 ** np.arange(2, 50):
        modes += reach * np.sign(totals - expit(modes[:, None] - zeta).sum(1) - (modes - mean) / sd**2)
    p = expit(modes[:, None] - zeta)
    variance = 1 / ((p * (1 - p)).sum(1) + sd**-2)
    logs = _log_integrand(totals, modes, zeta, mean, sd) + np.log(2 * np.pi * variance) / 2
    return Integrals(logs, modes, np.eye(len(totals)), variance)


def _log_integrand(totals: Ints, theta: Floats, zeta: Floats, mean: float, sd: float) -> Floats:
    none_out = (log_expit(zeta - theta[:, None]) - log_expit(zeta)).sum(1)
    return np.asarray(
        totals * theta + none_out - ((theta - mean) / sd) ** 2 / 2 - np.log(2 * np.pi * sd**2) / 2
    )


class Step(NamedTuple):
    """The next estimates; and the log-likelihood, and Q's gradient and curvature, at the present ones."""

    x: Floats
    loglik: float
    gradient: Floats
    curvature: Floats


@dataclass(frozen=True, eq=False)
class PaperEM:
    """Estimates are one vector: every `zeta`, item by item, then the groups' means, then their log SDs.

    Attributes:
        sizes: Each item's number of distractors.
        choices: Sheets by items: 0 for the key, a distractor's number, or -1 for no answer.
        groups, weights: One for each sheet. The first group's mean stays where it starts.
    """

    sizes: Ints
    choices: Ints
    groups: Ints
    weights: Floats
    integrate: Integrator

    def split(self, x: Floats) -> list[Floats]:
        return np.split(x, self.sizes.sum() + np.array([0, self.groups.max() + 1]))

    def solve(self, x: Floats) -> tuple[Floats, bool]:
        """The fixed point, and whether it was reached.

        EM converges slowly, so every two steps are extrapolated (SQUAREM).
        """
        here, longest = self.step(x), 4.0
        for cycle in range(MOST_CYCLES):
            if (here.gradient**2 / here.curvature).sum() < TOLERANCE:
                return x, True
            progress.report("Fitting", cycle / (cycle + 20))
            second = self.step(here.x)
            first, second_difference = here.x - x, second.x - 2 * here.x + x
            length = np.sqrt(
                (first**2 @ here.curvature) / (second_difference**2 @ here.curvature + 1e-300)
            ).clip(1, longest)
            leap = self.step(self._walled(x + 2 * length * first + length**2 * second_difference)).x
            # Laplace's steps do not quite maximise its likelihood, so a small fall is no sign of trouble.
            if (landed := self.step(leap)).loglik > second.loglik - 1:
                x, here, longest = leap, landed, max(longest, 4 * length)
            else:
                x, here, longest = here.x, second, max(length / 4, 1.0)
        return x, False

    def step(self, x: Floats) -> Step:
        """An E-step; then one Newton step for each `zeta` (eqs. 38-40), and the new populations (eq. 43)."""
        zeta, means, log_sds = self.split(x)
        centre = np.median(zeta)
        parts = [
            self.integrate(zeta - centre, *each) for each in zip(means - centre, np.exp(log_sds), strict=True)
        ]
        loglik, totals, eliminated = self._expect(zeta - centre, np.array([p.log_ratio for p in parts]))

        expected, variance, moments = np.zeros_like(zeta), np.full_like(zeta, 1e-300), []
        for part, each in zip(parts, totals, strict=True):
            people, theta = each @ part.posterior, part.nodes + centre
            p = expit(theta[:, None] - zeta)
            expected, variance = expected + people @ p, variance + people @ (p * (1 - p))
            moments.append(np.stack([theta, theta**2 + part.blurred]) @ people / people.sum())
        (first, second), n = np.transpose(moments), totals.sum(1)
        new_means = np.r_[means[0], first[1:]]
        new_log_sds = np.log(second - 2 * first * new_means + new_means**2) / 2
        # A whole Newton step can overshoot wildly.
        new = np.r_[zeta + ((expected - eliminated) / variance).clip(-1, 1), new_means, new_log_sds]
        curvature = np.r_[variance, n * np.exp(-2 * log_sds), 2 * n]
        gradient = np.r_[expected - eliminated, ((new - x) * curvature)[len(zeta) :]]
        return Step(self._walled(new), loglik, gradient, curvature)

    def _walled(self, x: Floats) -> Floats:
        walls = np.where(np.arange(len(x)) < len(x) - self.groups.max() - 1, WALL, LOG_SD_WALL)
        return x.clip(-walls, walls)

    def _expect(self, zeta: Floats, log_ratios: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, each group's count of each total, and each distractor's of eliminations."""
        items = [_Item.of(each) for each in np.split(zeta, self.sizes.cumsum()[:-1])]
        loglik, totals, eliminated = 0.0, np.zeros_like(log_ratios), np.zeros_like(zeta)
        n_chunks = -(-self.choices.size * len(zeta) // CHUNK_CELLS)
        for who in np.array_split(np.arange(len(self.choices)), min(n_chunks, len(self.choices))):
            chosen, weights = list(zip(items, self.choices[who].T, strict=True)), self.weights[who]
            # Totals by sheets: their chances over the first so many items, given the sheet and the centre.
            so_far = [np.ones((1, len(who)))]
            for item, choice in chosen:
                terms, width = item.by_total[choice], item.by_total.shape[1]
                so_far.append(np.zeros((len(so_far[-1]) + width - 1, len(who))))
                for k in range(width):
                    so_far[-1][k : k + len(so_far[-2])] += so_far[-2] * terms[:, k].copy()
                loglik += float(weights @ item.log_chance[choice])
            chances, ratios = so_far.pop(), log_ratios[self.groups[who]].T
            logs = logsumexp(ratios + np.log(chances + 1e-305), axis=0)
            later = weights * np.exp(ratios - logs)
            loglik += float(weights @ logs)
            np.add.at(totals, self.groups[who], (later * chances).T)
            counts = []
            for item, choice in reversed(chosen):
                windows = sliding_window_view(later, item.by_total.shape[1], axis=0)
                rates = np.einsum("rn,rnk->nk", so_far.pop(), windows)
                counts.append(np.einsum("nk,nkh->h", rates, item.eliminations[choice]))
                later = np.einsum("rnk,kn->rn", windows, item.by_total.T[:, choice])
            eliminated += np.concatenate(counts[::-1])
        return loglik, totals, eliminated


class _Item(NamedTuple):
    """At the centre, for each choice and then for no answer.

    Attributes:
        by_total: Given the choice, the chance of each number of eliminations.
        eliminations: The part of that in which each distractor is among them.
    """

    log_chance: Floats
    by_total: Floats
    eliminations: Floats

    @classmethod
    def of(cls, zeta: Floats) -> _Item:
        gone = np.array(list(product([0.0, 1.0], repeat=len(zeta))))
        left = np.vstack([np.ones(len(gone)), 1 - gone.T])
        joint = np.vstack([left / left.sum(0), left[0]]) * expit(zeta * (1 - 2 * gone)).prod(1)
        given = (joint / joint.sum(1, keepdims=True))[:, None] * (
            gone.sum(1) == np.arange(len(left))[:, None]
        )
        return cls(np.log(joint.sum(1)), given.sum(2), given @ gone)
