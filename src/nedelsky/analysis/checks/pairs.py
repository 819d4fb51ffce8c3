"""Residual dependence between pairs of items: Yen's Q3, adjusted for the estimation of ability.

Residuals about estimated abilities correlate negatively even when the model holds. Averaging their product
over each person's posterior removes that bias: it adds the covariance of the two chances of a right answer.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from nedelsky.analysis.checks.answers import RAREST, Answers, refitted, sheets_of
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.patterns import PackedPatterns, aligned
from nedelsky.fitting.adaptive import is_adaptive
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.result import Fit
from nedelsky.inference.clusters import DesignEffect, unshrinking
from nedelsky.inference.sampling import ratio
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total
from nedelsky.significance import LEVEL, critical, holm, upper_tail, verdicts
from nedelsky.threads import serial_blas

# A pair is tested if this many people answered both items.
FEWEST = 20
# The least `q3` that matters.
MATTERS = 0.1
# A test that would probably miss a `q3` of this size clears no pair.
GROSS = 0.3
# That covariance is summed over a posterior's first few orthogonal polynomials.
DEGREE = 3


@serial_blas()
def item_dependence(fit: Fit) -> pl.DataFrame:
    """A row for each pair of items that enough people answered: whether they go together beyond ability.

    Args:
        fit: A fit that holds its sheets.

    Returns:
        The table. `dependent` is null where there was no test, or one too weak to clear the pair.

    Example:
        >>> import nedelsky as nd
        >>> item_dependence(nd.fit(nd.simulate(500, 20, seed=1).responses)).height
        190
    """
    fit = refitted(fit)
    answers = Answers.of(sheets_of(fit), fit.measurement)
    first, second, n = _pairs(answers)
    # The pairs that are not tested share one more place.
    places = np.full((answers.data.n_items,) * 2, len(n), np.int32)
    places[first, second] = np.arange(len(n))
    right = np.ascontiguousarray(answers.chances(fit)[:, 0])

    def summed(who: slice | Ints, _: Floats, posteriors: Floats) -> Floats:
        sums = aligned(len(n) + 1, WIDTH)
        items, categories = np.divmod(answers.rows[who], answers.width)
        people = items, categories, answers.lengths[who], answers.weights[who]
        _add_products(*people, posteriors, fit.grid.theta.nodes, right, places, sums)
        return sums

    marginal = fit.marginal(answers.data)
    sheets = marginal.patterns(group_numbers(answers.data, fit.group_names))
    prob = marginal.table(fit.grid).prob
    sums = np.asarray(sum(sheets.each_chunk(prob, summed)))[:-1].T
    product, (variance, third, *squares) = sums[: DEGREE + 1].sum(0), sums[DEGREE + 1 :]
    z, q3 = ratio(product, np.sqrt(variance)), ratio(product, np.sqrt(squares[0] * squares[1])).clip(-1, 1)
    p = upper_tail(z, ratio(third, variance**1.5))
    if (clusters := answers.clusters) is not None:
        rows = np.vstack([sheets.rows(shard.persons) for shard in sheets.shards])

        def of_cluster(number: int) -> Floats:
            who = np.flatnonzero(clusters == number)
            own = PackedPatterns(rows[who].__getitem__, answers.weights[who])
            return np.asarray(sum(own.each_chunk(prob, lambda run, *rest: summed(who[run], *rest))))[:-1].T

        effect = _design_effect(map(of_cluster, range(clusters.max() + 1)), product, variance)
        p, z = effect.p(p, z**2, sides=1), z / np.sqrt(effect.inflation)
        variance = variance * effect.inflation
    if is_adaptive(answers.data):
        p = np.full_like(p, np.nan)
    adjusted, has_power = holm(p), GROSS**2 * squares[0] * squares[1] >= critical(p) * variance
    table = {
        "item": answers.names.gather(first),
        "other_item": answers.names.gather(second),
        "n": n,
        "q3": q3,
        "z": z,
        "p": p,
        "p_adjusted": adjusted,
        "dependent": verdicts(p, (adjusted < LEVEL) & (q3 >= MATTERS), has_power),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _design_effect(clusters: Iterable[Floats], product: Floats, variance: Floats) -> DesignEffect:
    """From each cluster's sums in turn, since a bank has too many pairs to hold them all at once."""
    scatter, of_shares = np.zeros((2, len(product)))
    for sums in clusters:
        share = ratio(sums[DEGREE + 1], variance)
        scatter += (sums[: DEGREE + 1].sum(0) - share * product) ** 2 * unshrinking(share)
        of_shares += share**2 * unshrinking(share)
    return DesignEffect(ratio(scatter, variance), ratio(np.ones(1), of_shares).clip(1))


