"""The joint model's rows for an item that was reached: an answer, an omit or a multiple mark.

A person is in one of the item's states (see `Family.states`), which depends on ability, and then acts, which
depends on the propensity `xi`:

    o  = logistic(b + s * xi + after_omit)    omits, if they do not know
    ok = logistic(logit(o) + delta + shift)   omits, if they know

A share of those whose guess would be lucky have a *hunch*, and act as if they knew.

So every outcome is one *term* or the sum of two, and a term is (a curve in ability) x (a curve in `xi`).
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.circuit import SMALLEST, Circuit
from nedelsky.engine.factors import Curves
from nedelsky.engine.grid import Grid
from nedelsky.models.base import logistic
from nedelsky.models.family import Family, states_of

# The first two of an item's states.
KNOWS, LUCKY = range(2)
# What a person does.
GUESSES, OMITS_UNSURE, ANSWERS, OMITS_KNOWING = range(4)
# After the item model's parameters: b, log s, logit(exp(delta)), the effect of an omit just before, and the
# item's shift of delta. The logit of the share with a hunch may follow.
N_OMITTING = 5
# A lucky guess is the key less knowing, which at high abilities would be nothing but rounding error. Leaving
# it this share of knowing keeps it smooth, as the differences that give standard errors need.
LEAST_LUCK = 1e-12
# The information is only a guide, so it is summed over at most this many abilities.
MOST_ABILITIES = 24


def acts_of(values: Floats, xi: Floats, after: Floats) -> Curves:
    """Each act's chance, for the `N_OMITTING` values of each item, at points with these `xi` and `after`."""
    b, log_s, kept, effect, shift = values.T[..., None]
    of_propensity, (share, rest) = np.exp(log_s) * xi, logistic(kept)
    unsure = b + of_propensity + effect * after
    (o, not_o), (ok, not_ok) = logistic(unsure), logistic(unsure + np.log(share) + shift)
    rates = np.stack(np.broadcast_arrays(1.0, of_propensity, rest, after, 1.0), axis=1)
    dlog = rates[:, :, None] * np.stack([-o, not_o, -ok, not_ok], axis=1)[:, None]
    # Delta and its shift touch only those who know.
    dlog[:, [2, 4], :ANSWERS] = 0.0
    return Curves(np.stack([not_o, o, not_ok, ok], axis=1), dlog)


@dataclass(frozen=True)
class Omitting:
    """The factor for one family. An item's rows are `after` (0, and 1 just after an omit) by terms.

    Attributes:
        shares: Items by terms by states. A term's curve in ability is this sum of the states' chances,
            but for hunches.
        acts: Each term's act.
        outcomes: Each term's outcome: a category, then an omit, then each multiple mark.
        has_hunch: Whether `index` ends with the share of lucky guesses that are hunches.
    """

    family: Family
    index: Ints
    after: Floats
    shares: Floats
    acts: Ints
    outcomes: Ints
    has_hunch: bool

    @classmethod
    def of(cls, family: Family, index: Ints, marks: Floats, after: Floats, *, has_hunch: bool) -> Omitting:
        """`marks` is items by multiple marks by categories: each category's share of the marked options."""
        size = family.n_categories
        knows, *guesses = np.eye(size + 1)
        terms = [
            (knows, ANSWERS, 0),
            *((guesses[c], GUESSES, c) for c in range(not family.model.guesses, size)),
            (knows, OMITS_KNOWING, size),
            (1 - knows, OMITS_UNSURE, size),
            *((np.pad(marks[:, k], ((0, 0), (1, 0))), GUESSES, size + 1 + k) for k in range(marks.shape[1])),
        ]
        shares, acts, outcomes = zip(*terms, strict=True)
        by_item = np.stack([np.broadcast_to(each, (len(index), size + 1)) for each in shares], axis=1)
        return cls(family, index, after, by_item, np.array(acts), np.array(outcomes), has_hunch)

    def outcome_rows(self, circuit: Circuit, leaves: Ints) -> Ints:
        """From the terms' rows to the outcomes': items by `after` by outcomes.

        A multiple mark implies not knowing. One whose options were not recorded is that person's omit.
        """
        rows = np.empty((*leaves.shape[:2], self.outcomes.max() + 1), np.uint32)
        for outcome in range(rows.shape[2]):
            terms = leaves[..., self.outcomes == outcome]
            sums = [reduce(circuit.plus, each) for each in terms.reshape(-1, terms.shape[2]).tolist()]
            rows[..., outcome] = np.reshape(sums, leaves.shape[:2])
        is_mark = self.outcomes > self.family.n_categories
        marks, is_recorded = rows[..., self.family.n_categories + 1 :], self.shares[:, None, is_mark].any(3)
        marks[:] = np.where(is_recorded, marks, leaves[..., self.acts == OMITS_UNSURE])
        return rows

    def rows(self, values: Floats, grid: Grid) -> Terms:
        return Terms(self, values, grid)


def _with_hunches(shares: Floats, logit: Floats) -> tuple[Floats, Floats]:
    """`Omitting.shares`, with some lucky guesses acting as known answers, and the derivative of theirs.

    `logit` has one column, or none if there are no hunches. The derivative is items by those by terms.
    """
    share, rest = logistic(logit[..., None])
    known, guessed = shares[:, None, :, KNOWS], shares[:, None, :, LUCKY]
    moved = shares.copy()
    moved[..., LUCKY] += (share * (known - guessed)).sum(1)
    return moved, share * rest * (known - guessed)


