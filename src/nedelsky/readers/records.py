"""Looks at delimited text a block at a time, on all cores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nedelsky.arrays import Bools, Ints
from nedelsky.readers.encoded import EncodedColumn
from nedelsky.threads import RUN_CELLS, in_parallel

# Stands for a cell of more than one byte. UTF-8 never has it.
_LONGER = 0xFF


@dataclass(frozen=True, eq=False)
class Records:
    """UTF-8 text, in which every record has its `end`."""

    text: bytes
    delimiter: str
    end: str

    def cells(self, record: int) -> list[str]:
        starts = self._measures[0]
        return self.text[starts[record] : starts[record + 1] - 1].decode().split(self.delimiter)

    @property
    def widths(self) -> Ints:
        """Each record's number of cells."""
        return self._measures[1]

    def quotes_only_wrap_cells(self) -> bool:
        """Whether the quotes can simply be deleted, as those that R puts round every text can."""

        def check(_: int, block: Ints) -> bool:
            is_quote, is_edge = block == ord('"'), self._edges(block)
            inside = np.bitwise_xor.accumulate(is_quote)
            opens_late = (is_quote & inside)[1:] & ~is_edge[:-1]
            closes_early = (is_quote & ~inside)[:-1] & ~is_edge[1:]
            return not ((inside & is_edge).any() or opens_late.any() or closes_early.any())

        return all(self._each_block(check))

    def marks(self) -> dict[int, EncodedColumn]:
        """The columns with at most one character in each cell below the first record, if no record is ragged.

        Those are most of an answer sheet, and picking their bytes out is several times faster than parsing.
        """
        (starts, widths), width = self._measures, int(self.widths[0])
        if (widths != width).any():
            return {}
        grid = np.empty((width, len(widths)), np.uint8)

        def pick(start: int, block: Ints) -> None:
            is_edge = self._edges(block)
            # What stands before each edge: the cell's one byte, another edge if it is empty, or `_LONGER`.
            before = np.r_[np.uint8(ord(self.end)), block[:-1]]
            before[2:] |= ~(is_edge[:-2] | is_edge[1:-1]) * np.uint8(_LONGER)
            cells, first = before.compress(is_edge).reshape(-1, width), np.searchsorted(starts, start)
            grid[:, first : first + len(cells)] = cells.T

        list(self._each_block(pick))
        texts = ["" if chr(byte) in (self.delimiter, self.end) else chr(byte) for byte in range(_LONGER)]
        short = np.flatnonzero(grid[:, 1:].max(1, initial=0) < _LONGER).tolist()
        return dict(
            zip(short, in_parallel(lambda at: EncodedColumn.among(texts, grid[at, 1:]), short), strict=True)
        )

    @cached_property
    def _measures(self) -> tuple[Ints, Ints]:
        """Where each record starts, with one more for the end of the text; and the `widths`."""

        def measure(start: int, block: Ints) -> tuple[Ints, Ints]:
            ends = np.flatnonzero(block == ord(self.end)) + 1
            return start + ends, np.add.reduceat(self._edges(block), np.r_[0, ends[:-1]], dtype=np.uint32)

        ends, widths = zip(*self._each_block(measure), strict=True)
        return np.concatenate([[0], *ends]), np.concatenate(widths)

    def _edges(self, block: Ints) -> Bools:
        return np.asarray((block == ord(self.delimiter)) | (block == ord(self.end)))

    def _each_block[Result](self, use: Callable[[int, Ints], Result]) -> Iterator[Result]:
        """`use(start, bytes)` for runs of whole records."""
        whole, end = np.frombuffer(self.text, np.uint8), self.end.encode()
        cuts = {
            0,
            len(whole),
            *(self.text.index(end, at) + 1 for at in range(RUN_CELLS, len(whole), 2 * RUN_CELLS)),
        }
        return in_parallel(lambda span: use(span[0], whole[slice(*span)]), list(pairwise(sorted(cuts))))
