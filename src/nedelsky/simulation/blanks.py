"""Ways in which simulated people leave cells blank. Each gives about 30% blanks on a test of 20 items.

They are written person by person, apart from the joint model's table, so that they can test it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nedelsky.arrays import Bools, Floats
from nedelsky.models.base import logistic


@dataclass(frozen=True)
class Candidates:
    """`knows` is persons by items. The `second` group is the more prone to blanks."""

    theta: Floats
    second: Bools
    knows: Bools

    def trait(self, rng: np.random.Generator, correlation: float) -> Floats:
        """A column: higher in the second group, and correlated with ability within groups."""
        within = self.theta - np.where(
            self.second, self.theta[self.second].mean() if self.second.any() else 0, 0
        )
        noise = np.sqrt(1 - correlation**2) * rng.standard_normal(len(within))
        return np.asarray(correlation * within + noise + 0.8 * self.second)[:, None]


def _happens(logits: Floats, rng: np.random.Generator) -> Bools:
    return rng.random(logits.shape) < logistic(logits)[0]


def _by_propensity(people: Candidates, rng: np.random.Generator, *, level: float, delta: float) -> Bools:
    xi, n_items = people.trait(rng, -0.3), people.knows.shape[1]
    omits = _happens(rng.normal(level, 0.5, n_items) + 1.2 * xi + np.where(people.knows, delta, 0.0), rng)
    hazard = np.linspace(-3.0, -0.5, n_items) - np.log(n_items) - 0.3 * people.theta[:, None] + 0.7 * xi
    return omits | np.logical_or.accumulate(_happens(hazard, rng), axis=1)


def _at_random(people: Candidates, rng: np.random.Generator) -> Bools:
    """Only the group matters."""
    n_items, second = people.knows.shape[1], 0.7 * people.second[:, None]
    stops = _happens(np.linspace(-3.0, -0.5, n_items) - np.log(n_items) + second, rng)
    return _happens(rng.normal(-1.5, 0.5, n_items) + second, rng) | np.logical_or.accumulate(stops, axis=1)


def _out_of_time(people: Candidates, rng: np.random.Generator) -> Bools:
    """Items take longer when not known. Someone behind the clock skips such items, until time is up."""
    slowness, n_items = np.exp(0.35 * people.trait(rng, 0.2)[:, 0]), people.knows.shape[1]
    used, blank = np.zeros(len(slowness)), np.zeros_like(people.knows)
    for item, knows in enumerate(people.knows.T):
        skips = ~knows & _happens(-1.2 + 8 * (used - item) / n_items, rng)
        used += slowness * np.where(knows, 0.9, np.where(skips, 0.6, 1.4)) * rng.lognormal(0, 0.4, len(used))
        blank[:, item] = skips | (used > 1.1 * n_items)
    return blank


BLANKS: dict[str, Callable[[Candidates, np.random.Generator], Bools]] = {
    "unsure": partial(_by_propensity, level=-0.6, delta=-np.inf),
    "anyone": partial(_by_propensity, level=-1.9, delta=0.0),
    "random": _at_random,
    "time": _out_of_time,
}
