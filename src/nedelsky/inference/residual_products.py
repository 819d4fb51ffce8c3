"""For pairs of items, the product of their residuals in credit, averaged over each posterior.

Where people answered much of the test, everyone has a column for each item, and the sums are matrix products.
Otherwise, as in a bank, each has a column for each of their answers, and the sums are taken pair by pair.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.classical.weights import has_several_marks
from nedelsky.engine.patterns import aligned
from nedelsky.engine.products import add_product, clear, padded
from nedelsky.fitting.fitted import FittedModel
from nedelsky.inference.answers import AnswerLists
from nedelsky.inference.residual_factors import (
    ANSWERED,
    CUMULANT,
    DEGREE,
    SQUARE,
    VARIANCE,
    fill_basis,
    finish,
)
from nedelsky.inference.weighted_sheets import WeightedSheets
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total
from nedelsky.threads import in_parallel, pieces, shares

# Matrix products are quicker if people answered this share of the items.
DENSE = 0.4
# The people whose factors are found and multiplied together, while they are in the cache.
BATCH = 32


class PairSums(NamedTuple):
    """Weighted sums over the people who answered both items, with a value for each pair.

    Attributes:
        product: The posterior mean of the product of the residuals.
        variance, third_cumulant: Those of `product`, if the model holds.
        first_square, second_square: Each item's squared residual.
    """

    product: Floats
    variance: Floats
    third_cumulant: Floats
    first_square: Floats
    second_square: Floats


def pair_counts(answers: AnswerLists) -> Ints:
    """Items by items, above the diagonal: how many people of some weight answered both."""
    n_items, lengths = answers.data.n_items, answers.lengths * (answers.weights > 0)
    counts = np.zeros((n_items, n_items), np.int32)
    # Those who answered everything add 1 to every pair.
    _count_pairs(answers.rows, answers.width, lengths * (lengths < n_items), counts)
    if n_complete := np.count_nonzero(lengths == n_items):
        counts[np.triu_indices(n_items, 1)] += n_complete
    return counts


class ResidualProducts:
    """The `PairSums` of the items `first` with the later items `second`, under a model of the answers."""

    def __init__(self, model: FittedModel, answers: AnswerLists, first: Ints, second: Ints) -> None:
        self.sheets, self.answers, self.first, self.second = (
            WeightedSheets(model, answers.data),
            answers,
            first,
            second,
        )
        n_items = answers.data.n_items
        self._is_dense = bool(answers.lengths.mean() >= DENSE * n_items)
        chances = answers.floored(model.probabilities(model.abilities))
        powers = (
            answers.credit ** np.arange(1, 4 if has_several_marks(model.test).any() else 2)[:, None, None]
        )
        moments = np.einsum("kic,icq->kiq", powers, chances)
        if self._is_dense:
            moments = np.pad(moments, ((0, 0), (0, padded(n_items) - n_items), (0, 0))).mT
        self._moments = aligned(*moments.shape)
        self._moments[:] = moments
        # For taking them one by one. The pairs that were not asked for share one more place.
        self._places = np.full((0 if self._is_dense else n_items, n_items), len(first), np.int32)
        if not self._is_dense:
            self._places[first, second] = np.arange(len(first))

    def total(self) -> PairSums:
        """Over everyone."""
        everyone = np.arange(len(self.answers.rows))
        parts = in_parallel(lambda share: self._sums(everyone[share]), shares(*self.answers.rows.shape))
        return PairSums(*np.asarray(sum(parts)))

    def by_cluster(self, clusters: Ints) -> Iterator[PairSums]:
        """Over each cluster in turn, since a bank has too many pairs to hold every cluster's at once."""
        for members in np.split(np.argsort(clusters, kind="stable"), np.bincount(clusters).cumsum()[:-1]):
            if len(members):
                yield PairSums(*self._sums(members))

    def _sums(self, persons: Ints) -> Floats:
        answers, theta, first, second = self.answers, self.sheets.model.abilities, self.first, self.second
        width = padded(answers.data.n_items if self._is_dense else answers.rows.shape[1])
        sums = aligned(4, width, width) if self._is_dense else aligned(1, len(first) + 1, WIDTH)
        items = (
            np.arange(answers.n_rows, dtype=np.uint32) // answers.width,
            answers.credit.ravel(),
            self._moments,
        )
        scratch = (
            aligned((DEGREE + 1) * BATCH, len(theta)),
            aligned(WIDTH * BATCH, width),
            aligned(2 * BATCH, width),
        )
        for piece in pieces(slice(0, len(persons)), max(len(theta), answers.rows.shape[1])):
            who = persons[piece]
            people = (
                answers.rows[who],
                answers.lengths[who],
                answers.weights[who],
                self.sheets.posteriors(who)[1],
            )
            _add_products(*people, theta[None], *items, self._places, *scratch, sums)
        if self._is_dense:
            return np.vstack([sums[:, first, second], sums[-1, second, first]])
        lanes = sums[0, :-1].T
        return np.vstack([lanes[: DEGREE + 1].sum(0), lanes[DEGREE + 1 :]])


