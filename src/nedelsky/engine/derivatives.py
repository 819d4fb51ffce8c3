"""The table's full derivatives, which only standard errors and score tests need."""

from collections.abc import Iterator

import numpy as np

from nedelsky.arrays import Bools
from nedelsky.engine.arrow import Blocks
from nedelsky.engine.circuit import SUM
from nedelsky.engine.entries import Entries, RowFunctions
from nedelsky.engine.likelihood import SMALLEST, Evaluation

STEP = 1e-5


class Derivatives:
    """The first and second derivatives of the log table.

    Attributes:
        first: Those of the rows that people have, with a column for each parameter. Its `means` are the
            people's gradients.
        complete: Minus the second, summed over the counts: the information if everyone's node were known.
    """

    def __init__(self, here: Evaluation) -> None:
        self.here = here
        self.complete: list[Blocks] = []
        nothing, observed = Entries.none(here.table.grid.size), np.asarray(here.counts.any(1))
        slopes = [nothing, *self._of_factors(here)]
        if here.table.circuit.gates:
            self._through_gates(here, slopes, observed)
        slopes = [slope if seen else nothing for slope, seen in zip(slopes, observed, strict=True)]
        self.first = RowFunctions(slopes, len(here.table.x))

    def __reduce__(self) -> tuple[type["Derivatives"], tuple[Evaluation]]:
        return Derivatives, (self.here,)

    def _of_factors(self, here: Evaluation) -> Iterator[Entries]:
        """Central differences of each factor, moving one parameter of all its blocks at once.

        That takes no pass over the people, and spares each model its second derivatives.
        """
        x, grid = here.table.x, here.table.grid
        for factor, _, counts in here.terms:
            n_blocks, width = factor.index.shape
            dlog, hessians = (
                np.empty((*counts.shape[:2], width, grid.size)),
                np.empty((n_blocks, width, width)),
            )
            for k, step in enumerate(STEP * np.eye(width)):
                above, below = (factor.rows(x[factor.index] + move, grid) for move in (step, -step))
                dlog[:, :, k] = (above.prob - below.prob) / (STEP * (above.prob + below.prob + SMALLEST))
                hessians[:, k] = (below.gradient(counts) - above.gradient(counts)) / (2 * STEP)
            self.complete.append((factor.index, (hessians + hessians.mT) / 2))
            for index, block, matter in zip(factor.index, dlog, np.asarray(dlog.any(3)), strict=True):
                for row, matters in zip(block, matter, strict=True):
                    yield Entries(index, row) if matters.all() else Entries(index[matters], row[matters])

    def _through_gates(self, here: Evaluation, slopes: list[Entries], observed: Bools) -> None:
        """Append the gates' slopes. Not knowing which side of a sum happened costs information."""
        circuit, prob, nothing = here.table.circuit, here.table.prob, slopes[0]
        last_use = {row: number for number, gate in enumerate(circuit.gates) for row in gate[:2]}
        lost = np.zeros((len(here.table.x),) * 2)
        for number, gate in enumerate(circuit.gates):
            row, left, right = circuit.first + number, slopes[gate.left], slopes[gate.right]
            if not here.total_counts[row].any():
                slopes.append(nothing)
            elif gate.power == SUM:
                shares = prob[gate.left] / prob[row], prob[gate.right] / prob[row]
                slopes.append(left.plus(right, *shares))
                root_weights = np.sqrt(here.total_counts[row] * shares[0] * shares[1])
                index, difference = left.plus(right, root_weights, -root_weights)
                lost[np.ix_(index, index)] += difference @ difference.T
            else:
                slopes.append(left.plus(right, 1.0, gate.power))
            for spent in gate[:2]:
                if last_use[spent] == number and not observed[spent]:
                    slopes[spent] = nothing
        self.complete.append((np.arange(len(lost))[None], -lost))
