"""The joint model's rows for an item that was reached: an answer, an omit or a multiple mark.

A person is in one of the item's states (see `Family.states`), which depends on ability, and then acts, which
depends on the propensity `xi`:

    o  = logistic(b + s * xi + after_omit)    omits, if they do not know
    ok = logistic(logit(o) + delta)           omits, if they know

So every row is a short sum of (a curve in ability) x (a curve in `xi`), and the table is a matrix product.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.factors import Curves
from nedelsky.engine.grid import Grid
from nedelsky.engine.likelihood import SMALLEST
from nedelsky.models.base import logistic
from nedelsky.models.family import Family, states_of

# What a person does. The rows of `Omitting.recipe` say which states and acts make each outcome.
GUESSES, OMITS_UNSURE, ANSWERS, OMITS_KNOWING = ACTS = range(4)
# After the item model's parameters: b, log s, logit(exp(delta)), and the effect of an omit just before.
N_OMITTING = 4


def recipe(n_categories: int, marks: Floats) -> Floats:
    """Items by outcomes by acts by states. The outcomes are the categories, an omit, and then `marks`.

    `marks` is items by multiple marks by categories: each category's share of the marked options. A mark
    implies not knowing. If its options were not recorded, it has no shares and is that person's omit.
    """
    shares = np.zeros((len(marks), n_categories + 1 + marks.shape[1], len(ACTS), n_categories + 1))
    shares[:, :n_categories, GUESSES, 1:] = np.eye(n_categories)
    shares[:, 0, ANSWERS, 0] = shares[:, n_categories, OMITS_KNOWING, 0] = 1.0
    shares[:, n_categories, OMITS_UNSURE, 1:] = 1.0
    shares[:, n_categories + 1 :, GUESSES, 1:] = marks
    shares[:, n_categories + 1 :, OMITS_UNSURE, 1:] = ~marks.any(2, keepdims=True)
    return shares


@dataclass(frozen=True)
class Omitting:
    """The factor for one family. Each outcome has a row for each of `after`: 0, and 1 just after an omit."""

    family: Family
    index: Ints
    recipe: Floats
    after: Floats

    def rows(self, values: Floats, grid: Grid) -> "Outcomes":
        return Outcomes(self, values, grid)


class Outcomes:
    """`Rows`. Inside, arrays are items by outcomes by (`after` and `xi`) by abilities."""

    def __init__(self, factor: Omitting, values: Floats, grid: Grid) -> None:
        self._factor, self._n_nodes = factor, grid.size
        part, theta = values[:, :-N_OMITTING], grid.theta.nodes
        self._curves = factor.family.curves(part, theta)
        self._knowing = factor.family.knowing(part, theta)
        self.states = states_of(self._curves.prob, self._knowing.prob)

        b, log_s, kept, effect = values[:, -N_OMITTING:].T[..., None]
        after, xi = np.repeat(factor.after, grid.xi.size), np.tile(grid.xi.nodes, len(factor.after))
        of_propensity, (share, rest) = np.exp(log_s) * xi, logistic(kept)
        unsure = b + of_propensity + effect * after
        (o, not_o), (ok, not_ok) = logistic(unsure), logistic(unsure + np.log(share))
        self._acts = np.stack([not_o, o, not_ok, ok], axis=2)

        # The derivative of each act's log chance: items by own parameters by (`after` and `xi`) by acts.
        by_logit = np.stack([-o, not_o, -ok, not_ok], axis=2)
        rates = np.stack(np.broadcast_arrays(1.0, of_propensity, rest, after), axis=1)
        self._dlog_acts = rates[..., None] * by_logit[:, None]
        self._dlog_acts[:, 2, :, :ANSWERS] = 0.0

        self._by_act = self._sorted(self.states)
        self._prob = self._acts[:, None] @ self._by_act
        self.prob = self._as_rows(self._prob)

    def expected(self, given: Floats) -> Floats:
        """From indicators' means in each state to those in each row: items by elements by rows by nodes."""
        means = np.empty((*given.shape[:2], *self.prob.shape[1:]))
        for mean, each in zip(means.swapaxes(0, 1), given.swapaxes(0, 1), strict=True):
            joint = self._acts[:, None] @ self._sorted(self.states * each)
            mean[:] = self._as_rows(joint / (self._prob + SMALLEST))
        return means

    def gradient(self, counts: Floats) -> Floats:
        rates = counts.reshape(self._prob.shape) / (self._prob + SMALLEST)
        acts = (rates @ self._by_act.mT).sum(1) * self._acts
        by_act = (self._acts.mT[:, None] @ rates).reshape(len(rates), -1, rates.shape[3])
        by_state = self._flat_recipe.mT @ by_act
        # A lucky guess is the key less knowing.
        knowing = (by_state[:, :1] - by_state[:, 1:2]) * self._knowing.prob
        items = self._curves.gradient(by_state[:, 1:] * self._curves.prob) + self._knowing.gradient(knowing)
        return np.hstack([items, np.einsum("bpxa,bxa->bp", self._dlog_acts, acts)])

    def information(self, counts: Floats) -> Floats:
        """That of the choice among the categories and an omit, with the propensity taken in wide steps."""
        n_items, n_outcomes = len(counts), self.states.shape[1]
        bins = self._bins(counts.shape[2] // self.states.shape[2])
        people = bins @ counts.reshape(self._prob.shape).sum(1)
        centre = bins / bins.sum(1, keepdims=True)
        acts, by_act = centre @ self._acts, self._by_act[:, :n_outcomes]
        prob = acts[:, None] @ by_act + SMALLEST

        slopes = self._curves.dlog * self._curves.prob[:, None]
        knowing = self._knowing.dlog * self._knowing.prob[:, None]
        states = np.concatenate([knowing, slopes[:, :, :1] - knowing, slopes[:, :, 1:]], axis=2)
        sorted_slopes = self._flat_recipe[0, : n_outcomes * len(ACTS)] @ states
        items = acts[:, None, None] @ sorted_slopes.reshape(n_items, -1, *by_act.shape[1:])
        part = (centre @ (self._dlog_acts * self._acts[:, None]))[:, :, None] @ by_act[:, None]
        dlog = np.concatenate([items, part], axis=1) / prob[:, None]
        return Curves(prob, dlog).outer_product(prob * people[:, None])

    def _bins(self, n_xi: int) -> Floats:
        """Bins by (`after` and `xi`): runs of three nodes, which never span two values of `after`."""
        runs = np.arange(n_xi) // 3 == np.arange((n_xi + 2) // 3)[:, None]
        return np.kron(np.eye(len(self._factor.after)), runs)

    @cached_property
    def _flat_recipe(self) -> Floats:
        recipe = self._factor.recipe
        return recipe.reshape(len(recipe), -1, recipe.shape[3])

    def _sorted(self, states: Floats) -> Floats:
        """The states' chances, summed for each outcome and act."""
        return (self._flat_recipe @ states).reshape(*self._factor.recipe.shape[:3], -1)

    def _as_rows(self, array: Floats) -> Floats:
        return array.reshape(len(array), -1, self._n_nodes)
