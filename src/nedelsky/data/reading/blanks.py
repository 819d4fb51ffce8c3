"""What an unanswered cell means when no code says."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints, chosen
from nedelsky.data.items import Cell, Item
from nedelsky.data.passages import Passage, marked, members, reach
from nedelsky.errors import InputError
from nedelsky.text import listed
from nedelsky.threads import in_parallel, runs

# A pattern has to be shared by this many people, and this share of them, to suggest a booklet.
_MIN_PEOPLE, _MIN_SHARE = 5, 0.12
# Omits and stops seldom empty this share of a sheet; an item bank or rotated booklets do.
_SPARSE = 0.45
# Of those who skip either of two items, the share who skip both.
_TOGETHER = 0.75
# How many times more people stop at one item than at any later one.
_CLIFF = 5
# A booklet lacks an item if chance would empty some such column less often than this.
_BY_CHANCE = 0.01
# A sample of this many people shows any pattern.
_ENOUGH = 20_000


def check_blank(blank: str | None) -> None:
    if blank not in (None, "unanswered", "not-administered"):
        raise InputError(f"--blank must be unanswered or not-administered, not {blank!r}.")


def classify_blanks(
    cells: Ints,
    empty: Bools,
    items: Sequence[Item],
    blank: str | None,
    passages: Sequence[Passage] = (),
    shown: Ints | None = None,
) -> None:
    """Fill in the `empty` cells, which are `Cell.OMITTED` on entry.

    Longford's rule: a blank was not reached if no later item of its block was answered. Without
    `passages`, everyone met the `items` in order. `shown` is that of `Slots`.
    """
    if blank == "not-administered":
        cells[empty] = Cell.NOT_ADMINISTERED
        return

    def classify(block: Any, is_own: Bools | bool = True) -> None:
        part = cells[block]
        through = reach(part if is_own is True else np.where(is_own, part, Cell.OMITTED.value))
        np.copyto(
            part,
            Cell.NOT_REACHED.value,
            where=empty[block] & is_own & (np.arange(part.shape[1]) >= through[:, None]),
        )
        cells[block] = part

    def in_order(persons: slice) -> None:
        for block in _blocks(items):
            if shown is None:
                classify((persons, block))
            else:
                classify(persons, (block.start <= shown[persons]) & (shown[persons] < block.stop))

    if passages:
        list(in_parallel(classify, [passage.index for passage in passages]))
    else:
        list(in_parallel(in_order, runs(*cells.shape)))


def refuse_booklets(
    source: str, cells: Ints, empty: Bools, items: Sequence[Item], booklets: pl.Series | None
) -> None:
    """Stop if the classified `empty` cells look absent by design."""
    some = chosen(_ENOUGH / len(cells), len(cells))
    pattern = _booklet_pattern(cells[some], empty[some], items)
    if not pattern and booklets is not None:
        pattern = _unused_in_a_booklet(cells, empty, items, booklets)
    if pattern:
        raise InputError(
            f"{source}: {pattern}, as if people were given different booklets. If an empty cell is "
            "an item that the person was not given, say --blank not-administered; if they could have "
            "answered it, say --blank unanswered; if it can be either, give a --design."
        )


def _unused_in_a_booklet(cells: Ints, empty: Bools, items: Sequence[Item], booklets: pl.Series) -> str | None:
    """Which booklet seems to lack an item that people answered in the others, or None."""
    answered = marked(cells)
    present = np.asarray(answered.any(axis=1))
    n_present, n_answers, people = int(present.sum()), answered.sum(axis=0), members(booklets)
    for booklet, persons in people.items():
        if (size := int(present[persons].sum())) < _MIN_PEOPLE:
            continue
        chance = (1 - n_answers / (n_present + 1 - size)).clip(0) ** size
        unused = empty[persons].all(axis=0) & (chance * len(people) * len(items) < _BY_CHANCE)
        if names := [items[column].name for column in np.flatnonzero(unused).tolist()]:
            return (
                f"all {len(persons):,} people with booklet {booklet} have nothing in column {listed(names)}"
            )
    return None


def _booklet_pattern(cells: Ints, empty: Bools, items: Sequence[Item]) -> str | None:
    """Why the classified `empty` cells look absent by design, or None if they look like omits and stops."""
    answered = marked(cells)
    # Absentees and items that nobody answered say nothing about a design.
    present, in_use = np.asarray(answered.any(axis=1)), np.asarray(answered.any(axis=0))
    empty = empty & in_use & present[:, None]
    n_persons = int(present.sum())
    enough = max(_MIN_PEOPLE, _MIN_SHARE * n_persons)
    counts = empty.sum(axis=0)
    common = np.flatnonzero(counts >= enough)
    if len(common) < 2:
        return None

    stopped = (empty & (cells == Cell.NOT_REACHED.value)).sum(axis=0)
    for block in _blocks(items):
        # People run out of time at all sorts of places; a short booklet ends at one.
        columns = np.flatnonzero(in_use[block]) + block.start
        stops = np.diff(stopped[columns], prepend=0)
        for at in np.flatnonzero(stops[:-1] >= enough):
            if stops[at] >= _CLIFF * (stops[at + 1 :].max() + 1):
                first, last = items[columns[at]].name, items[columns[-1]].name
                return f"{stops[at]:,} of {n_persons:,} people have nothing in columns {first} to {last}"

    share = counts.sum() / (n_persons * in_use.sum())
    if share >= _SPARSE:
        return f"{share:.0%} of the cells are empty"

    skipped = (empty[:, common] & (cells[:, common] == Cell.OMITTED.value)).astype(np.float32)
    both = skipped.T @ skipped
    either = both.diagonal()[:, None] + both.diagonal() - both
    pairs = np.argwhere(np.triu((both >= enough) & (both >= _TOGETHER * either), k=1))
    if not len(pairs):
        return None
    first, last = (items[column].name for column in common[pairs[0]])
    return (
        f"the same {both[*pairs[0]]:,.0f} of {n_persons:,} people have nothing in columns {first} and {last}"
    )


def _blocks(items: Sequence[Item]) -> Iterator[slice]:
    start = 0
    for _, block in groupby(item.block for item in items):
        stop = start + len(list(block))
        yield slice(start, stop)
        start = stop
