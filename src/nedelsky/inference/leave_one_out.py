"""Posteriors of ability from all of a person's answers but one."""

from collections.abc import Callable

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.kernels import NEGLIGIBLE
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.patterns import aligned
from nedelsky.inference.answers import RAREST, AnswerLists
from nedelsky.inference.weighted_sheets import WeightedSheets
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total
from nedelsky.threads import in_parallel, pieces, shares


def leave_one_out_totals(
    sheets: WeightedSheets, answers: AnswerLists, scores: Callable[[slice], Ints], band_of: Ints
) -> tuple[Floats, Evaluation]:
    """Add up each answer's weighted leave-one-out posterior, by its item and its band.

    Args:
        sheets: The sheets, under a model of the answers alone.
        answers: The answers, in that model's categories.
        scores: For a run of people, a whole number for each of their `AnswerLists.rows`.
        band_of: Items by those scores: the band.

    Returns:
        Items by bands by `model.abilities`; and the sheets' `evaluation`, which the same pass gives.
    """
    model, table = sheets.model, sheets.table
    n_items, n_bands, theta = len(band_of), band_of.max() + 1, model.abilities
    chances = np.maximum(model.probabilities(theta), RAREST)
    reciprocals = aligned(answers.n_rows, len(theta))
    reciprocals[:] = (answers.exists[..., None] / chances).reshape(reciprocals.shape)
    largest = reciprocals.max(0, keepdims=True)
    targets = (
        (band_of + n_bands * np.arange(n_items)[:, None]).astype(np.uint32).repeat(answers.width, axis=0)
    )

    def summed(share: slice) -> tuple[Floats, float, Floats]:
        sums, loglik, counts = aligned(n_items * n_bands, len(theta)), 0.0, aligned(*sheets.prob.shape)
        for who in pieces(share, len(theta)):
            (logliks, posteriors), weights = sheets.posteriors(who), answers.weights[who]
            people = answers.rows[who], scores(who), answers.lengths[who], weights, posteriors
            _add_left_out(*people, reciprocals, largest, targets, sums)
            sheets.passes.unpacked.add_counts(who, weights, posteriors, counts)
            loglik += float(weights @ logliks)
        return sums, loglik, counts

    parts = in_parallel(summed, shares(*answers.rows.shape))
    sums, loglik, counts = next(parts)
    for more in parts:
        sums, loglik, counts = sums + more[0], loglik + more[1], counts + more[2]
    return sums.reshape(n_items, n_bands, -1), Evaluation(table, loglik, (counts,))


@kernel
def _add_left_out(
    rows: Ints,
    scores: Ints,
    lengths: Ints,
    weights: Floats,
    posteriors: Floats,
    reciprocals: Floats,
    largest: Floats,
    targets: Ints,
    sums: Floats,
) -> None:
    """For each answer, divide it out of the person's posterior, and add the result to its target.

    A run of nodes is passed over if even the `largest` of the `reciprocals` would leave it negligible.
    """
    masses, scales = np.empty((rows.shape[1], WIDTH)), np.empty(rows.shape[1])
    places, live = np.empty(rows.shape[1], np.uint32), np.empty(posteriors.shape[1] // WIDTH, np.uint32)
    for n in range(len(rows)):
        n_live, answered = 0, rows[n, : lengths[n]]
        for node in range(0, posteriors.shape[1], WIDTH):
            live[n_live] = node
            n_live += total(load(posteriors, n, node) * load(largest, 0, node)) > NEGLIGIBLE
        for k in range(len(answered)):
            store(masses, k, 0, splat(0.0))
        for node in live[:n_live]:
            share = load(posteriors, n, node)
            for k in range(len(answered)):
                store(masses, k, 0, load(masses, k, 0) + share * load(reciprocals, answered[k], node))
        for k in range(len(answered)):
            scales[k], places[k] = weights[n] / total(load(masses, k, 0)), targets[answered[k], scores[n, k]]
        for node in live[:n_live]:
            share = load(posteriors, n, node)
            for k in range(len(answered)):
                left_out = share * load(reciprocals, answered[k], node) * splat(scales[k])
                store(sums, places[k], node, load(sums, places[k], node) + left_out)