def _pairs(answers: Answers) -> tuple[Ints, Ints, Ints]:
    """The two items of each pair to test, and how many people answered both."""
    n_items = answers.data.n_items
    lengths = answers.lengths * (answers.weights > 0)
    counts = np.zeros((n_items, n_items), np.int32)
    _count_pairs(answers.rows // answers.width, lengths, counts)
    first, second = np.nonzero(counts >= FEWEST)
    return first, second, counts[first, second].astype(int)


@kernel
def _count_pairs(items: Ints, lengths: Ints, counts: Ints) -> None:
    for n in range(len(items)):
        for a in range(lengths[n]):
            own = counts[items[n, a]]
            for b in range(a + 1, lengths[n]):
                own[items[n, b]] += 1


@kernel
def _add_products(
    items: Ints,
    categories: Ints,
    lengths: Ints,
    weights: Floats,
    posteriors: Floats,
    theta: Floats,
    right: Floats,
    places: Ints,
    sums: Floats,
) -> None:
    """For each pair, add up eight products of a factor from its first item and one from its second.

    Lane 0 is the residuals' product, and 1 to 3 are the covariance's terms. Lanes 4 and 5 are the variance
    and third cumulant of their sum. Lanes 6 and 7 are each item's squared residual.
    """
    n_nodes = len(theta)
    polynomials, basis = np.zeros((DEGREE + 2, n_nodes)), np.zeros((DEGREE + 1, n_nodes))
    firsts, seconds = np.ones((items.shape[1], WIDTH)), np.ones((items.shape[1], WIDTH))
    for n in range(len(items)):
        _orthonormal(posteriors[n], theta, polynomials, basis)
        for a in range(lengths[n]):
            for k in range(DEGREE + 1):
                mean = splat(0.0)
                for node in range(0, n_nodes, WIDTH):
                    mean = mean + load(basis, k, node) * load(right, items[n, a], node)
                seconds[a, k] = total(mean)
            chance = seconds[a, 0]
            spread = max(chance * (1 - chance), RAREST)
            # The share of the residual that is left once the answer has moved the posterior.
            kept = max(1 - (seconds[a, 1] ** 2 + seconds[a, 2] ** 2) / spread, 0.0)
            seconds[a, 0] = (categories[n, a] == 0) - chance
            seconds[a, 4] = spread * kept
            seconds[a, 5] = spread * (1 - 2 * chance) * kept**2
            store(firsts, a, 0, load(seconds, a, 0) * splat(weights[n]))
            firsts[a, 4] *= weights[n]
            firsts[a, 5] *= weights[n] ** 2
            seconds[a, 7] = seconds[a, 0] ** 2
            firsts[a, 6], firsts[a, 7] = weights[n] * seconds[a, 7], weights[n]
        for a in range(lengths[n]):
            own, terms = places[items[n, a]], load(firsts, a, 0)
            for b in range(a + 1, lengths[n]):
                place = own[items[n, b]]
                store(sums, place, 0, load(sums, place, 0) + terms * load(seconds, b, 0))


@kernel
def _orthonormal(posterior: Floats, theta: Floats, polynomials: Floats, basis: Floats) -> None:
    """Stieltjes's recurrence. `basis` gets the posterior times each; `polynomials` starts with a row of 0."""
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
