"""Passes over some sheets once their model is fitted, by the quickest way that its blank rule allows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.engine.grid import Grid
from nedelsky.engine.likelihood import WholeTable
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.engine.unpacked import UnpackedSheets
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.missing.fixed import Scored


@dataclass(frozen=True, eq=False)
class Passes:
    """The `groups` and `weights` are those of `MarginalModel.patterns`."""

    marginal: MarginalModel
    groups: Ints | None
    weights: Floats | None = None

    def posteriors[Result](
        self, grid: Grid, use: Callable[[slice, Floats, Floats], Result], *, jointly: bool = False
    ) -> Iterator[Result]:
        """See `Table.posteriors`."""
        table = self.marginal.table(grid)
        if isinstance(self.marginal.encoding, Scored) and isinstance(table, WholeTable):
            return self.unpacked.each_chunk(table.prob, use)
        return table.posteriors(self.packed, use, jointly=jointly)

    @cached_property
    def packed(self) -> PackedPatterns:
        return self.marginal.patterns(self.groups, self.weights)

    @cached_property
    def unpacked(self) -> UnpackedSheets:
        """Only for a rule that gives each cell a row of its own."""
        encoding = self.marginal.encoding
        assert isinstance(encoding, Scored)
        codes = encoding.codes
        priors = np.zeros(len(codes.answers), np.uint32) if self.groups is None else 1 + self.groups
        return UnpackedSheets(codes.answers, codes.items, encoding.lookup, priors)
