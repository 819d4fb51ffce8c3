"""The Nedelsky family (Bechger, Maris, Verstralen and Verhelst, 2003).

Distractor h is eliminated with chance `p_h = logistic(slope_h * theta - zeta_h)`, independently of the
others. The person guesses among the survivors in proportion to `tau`; the key's is 1.
"""

from functools import cache

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.models.base import SCALE, ItemModel, Parameter, Values, logistic, logit

ZETA = Parameter("zeta", "distractor", typical=-1.0, between=1.5, within=1.5)


@cache
def subsets(n_distractors: int) -> Floats:
    """Distractors by subsets: 1 where the distractor is eliminated."""
    return (np.arange(2**n_distractors) >> np.arange(n_distractors)[:, None] & 1).astype(float)


def subset_chances(p: Floats, q: Floats) -> Floats:
    """From items by distractors by nodes, to items by subsets by nodes."""
    chances = np.ones_like(p[:, :1])
    for h in range(p.shape[1]):
        chances = np.concatenate([chances * q[:, h, None], chances * p[:, h, None]], axis=1)
    return chances


def guessing(tau: Floats) -> Floats:
    """The chance of each option once a subset is eliminated: items by options by subsets."""
    survivors = tau[:, :, None] * (1 - subsets(tau.shape[1]))
    weights = np.concatenate([np.ones_like(survivors[:, :1]), survivors], axis=1)
    return np.asarray(weights / weights.sum(1, keepdims=True))


def given_choice(traits: Floats, guess: Floats, chances: Floats, prob: Floats) -> Floats:
    """The mean of a subset's traits, given the option chosen: items by traits by options by nodes."""
    joint = traits[..., None, :] * guess[:, None]
    sums: Floats = joint.reshape(len(guess), -1, guess.shape[2]) @ chances
    return sums.reshape(len(prob), -1, *prob.shape[1:]) / prob[:, None]


def _chained(by_logit: Floats, slope: Floats, theta: Floats) -> list[Floats]:
    """From derivatives in each distractor's logit, to those in the log slopes and in `zeta`."""
    by_slope = by_logit if slope.shape[1] > 1 else by_logit.sum(1, keepdims=True)
    return [by_slope * (slope[..., None] * theta)[:, :, None], -by_logit]


class Elimination(ItemModel):
    """What the family shares. A member says which slopes it has, and whether `tau` is free."""

    slope: Parameter
    guesses = True

    def start(self, shares: Floats) -> Values:
        # Surviving with chance q, a distractor is chosen about q / (1.6 - 0.6 q) times as often as the key.
        ratio = np.minimum(shares[:, 1:] / shares[:, :1], 0.8)
        return {"zeta": 1.3 * logit(1.6 * ratio / (1 + 0.6 * ratio))}

    def curves(self, values: Values, theta: Floats) -> Curves:
        slope, p, guess, chances, prob = self._mixture(values, theta)
        n_distractors = p.shape[1]
        by_logit = given_choice(subsets(n_distractors), guess, chances, prob) - p[:, :, None]
        dlog = _chained(by_logit, slope, theta)
        if "log_tau" in values:
            chosen = np.eye(n_distractors + 1)[1:, :, None]
            dlog.append(chosen - given_choice(guess[:, 1:], guess, chances, prob))
        return Curves(prob, np.concatenate(dlog, axis=1))

    def chances(self, values: Values, theta: Floats) -> Floats:
        return self._mixture(values, theta)[-1]

    def reframed(self, values: Values, shift: float, stretch: float) -> Values:
        log_slope = values[self.slope.name]
        return {
            self.slope.name: log_slope + np.log(stretch),
            "zeta": values["zeta"] - np.exp(log_slope) * shift,
        }

    def knowing(self, values: Values, theta: Floats) -> Curves:
        """To know is to eliminate every distractor."""
        slope, p, q = self._eliminating(values, theta)
        dlog = _chained(q[:, :, None], slope, theta) + [np.zeros_like(q[:, :, None])] * ("log_tau" in values)
        return Curves(p.prod(1, keepdims=True), np.concatenate(dlog, axis=1))

    def eliminated(self, values: Values, theta: Floats) -> tuple[Floats, Floats]:
        """Each distractor's chance of elimination in each state (see `Family.states`), and overall."""
        _, p, guess, chances, _ = self._mixture(values, theta)
        guess[:, :, -1] = 0.0  # the last subset is knowing
        unsure = given_choice(subsets(p.shape[1]), guess, chances, guess @ chances)
        return np.concatenate([np.ones_like(unsure[:, :, :1]), unsure], axis=2), p

    def _eliminating(self, values: Values, theta: Floats) -> tuple[Floats, ...]:
        slope = np.exp(values[self.slope.name])
        return slope, *logistic(slope[..., None] * theta - values["zeta"][..., None])

    def _mixture(self, values: Values, theta: Floats) -> tuple[Floats, ...]:
        slope, p, q = self._eliminating(values, theta)
        guess = guessing(np.exp(values.get("log_tau", np.zeros_like(values["zeta"]))))
        chances = subset_chances(p, q)
        return slope, p, guess, chances, guess @ chances


class Plain(Elimination):
    """The paper's model. Its slopes are all 1 and its SD is free, which is one common slope at SD 1."""

    name = "nedelsky"
    slope = Parameter(SCALE, "test", typical=0.3, between=0.5)
    parameters = (slope, ZETA)

    def describe(self, values: Values) -> tuple[Values, Values]:
        return {"difficulty": values["zeta"].mean(1)}, {"zeta": values["zeta"]}


class Sloped(Elimination):
    """One slope an item (eq. 19)."""

    name = "nedelsky-slope"
    slope = Parameter("log_slope", "item", typical=0.3, between=0.5)
    parameters = (slope, ZETA)

    def describe(self, values: Values) -> tuple[Values, Values]:
        slope, zeta = np.exp(values["log_slope"][:, 0]), values["zeta"]
        return {"slope": slope, "difficulty": zeta.mean(1) / slope}, {"zeta": zeta}


class Full(Elimination):
    """A slope and an attractiveness for each distractor (eqs. 16 and 19)."""

    name = "nedelsky-full"
    slope = Parameter("log_slope", "distractor", typical=0.3, between=0.5, within=0.25)
    # Pinned to the paper's tau of 1: left free, every tau rises to fit noise, and ability warps to match.
    log_tau = Parameter("log_tau", "distractor", typical=0.0, between=0.5, within=0.5, pinned=True)
    parameters = (slope, ZETA, log_tau)

    def describe(self, values: Values) -> tuple[Values, Values]:
        slope, zeta = np.exp(values["log_slope"].mean(1)), values["zeta"]
        return (
            {"slope": slope, "difficulty": zeta.mean(1) / slope},
            {"slope": np.exp(values["log_slope"]), "zeta": zeta, "tau": np.exp(values["log_tau"])},
        )
