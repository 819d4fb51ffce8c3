"""Notices empty cells that look absent by design, where nobody has said what they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints, chosen, distinct_rows
from nedelsky.data.administrations import marked, members
from nedelsky.data.items import Cell, Item
from nedelsky.data.reading.asking import about_blanks
from nedelsky.data.reading.blanks import blocks
from nedelsky.errors import InputError
from nedelsky.text import listed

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
# A small booklet lacks this many items and this share of them, so more than the parts of one question.
_MIN_ITEMS, _MIN_LACKING = 5, 0.15
# Someone who lacks more than this share of the items has hardly begun.
_MAX_LACKING = 0.75
# Of those who lack most of a small booklet's missing items, the share who lack them all.
_ALL_OR_NONE = 0.9
# How many of the commonest sets of empty cells are tried as small booklets.
_CANDIDATES = 20
# A few friends may skip the same hard items. It takes this many to suggest that they were not given them.
_CROWD = 20


class BookletPattern(NamedTuple):
    """Empty cells that look absent by design.

    Attributes:
        is_strong: Whether omitting and stopping would hardly ever leave them.
    """

    description: str
    is_strong: bool = True

    def error(self, source: str) -> InputError:
        """The error for a reading that stops."""
        finding = f"{source}: {self.description}, as if people were given different booklets"
        return about_blanks(
            f"{finding}. If an empty cell is "
            'an item that the person was not given, say `blank="not-administered"`; if they could have '
            'answered it, say `blank="unanswered"`; if it can be either, give a `design`.',
            finding,
            "an empty cell",
        )

    @property
    def note(self) -> str:
        """The note for a reading that goes on."""
        return (
            f"{self.description}. Those cells count as unanswered. If people were given different booklets, "
            'say `blank="not-administered"` or give a `design`.'
        )


def find_booklets(
    cells: Ints, empty: Bools, items: Sequence[Item], booklets: pl.Series | None
) -> BookletPattern | None:
    """The strongest sign that the classified `empty` cells are absent by design, or None."""
    some = chosen(_ENOUGH / len(cells), len(cells))
    description = _booklet_pattern(cells[some], empty[some], items)
    if not description and booklets is not None:
        description = _unused_in_a_booklet(cells, empty, items, booklets)
    return BookletPattern(description) if description else _small_booklet(cells[some], empty[some], items)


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
    for block in blocks(items):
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


def _small_booklet(cells: Ints, empty: Bools, items: Sequence[Item]) -> BookletPattern | None:
    """Which few people lack just the same items, or None.

    A final run of blanks is a weak sign, since people also stop at the foot of a page.
    """
    answered = marked(cells)
    in_use = np.asarray(answered.any(axis=0))
    present = np.asarray(answered.any(axis=1))
    empty, skipped = (empty & in_use)[present], cells[present] == Cell.OMITTED.value
    n_empty, n_items = empty.sum(axis=1), in_use.sum()
    fewest = max(_MIN_ITEMS, _MIN_LACKING * n_items)
    sets = empty[(n_empty >= fewest) & (n_empty <= _MAX_LACKING * n_items)]
    if len(sets) < _MIN_PEOPLE:
        return None
    firsts, which = distinct_rows(sets)
    sizes = np.bincount(which)
    for candidate in np.argsort(-sizes, kind="stable")[:_CANDIDATES]:
        columns = np.flatnonzero(sets[firsts[candidate]])
        lacking = empty[:, columns].sum(axis=1)
        n_all, n_most = int((lacking == len(columns)).sum()), (2 * lacking > len(columns)).sum()
        # Some of them omit other items too, but a good part must have just this set.
        if n_all >= max(_MIN_PEOPLE, _ALL_OR_NONE * n_most) and sizes[candidate] >= max(2, n_all / 4):
            names = listed([items[column].name for column in columns.tolist()])
            n_skipping = skipped[np.ix_(lacking == len(columns), columns)].any(axis=1).sum()
            return BookletPattern(
                f"the same {n_all:,} of {len(empty):,} people have nothing in columns {names}",
                is_strong=bool(n_skipping >= max(_CROWD, n_all / 2)),
            )
    return None