class Terms:
    """`Rows`. Inside, arrays are items by `after` by terms by the abilities and then `xi`."""

    def __init__(self, factor: Omitting, values: Floats, grid: Grid) -> None:
        n_model = values.shape[1] - N_OMITTING - factor.has_hunch
        part, self._own, hunch = np.split(values, [n_model, n_model + N_OMITTING], axis=1)
        self._factor, self._grid, theta, n_after = factor, grid, grid.theta.nodes, len(factor.after)
        self._curves = factor.family.curves(part, theta)
        knowing = factor.family.knowing(part, theta)
        self._knowing = Curves(knowing.prob * (1 - LEAST_LUCK * factor.family.model.guesses), knowing.dlog)
        self._states = states_of(self._curves.prob, self._knowing.prob)
        self._shares, by_hunch = _with_hunches(factor.shares, hunch)
        self._of_theta = self._shares @ self._states
        # Items by the hunch's parameter, if there is one, by terms by abilities.
        self._by_hunch = by_hunch[..., None] * self._states[:, None, None, LUCKY]
        self._acts = acts_of(self._own, np.tile(grid.xi.nodes, n_after), factor.after.repeat(grid.xi.size))

        prob = np.empty((len(values), n_after, len(factor.acts), len(theta) + grid.xi.size))
        prob[..., : len(theta)] = self._of_theta[:, None]
        by_after = self._acts.prob.reshape(len(values), -1, n_after, grid.xi.size).swapaxes(1, 2)
        prob[..., len(theta) :] = by_after[:, :, factor.acts]
        self.prob = prob.reshape(len(values), -1, prob.shape[3])

    def expected(self, given: Floats) -> Floats:
        """From indicators' means in each state to those in each term, which replaces it as the third axis."""
        sums = self._shares[:, None] @ (self._states[:, None] * given)
        return np.asarray(sums / (self._of_theta[:, None] + SMALLEST))

    def gradient(self, counts: Floats) -> Floats:
        of_theta, of_xi = self._margins(counts)
        rates = of_theta.sum(1) / (self._of_theta + SMALLEST)
        by_state = self._shares.mT @ rates
        # A lucky guess is the key less knowing.
        knowing = (by_state[:, :1] - by_state[:, 1:2]) * self._knowing.prob
        items = self._curves.gradient(by_state[:, 1:] * self._curves.prob) + self._knowing.gradient(knowing)
        is_act = 1.0 * (self._factor.acts == np.arange(self._acts.prob.shape[1])[:, None])
        own = self._acts.gradient((is_act @ of_xi).swapaxes(1, 2))
        return np.hstack([items, own, (self._by_hunch * rates[:, None]).sum((2, 3))])

    def information(self, counts: Floats) -> Floats:
        """That of the choice among the categories and an omit.

        It takes the two traits as independent, with `xi` one SD above or below its mean for each of `after`.
        """
        factor, xi = self._factor, self._grid.xi.nodes
        of_theta, of_xi = self._margins(counts)
        edges = np.linspace(0, of_theta.shape[3], min(of_theta.shape[3], MOST_ABILITIES) + 1).astype(int)
        people, by_xi = np.add.reduceat(of_theta.sum((1, 2)), edges[:-1], axis=1), of_xi.sum(2)
        middles = (edges[:-1] + edges[1:]) // 2
        terms, by_hunch = self._of_theta[..., middles], self._by_hunch[..., middles]
        sizes = by_xi.sum(2) + SMALLEST
        mean = by_xi @ xi / sizes
        sd = np.sqrt((by_xi @ xi**2 / sizes - mean**2).clip(0))
        sides = [-1, 1] if len(xi) > 1 else [0]
        points = np.hstack([mean + side * sd for side in sides])
        acts = acts_of(self._own, points, np.tile(factor.after, len(sides)))
        weights = np.tile(sizes / sizes.sum(1, keepdims=True) / len(sides), len(sides))

        slopes, knowing = (
            each.dlog[..., middles] * each.prob[:, None, :, middles] for each in (self._curves, self._knowing)
        )
        states = np.concatenate([knowing, slopes[:, :, :1] - knowing, slopes[:, :, 1:]], axis=2)
        n_items, n_outcomes = len(counts), factor.family.n_categories + 1
        belongs = (factor.outcomes == np.arange(n_outcomes)[:, None])[:, None]

        def mixed(of_acts: Floats) -> Floats:
            """From (...) by acts by points, to (...) by (outcomes and points) by terms."""
            mixing = belongs * of_acts[..., None, factor.acts, :].mT
            return np.reshape(mixing, (*of_acts.shape[:-2], -1, len(factor.acts)))

        prob = mixed(acts.prob) @ terms + SMALLEST
        items = (mixed(acts.prob) @ self._shares)[:, None] @ states
        own = mixed(acts.dlog * acts.prob[:, None]) @ terms[:, None]
        roots = np.concatenate([items, own, mixed(acts.prob)[:, None] @ by_hunch], axis=1)
        roots *= np.sqrt(np.tile(weights, n_outcomes)[..., None] * people[:, None].clip(0) / prob)[:, None]
        flat = roots.reshape(n_items, roots.shape[1], -1)
        return np.asarray(flat @ flat.mT)

    def _margins(self, counts: Floats) -> list[Floats]:
        by_after = counts.reshape(len(counts), len(self._factor.after), -1, counts.shape[2])
        return np.split(by_after, [self._grid.theta.size], axis=3)
