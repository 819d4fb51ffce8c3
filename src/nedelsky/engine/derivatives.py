"""The table's full derivatives, which only standard errors and score tests need."""

from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine import kernels
from nedelsky.engine.arrow import Blocks
from nedelsky.engine.likelihood import SMALLEST, Evaluation
from nedelsky.engine.sheets import aligned

STEP = 1e-5


@dataclass(frozen=True)
class Derivatives:
    """The derivative of the log table, as a sparse array, and its second derivative summed over the counts.

    Attributes:
        starts: Row r's entries are `starts[r]:starts[r + 1]`.
        parameter: The parameter of each entry.
        dlog: Entries by nodes.
        complete: The information if everyone's node were known.
    """

    starts: Ints
    parameter: Ints
    dlog: Floats
    complete: list[Blocks]
    n_parameters: int

    @classmethod
    def at(cls, here: Evaluation) -> "Derivatives":
        """Central differences of each factor, moving one parameter of all its blocks at once.

        That takes no pass over the people, and spares each model its second derivatives.
        """
        x, grid = here.table.x, here.table.grid
        sizes = [np.full(counts[..., 0].size, factor.index.shape[1]) for factor, _, counts in here.terms]
        starts = np.concatenate([[0, 0], np.concatenate(sizes).cumsum()])
        parameter, dlog = np.empty(starts[-1], np.uint32), aligned(starts[-1], grid.size)
        complete: list[Blocks] = []
        first = 0
        for factor, _, counts in here.terms:
            n_blocks, width = factor.index.shape
            entries = slice(first, first := first + counts[..., 0].size * width)
            parameter[entries] = np.repeat(factor.index, counts.shape[1], axis=0).ravel()
            slopes = dlog[entries].reshape(*counts.shape[:2], width, -1)
            bends = np.empty((n_blocks, width, width))
            for k, step in enumerate(STEP * np.eye(width)):
                above, below = (factor.rows(x[factor.index] + move, grid) for move in (step, -step))
                slopes[:, :, k] = np.log((above.prob + SMALLEST) / (below.prob + SMALLEST)) / (2 * STEP)
                bends[:, k] = (below.gradient(counts) - above.gradient(counts)) / (2 * STEP)
            complete.append((factor.index, (bends + bends.mT) / 2))
        return cls(starts, parameter, dlog, complete, len(x))

    def scores(self, rows: Ints, posteriors: Floats) -> Floats:
        """Each person's gradient: persons by parameters."""
        scores = np.zeros((len(rows), self.n_parameters))
        kernels.person_scores(rows, posteriors, self.starts, self.parameter, self.dlog, scores)
        return scores

    def second_moment(self, rows: Ints, posteriors: Floats) -> Floats:
        """The sum, over people and nodes, of the posterior times the outer product of the gradient there."""
        n_rows, n_nodes = len(self.starts) - 1, posteriors.shape[1]
        places = np.argsort(rows.astype(np.min_scalar_type(n_rows)), axis=None, kind="stable")
        persons, slots = np.divmod(places.astype(np.uint32), rows.shape[1])
        ends = np.bincount(rows.ravel(), minlength=n_rows).cumsum()
        half, counts = np.zeros((self.n_parameters, self.n_parameters)), aligned(n_rows, n_nodes)
        companions = aligned(self.n_parameters, n_nodes)
        for row in 1 + np.flatnonzero(np.diff(ends)):
            companions[:] = 0.0
            where, entries = slice(ends[row - 1], ends[row]), slice(self.starts[row], self.starts[row + 1])
            kernels.companion_scores(
                rows,
                posteriors,
                persons[where],
                slots[where],
                self.starts,
                self.parameter,
                self.dlog,
                counts,
                companions,
            )
            half[self.parameter[entries]] += self.dlog[entries] @ companions.T
        return half + half.T
