"""The meat of a sandwich: the scatter of independent units' gradients."""

from collections.abc import Callable

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.derivatives import Derivatives
from nedelsky.engine.information import BATCH
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.threads import in_parallel

type Totals = Callable[[Ints, Ints, Floats], Floats]
"""From some people, their owners (numbered from 0) and their weights, to each owner's weighted gradient."""

# This many signed sums of units give standard errors to about 2%.
SKETCH = 1000


def sum_squares(units: Ints, weights: Floats, totals: Totals, square: Callable[[Floats], Floats]) -> Floats:
    """The sum of `square(rows)`, where each of the rows is one unit's total."""

    def work(persons: Ints) -> Floats:
        owners = np.unique(units[persons], return_inverse=True)[1]
        # A large unit spans several batches.
        batches = np.array_split(np.arange(len(persons)), max(len(persons) // BATCH, 1))
        parts = [
            totals(persons[batch], owners[batch] - owners[batch[0]], weights[persons[batch]])
            for batch in batches
        ]
        if len(parts) == 1:
            return square(parts[0])
        rows = np.zeros((owners[-1] + 1, parts[0].shape[1]))
        for batch, part in zip(batches, parts, strict=True):
            rows[owners[batch[0]] : owners[batch[-1]] + 1] += part
        return square(rows)

    order = np.argsort(units, kind="stable")
    order = order[weights[order] != 0]
    starts = np.unique(np.searchsorted(units[order], units[order[::BATCH]]))
    parts = in_parallel(work, np.split(order, starts[1:]))
    total = next(parts)
    for done, part in enumerate(parts, start=2):
        total += part
        progress.report("Standard errors", done / len(starts))
    return total


def sketched(units: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Fewer units with the same expected scatter: each is a sum of the real ones, with random signs."""
    real = np.unique(units, return_inverse=True)[1]
    if real.max() < SKETCH:
        return units, weights
    return real % SKETCH, weights * np.random.default_rng(0).choice([-1.0, 1.0], real.max() + 1)[real]


def gradient_totals(here: Evaluation, patterns: PackedPatterns, mean: Floats) -> Totals:
    """Of the people's gradients, less their `mean`."""
    first = Derivatives(here).first
    rows = np.vstack([patterns.rows(shard.persons) for shard in patterns.shards])

    def totals(persons: Ints, owners: Ints, weights: Floats) -> Floats:
        batch = PackedPatterns(rows[persons].__getitem__, weights, patterns.packing)
        sums = -np.bincount(owners, weights)[:, None] * mean

        def of_chunk(who: slice, _: Floats, posteriors: Floats) -> Floats:
            return first.totals(batch.rows(who), posteriors, owners[who], weights[who])

        for part in here.table.posteriors(batch, of_chunk, jointly=True):
            sums[: len(part)] += part
        return sums

    return totals


def totals_of(gradients: Callable[[Ints], Floats]) -> Totals:
    """For gradients that are cheap to hold for each person."""
    return lambda persons, owners, weights: np.add.reduceat(
        gradients(persons) * weights[:, None], np.flatnonzero(np.diff(owners, prepend=-1))
    )