@kernel
def _count_pairs(rows: Ints, width: int, lengths: Ints, counts: Ints) -> None:
    items = np.zeros(rows.shape[1], np.uint32)
    for n in range(len(rows)):
        for b in range(lengths[n]):
            items[b] = rows[n, b] // width
        for a in range(lengths[n]):
            with_first = counts[items[a]]
            for item in items[a + 1 : lengths[n]]:
                with_first[item] += 1


@kernel
def _add_products(
    rows: Ints,
    lengths: Ints,
    weights: Floats,
    posteriors: Floats,
    theta: Floats,
    item_of: Ints,
    credit_of: Floats,
    moments: Floats,
    places: Ints,
    basis: Floats,
    factors: Floats,
    powers: Floats,
    sums: Floats,
) -> None:
    """`moments` has the credit's mean at each node and, if any item has several marks, its next two."""
    is_dense, items, of_batch = not len(places), np.zeros((BATCH, rows.shape[1]), np.uint32), np.zeros(BATCH)
    for start in range(0, len(rows), BATCH):
        counts = lengths[start : start + BATCH]
        clear(factors)
        for n in range(len(counts)):
            of_batch[n] = weights[start + n]
            for a in range(counts[n]):
                row = rows[start + n, a]
                items[n, a] = item_of[row]
                column = item_of[row] if is_dense else np.uint32(a)
                factors[SQUARE * BATCH + n, column], factors[ANSWERED * BATCH + n, column] = (
                    credit_of[row],
                    1.0,
                )

        fill_basis(posteriors[start : start + BATCH], theta, basis)
        _add_means(basis, items, counts, moments[0], is_dense, factors[: len(basis)])
        squares = cubes = factors[:BATCH]
        if len(moments) > 1:
            clear(powers)
            squares, cubes = powers[:BATCH], powers[BATCH:]
            _add_means(basis[:BATCH], items, counts, moments[1], is_dense, squares)
            _add_means(basis[:BATCH], items, counts, moments[2], is_dense, cubes)
        finish(of_batch, squares, cubes, factors)
        if is_dense:
            _add_all_pairs(factors, sums)
        else:
            _add_listed_pairs(factors, items, counts, places, sums[0])


@kernel
def _add_means(
    basis: Floats, items: Ints, lengths: Ints, curves: Floats, is_dense: bool, means: Floats
) -> None:
    """For each row of the basis and each of its person's columns, its sum with that item's curve."""
    if is_dense:
        add_product(basis, curves, means, False)
        return
    for first in range(0, len(basis), BATCH):
        for n in range(len(lengths)):
            for a in range(lengths[n]):
                mean = splat(0.0)
                for node in range(0, curves.shape[1], WIDTH):
                    mean = mean + load(basis, first + n, node) * load(curves, items[n, a], node)
                means[first + n, a] = total(mean)


@kernel
def _add_all_pairs(factors: Floats, sums: Floats) -> None:
    """Items by items: the products, variances and cumulants, and the squares of each row's item."""
    of = factors.reshape(WIDTH, BATCH, -1)
    for k, both in enumerate((factors[: VARIANCE * BATCH], of[VARIANCE], of[CUMULANT])):
        add_product(both.T, both, sums[k], True)
    add_product(of[SQUARE].T, of[ANSWERED], sums[-1], False)


@kernel
def _add_listed_pairs(factors: Floats, items: Ints, lengths: Ints, places: Ints, sums: Floats) -> None:
    """Pairs by lanes, each the product of two like factors. The last two are each item's squares."""
    firsts, seconds = np.empty((items.shape[1], WIDTH)), np.empty((items.shape[1], WIDTH))
    for n in range(len(lengths)):
        for a in range(lengths[n]):
            for k in range(WIDTH):
                firsts[a, k] = seconds[a, k] = factors[k * BATCH + n, a]
            seconds[a, SQUARE], seconds[a, ANSWERED] = firsts[a, ANSWERED], firsts[a, SQUARE]
        for a in range(lengths[n]):
            with_first, terms = places[items[n, a]], load(firsts, a, 0)
            for b in range(a + 1, lengths[n]):
                place = with_first[items[n, b]]
                store(sums, place, 0, load(sums, place, 0) + terms * load(seconds, b, 0))
