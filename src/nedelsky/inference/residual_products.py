"""For pairs of items, the product of their residuals in credit, averaged over each posterior."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.classical.weights import has_several_marks
from nedelsky.engine.patterns import aligned
from nedelsky.fitting.fitted import FittedModel
from nedelsky.inference.answers import RAREST, AnswerLists
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# The covariance of two expected credits is summed over this many orthogonal polynomials.
DEGREE = 3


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

    @classmethod
    def of(cls, lanes: Floats) -> "PairSums":
        """From the sums of `_add_products`."""
        sums = lanes[:-1].T
        return cls(sums[: DEGREE + 1].sum(0), *sums[DEGREE + 1 :])


def pair_counts(answers: AnswerLists) -> Ints:
    """Items by items, above the diagonal: how many people of some weight answered both."""
    counts = np.zeros((answers.data.n_items,) * 2, np.int32)
    _count_pairs(answers.rows // answers.width, answers.lengths * (answers.weights > 0), counts)
    return counts


class ResidualProducts:
    """The `PairSums` of the items `first` with the later items `second`, under a model of the answers."""

    def __init__(self, model: FittedModel, answers: AnswerLists, first: Ints, second: Ints) -> None:
        self.model, self.answers, self.n_pairs = model, answers, len(first)
        # The pairs that were not asked for share one more place.
        self._places = np.full((answers.data.n_items,) * 2, self.n_pairs, np.int32)
        self._places[first, second] = np.arange(self.n_pairs)
        chances = answers.floored(model.probabilities(model.abilities))
        powers = answers.credit ** np.arange(1, 4)[:, None, None]
        self._moments = np.ascontiguousarray(np.einsum("kic,icq->kiq", powers, chances))
        self._has_several = has_several_marks(model.test)

    def total(self) -> PairSums:
        """Over everyone."""
        parts = self.model.posteriors(
            self.answers.data, lambda run: self._lanes(run.persons, run.probabilities), by_group=True
        )
        return PairSums.of(np.asarray(sum(parts)))

    def by_cluster(self, clusters: Ints) -> Iterator[PairSums]:
        """Over each cluster in turn, since a bank has too many pairs to hold every cluster's at once."""
        order = np.argsort(clusters, kind="stable")

        def pieces() -> Iterator[tuple[int, Floats]]:
            for run in self.model.posteriors(self.answers.data.take(order), lambda run: run, by_group=True):
                who = order[run.persons]
                for cluster in np.unique(clusters[who]):
                    members = clusters[who] == cluster
                    yield cluster, self._lanes(who[members], run.probabilities[members])

        for _, of_cluster in groupby(pieces(), itemgetter(0)):
            yield PairSums.of(np.asarray(sum(lanes for _, lanes in of_cluster)))

    def _lanes(self, who: slice | Ints, posteriors: Floats) -> Floats:
        answers, sums = self.answers, aligned(self.n_pairs + 1, WIDTH)
        people = answers.rows[who], answers.lengths[who], answers.weights[who], posteriors
        items = answers.credit, self._has_several, self._moments
        _add_products(*people, self.model.abilities, *items, self._places, sums)
        return sums


@kernel
def _count_pairs(items: Ints, lengths: Ints, counts: Ints) -> None:
    for n in range(len(items)):
        for a in range(lengths[n]):
            with_first = counts[items[n, a]]
            for b in range(a + 1, lengths[n]):
                with_first[items[n, b]] += 1


@kernel
def _add_products(
    rows: Ints,
    lengths: Ints,
    weights: Floats,
    posteriors: Floats,
    theta: Floats,
    credit: Floats,
    has_several: Bools,
    moments: Floats,
    places: Ints,
    sums: Floats,
) -> None:
    """For each pair, add up eight products of a factor from its first item and one from its second.

    Lane 0 is the residuals' product, and 1 to 3 are the covariance's terms. Lanes 4 and 5 are the variance
    and third cumulant of their sum. Lanes 6 and 7 are each item's squared residual. `moments` has the
    credit's first three, by items by nodes.
    """
    right, n_nodes, items = moments[0], len(theta), np.zeros(rows.shape[1], np.intp)
    polynomials, basis = np.zeros((DEGREE + 2, n_nodes)), np.zeros((DEGREE + 1, n_nodes))
    firsts, seconds = np.ones((len(items), WIDTH)), np.ones((len(items), WIDTH))
    for n in range(len(rows)):
        _orthonormal(posteriors[n], theta, polynomials, basis)
        for a in range(lengths[n]):
            items[a], category = divmod(np.intp(rows[n, a]), credit.shape[1])
            for k in range(DEGREE + 1):
                mean = splat(0.0)
                for node in range(0, n_nodes, WIDTH):
                    mean = mean + load(basis, k, node) * load(right, items[a], node)
                seconds[a, k] = total(mean)
            expected = square = cube = seconds[a, 0]
            if has_several[items[a]]:
                square = (posteriors[n] * moments[1, items[a]]).sum()
                cube = (posteriors[n] * moments[2, items[a]]).sum()
            variance = max(square - expected**2, RAREST)
            # The share of the residual that is left once the answer has moved the posterior.
            kept = max(1 - (seconds[a, 1] ** 2 + seconds[a, 2] ** 2) / variance, 0.0)
            seconds[a, 0] = credit[items[a], category] - expected
            seconds[a, 4] = variance * kept
            seconds[a, 5] = (cube - 3 * expected * square + 2 * expected**3) * kept**2
            store(firsts, a, 0, load(seconds, a, 0) * splat(weights[n]))
            firsts[a, 4] *= weights[n]
            firsts[a, 5] *= weights[n] ** 2
            seconds[a, 7] = seconds[a, 0] ** 2
            firsts[a, 6], firsts[a, 7] = weights[n] * seconds[a, 7], weights[n]
        for a in range(lengths[n]):
            with_first, terms = places[items[a]], load(firsts, a, 0)
            for b in range(a + 1, lengths[n]):
                place = with_first[items[b]]
                store(sums, place, 0, load(sums, place, 0) + terms * load(seconds, b, 0))


@kernel
def _orthonormal(posterior: Floats, theta: Floats, polynomials: Floats, basis: Floats) -> None:
    """Fill `polynomials`, after its row of 0, with those that are orthonormal under the posterior.

    This is Stieltjes's recurrence. `basis` gets each of them times the posterior.
    """
    polynomials[1], centre, norm = 1.0, 0.0, 0.0
    for k in range(DEGREE + 1):
        if k:
            square = RAREST
            for q in range(len(theta)):
                polynomials[k + 1, q] = (theta[q] - centre) * polynomials[k, q] - norm * polynomials[k - 1, q]
                square += posterior[q] * polynomials[k + 1, q] ** 2
            norm = np.sqrt(square)
        centre = 0.0
        for q in range(len(theta)):
            polynomials[k + 1, q] /= norm if k else 1.0
            basis[k, q] = posterior[q] * polynomials[k + 1, q]
            centre += basis[k, q] * polynomials[k + 1, q] * theta[q]
