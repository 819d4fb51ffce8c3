"""What the Nedelsky family shares: independent insights rule out distractors, and the person then guesses.

Insight h comes with chance `logistic(slope_h * theta - zeta_h)`. In most members it rules out distractor h.
Probabilities are exact sums over the subsets of insights, taken as matrix products.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.engine.factors import Curves
from nedelsky.engine.likelihood import SMALLEST
from nedelsky.models.base import ItemModel, Parameter, Values, logistic, logit

ZETA = Parameter("zeta", "distractor", typical=-1.0, between=1.5, within=1.5, locates=True)


@cache
def subsets(size: int) -> Floats:
    """Members by subsets: 1 where the subset has the member."""
    return (np.arange(2**size) >> np.arange(size)[:, None] & 1).astype(float)


def subset_chances(p: Floats, q: Floats) -> Floats:
    """From items by members by nodes, to items by subsets by nodes."""
    chances = np.ones_like(p[:, :1])
    for h in range(p.shape[1]):
        chances = np.concatenate([chances * q[:, h, None], chances * p[:, h, None]], axis=1)
    return chances


def chained(by_logit: Floats, slope: Floats, theta: Floats) -> list[Floats]:
    """From derivatives in each insight's logit, to those in the log slopes and in `zeta`."""
    by_slope = by_logit if slope.shape[1] > 1 else by_logit.sum(1, keepdims=True)
    return [by_slope * (slope[..., None] * theta)[:, :, None], -by_logit]


class Insights(NamedTuple):
    """Their slopes, and their chances `p` and `q = 1 - p`: items by insights by nodes."""

    slope: Floats
    p: Floats
    q: Floats


class Mixture:
    """Outcomes whose chance given each subset is `given`: items by outcomes by subsets."""

    def __init__(self, given: Floats, insights: Insights) -> None:
        self.given, self.insights = given, insights
        self.subsets = subset_chances(insights.p, insights.q)
        self.prob: Floats = given @ self.subsets

    def mean(self, functions: Floats) -> Floats:
        """The mean of functions of the subset, given the outcome: items by functions by outcomes by nodes."""
        joint = functions[..., None, :] * self.given[:, None]
        sums: Floats = joint.reshape(len(joint), -1, joint.shape[3]) @ self.subsets
        return sums.reshape(len(sums), -1, *self.prob.shape[1:]) / (self.prob[:, None] + SMALLEST)

    def dlog(self, theta: Floats) -> list[Floats]:
        p = self.insights.p
        return chained(self.mean(subsets(p.shape[1])) - p[:, :, None], self.insights.slope, theta)


class Logits(ItemModel):
    """A model whose first parameter is the log slope in `slope * theta - zeta`."""

    def insights(self, values: Values, theta: Floats) -> Insights:
        slope = np.exp(values[self.parameters[0].name])
        return Insights(slope, *logistic(slope[..., None] * theta - values["zeta"][..., None]))

    def rescaled(self, values: Values, shift: float, stretch: float) -> Values:
        name = self.parameters[0].name
        return {name: values[name] + np.log(stretch), "zeta": values["zeta"] - np.exp(values[name]) * shift}


class Elimination(Logits):
    guesses = True

    def ruled_out(self, values: Values) -> Floats:
        """Items by distractors by subsets of insights: 1 where the distractor is gone."""
        n_items, n_distractors = values["zeta"].shape
        return np.broadcast_to(subsets(n_distractors), (n_items, n_distractors, 2**n_distractors))

    def start(self, shares: Floats) -> Values:
        # Surviving with chance q, a distractor is chosen about q / (1.6 - 0.6 q) times as often as the key.
        ratio = np.minimum(shares[:, 1:] / shares[:, :1], 0.8)
        return {"zeta": 1.3 * logit(1.6 * ratio / (1 + 0.6 * ratio))}

    def curves(self, values: Values, theta: Floats) -> Curves:
        choice = Mixture(self._guesses(values), self.insights(values, theta))
        dlog = choice.dlog(theta)
        if "log_tau" in values:
            dlog.append(np.eye(choice.given.shape[1])[1:, :, None] - choice.mean(choice.given[:, 1:]))
        return Curves(choice.prob, np.concatenate(dlog, axis=1))

    def option_chances(self, values: Values, theta: Floats) -> Floats:
        return Mixture(self._guesses(values), self.insights(values, theta)).prob

    def chances(self, values: Values, theta: Floats) -> Floats:
        return self.option_chances(values, theta)

    def knowing(self, values: Values, theta: Floats) -> Curves:
        """To know is to rule out every distractor."""
        known = Mixture(self.ruled_out(values).prod(1, keepdims=True), self.insights(values, theta))
        dlog = known.dlog(theta)
        return Curves(
            known.prob, np.concatenate(dlog + [np.zeros_like(dlog[1])] * ("log_tau" in values), axis=1)
        )

    def eliminated(self, values: Values, theta: Floats) -> tuple[Floats, Floats]:
        """Each distractor's chance of elimination in each state (see `Family.states`), and overall."""
        gone = self.ruled_out(values)
        unsure = Mixture(
            self._guesses(values) * (1 - gone.prod(1, keepdims=True)), self.insights(values, theta)
        )
        given = unsure.mean(gone)
        return np.concatenate([np.ones_like(given[:, :, :1]), given], axis=2), gone @ unsure.subsets

    def elimination_chances(self, values: Values, theta: Floats) -> Floats:
        return self.eliminated(values, theta)[1]

    def subset_information(self, values: Values, theta: Floats) -> Floats:
        """Equation 24 of the paper, with slopes."""
        slope, p, q = insights = self.insights(values, theta)
        gone, members = self.ruled_out(values), subsets(p.shape[1])
        if gone.shape[1:] == members.shape and (gone == members).all():
            # Each insight rules out its own distractor, so the set shows every insight.
            return np.asarray((slope[..., None] ** 2 * p * q).sum(1))
        # Different insights can rule out the same set, whose score is then the mean of theirs.
        numbers = 2 ** np.arange(gone.shape[1]) @ gone
        sets = Mixture(1.0 * (numbers[:, None] == np.arange(2 ** gone.shape[1])[:, None]), insights)
        slopes = np.broadcast_to(slope, p.shape[:2])[:, None]
        scores = sets.mean(slopes @ members)[:, 0] - slopes @ p
        return np.asarray((sets.prob * scores**2).sum(1))

    def _guesses(self, values: Values) -> Floats:
        """The chance of each option, given each subset of insights."""
        survivors = 1 - self.ruled_out(values)
        if "log_tau" in values:
            survivors = survivors * np.exp(values["log_tau"])[:, :, None]
        weights = np.concatenate([np.ones_like(survivors[:, :1]), survivors], axis=1)
        return np.asarray(weights / weights.sum(1, keepdims=True))
