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
    """The `second` group is the more prone to blanks.

    `knows` and `right` are persons by items: whether the answer is known, and would be right if given.
    """

    theta: Floats
    second: Bools
    knows: Bools
    right: Bools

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


def _cautious(people: Candidates, rng: np.random.Generator) -> Bools:
    """Under negative marking, people answer only if their confidence passes a threshold of their own.

    Knowing gives the most confidence, a hunch that is right gives some, and the able have more throughout.
    """
    looks_easy = rng.normal(0, 0.4, people.knows.shape[1])
    confidence = 1.5 * people.knows + 0.5 * people.right + 0.3 * people.theta[:, None] + looks_easy
    return np.asarray(confidence + rng.standard_normal(confidence.shape) < 0.7 * people.trait(rng, 0.0))


def _in_two_rounds(people: Candidates, rng: np.random.Generator) -> Bools:
    """People put off most of what they do not know, and come back to it in order while time lasts."""
    shape = people.knows.shape
    put_off = rng.random(shape) < np.where(people.knows, 0.1, 0.8)
    work = np.where(people.knows, 0.8, 1.6) * rng.lognormal(0, 0.4, shape)
    first_round = np.where(put_off, 0.3, work).cumsum(1)
    second_round = first_round[:, -1:] + (put_off * work).cumsum(1)
    allowed = 1.1 * shape[1] * np.exp(-0.3 * people.trait(rng, 0.0))
    return np.asarray(np.where(put_off, second_round, first_round) > allowed)


BLANKS: dict[str, Callable[[Candidates, np.random.Generator], Bools]] = {
    "unsure": partial(_by_propensity, level=-0.6, delta=-np.inf),
    "anyone": partial(_by_propensity, level=-1.9, delta=0.0),
    "random": _at_random,
    "time": _out_of_time,
    "cautious": _cautious,
    "rounds": _in_two_rounds,
}
