"""Posteriors of ability from all of a person's answers but one."""

from collections.abc import Callable

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.patterns import aligned
from nedelsky.inference.answers import RAREST, AnswerLists
from nedelsky.inference.packed import PackedSheets
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total


def leave_one_out_totals(
    sheets: PackedSheets, answers: AnswerLists, scores: Callable[[slice], Ints], band_of: Ints
) -> Floats:
    """Add up each answer's weighted leave-one-out posterior, by its item and its band.

    Args:
        sheets: The sheets, under a model of the answers alone.
        answers: The answers, in that model's categories.
        scores: For a run of people, a whole number for each of their `AnswerLists.rows`.
        band_of: Items by those scores: the band.

    Returns:
        Items by bands by `model.abilities`.
    """
    model = sheets.model
    n_items, n_bands, theta = len(band_of), band_of.max() + 1, model.abilities
    reciprocals = 1 / np.maximum(model.probabilities(theta), RAREST).reshape(answers.n_rows, -1)
    targets = (band_of + n_bands * np.arange(n_items)[:, None]).repeat(answers.width, axis=0)

    def summed(who: slice, _: Floats, posteriors: Floats) -> Floats:
        sums = aligned(n_items * n_bands, len(theta))
        people = answers.rows[who], scores(who), answers.lengths[who], answers.weights[who]
        _add_left_out(*people, posteriors, reciprocals, targets, sums)
        return sums

    return np.reshape(sum(sheets.table.posteriors(sheets.patterns, summed)), (n_items, n_bands, -1))


@kernel
def _add_left_out(
    rows: Ints,
    scores: Ints,
    lengths: Ints,
    weights: Floats,
    posteriors: Floats,
    reciprocals: Floats,
    targets: Ints,
    sums: Floats,
) -> None:
    """For each answer, divide it out of the person's posterior, and add the result to its target."""
    for n in range(len(rows)):
        for place in range(lengths[n]):
            row, mass = rows[n, place], splat(0.0)
            for node in range(0, posteriors.shape[1], WIDTH):
                mass = mass + load(posteriors, n, node) * load(reciprocals, row, node)
            target, scale = targets[row, scores[n, place]], splat(weights[n] / total(mass))
            for node in range(0, posteriors.shape[1], WIDTH):
                left_out = load(posteriors, n, node) * load(reciprocals, row, node)
                store(sums, target, node, load(sums, target, node) + scale * left_out)
