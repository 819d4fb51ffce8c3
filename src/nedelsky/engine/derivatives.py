"""The table's full derivatives, which only standard errors and score tests need."""

from collections.abc import Iterator

import numpy as np

from nedelsky.engine.arrow import Blocks
from nedelsky.engine.entries import Entries
from nedelsky.engine.likelihood import SMALLEST, Evaluation

STEP = 1e-5


class Derivatives:
    """The first and second derivatives of the log leaves.

    Attributes:
        first: With a column for each parameter. Its `means` are the people's gradients.
        complete: Minus the second, summed over the counts: the information if everyone's node, and which
            input of each sum happened, were known.
    """

    def __init__(self, here: Evaluation) -> None:
        self.here = here
        self.complete: list[Blocks] = []
        slopes = [Entries.none(here.table.grid.size), *self._of_factors(here)]
        self.first = here.table.functions(slopes, len(here.table.x))

    def __reduce__(self) -> tuple[type[Derivatives], tuple[Evaluation]]:
        return Derivatives, (self.here,)

    def _of_factors(self, here: Evaluation) -> Iterator[Entries]:
        """Central differences of each factor, moving one parameter of all its blocks at once.

        That takes no pass over the people, and spares each model its second derivatives.
        """
        x, grid = here.table.x, here.table.grid
        for factor, _, counts in here.terms:
            (n_blocks, width), n_nodes = factor.index.shape, counts.shape[2]
            dlog, hessians = np.empty((*counts.shape[:2], width, n_nodes)), np.empty((n_blocks, width, width))
            for k, step in enumerate(STEP * np.eye(width)):
                above, below = (factor.rows(x[factor.index] + move, grid) for move in (step, -step))
                dlog[:, :, k] = (above.prob - below.prob) / (STEP * (above.prob + below.prob + SMALLEST))
                hessians[:, k] = (below.gradient(counts) - above.gradient(counts)) / (2 * STEP)
            self.complete.append((factor.index, (hessians + hessians.mT) / 2))
            matter = np.asarray(dlog.any(3) & counts.any(2, keepdims=True))
            for index, block, of_block in zip(factor.index, dlog, matter, strict=True):
                for row, matters in zip(block, of_block, strict=True):
                    yield Entries(index, row) if matters.all() else Entries(index[matters], row[matters])
