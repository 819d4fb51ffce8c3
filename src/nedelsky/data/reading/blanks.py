"""What an unanswered cell means when no code says."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from nedelsky.arrays import Bools, Ints
from nedelsky.data.administrations import Administration, reach
from nedelsky.data.items import Cell, Item
from nedelsky.errors import InputError
from nedelsky.threads import in_parallel, runs


def check_blank(blank: str | None) -> None:
    if blank not in (None, "unanswered", "not-administered"):
        raise InputError(f"`blank` must be unanswered or not-administered, not {blank!r}.")


def classify_blanks(
    cells: Ints,
    empty: Bools,
    items: Sequence[Item],
    blank: str | None,
    administrations: Sequence[Administration] = (),
    shown: Ints | None = None,
) -> None:
    """Fill in the `empty` cells, which are `Cell.OMITTED` on entry.

    Longford's rule: a blank was not reached if no later item of its block was answered. Without
    `administrations`, everyone met the `items` in order. `shown` is that of `CellMatrix`.
    """
    if blank == "not-administered":
        cells[empty] = Cell.NOT_ADMINISTERED
        return

    def classify(block: Any, is_in_block: Bools | bool = True) -> None:
        part = cells[block]
        through = reach(part if is_in_block is True else np.where(is_in_block, part, Cell.OMITTED.value))
        np.copyto(
            part,
            Cell.NOT_REACHED.value,
            where=empty[block] & is_in_block & (np.arange(part.shape[1]) >= through[:, None]),
        )
        cells[block] = part

    def in_order(persons: slice) -> None:
        for block in blocks(items):
            if shown is None:
                classify((persons, block))
            else:
                classify(persons, (block.start <= shown[persons]) & (shown[persons] < block.stop))

    if administrations:
        list(in_parallel(classify, [administration.index for administration in administrations]))
    else:
        list(in_parallel(in_order, runs(*cells.shape)))


def blocks(items: Sequence[Item]) -> Iterator[slice]:
    start = 0
    for _, block in groupby(item.block for item in items):
        stop = start + len(list(block))
        yield slice(start, stop)
        start = stop
