"""The meat of a sandwich: the scatter of independent units' gradients."""

from collections.abc import Callable

import numpy as np

from nedelsky import progress
from nedelsky.arrays import Floats, Ints
from nedelsky.engine.information import BATCH
from nedelsky.threads import in_parallel


def sum_squares(
    units: Ints, weights: Floats, gradients: Callable[[Ints], Floats], square: Callable[[Floats], Floats]
) -> Floats:
    """The sum of `square(totals)`, where each row of `totals` is one unit's weighted `gradients`."""

    def unit_totals(persons: Ints) -> Floats:
        totals = gradients(persons) * weights[persons, None]
        return _sum_runs(totals, units[persons])

    def work(persons: Ints) -> Floats:
        # A large unit spans several batches.
        batches = np.array_split(persons, max(len(persons) // BATCH, 1))
        owners = np.concatenate([np.unique(units[batch]) for batch in batches])
        return square(_sum_runs(np.vstack([unit_totals(batch) for batch in batches]), owners))

    order = np.argsort(units, kind="stable")
    order = order[weights[order] > 0]
    starts = np.unique(np.searchsorted(units[order], units[order[::BATCH]]))
    parts = in_parallel(work, np.split(order, starts[1:]))
    total = next(parts)
    for done, part in enumerate(parts, start=2):
        total += part
        progress.report("Standard errors", done / len(starts))
    return total


def _sum_runs(rows: Floats, owners: Ints) -> Floats:
    """Add up the neighbouring rows that have one owner."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    return rows if len(starts) == len(rows) else np.add.reduceat(rows, starts)
