"""The order in which each person met the items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints, distinct_rows
from nedelsky.data.items import Cell, Item, Section
from nedelsky.data.matrix import CellMatrix

# A block given in more ways than this is adaptive or drawn at random, and has no fixed order to speak of.
MOST_VARIANTS = 40


@dataclass(frozen=True, eq=False)
class Administration:
    """The people, in ascending order, who were given one section.

    If it is not `regular`, each of them was given only some of its items.
    """

    section: Section
    persons: Ints
    regular: bool = True

    @property
    def index(self) -> tuple[Ints, Ints]:
        """Selects its part of an array of persons by items."""
        return self.persons[:, None], np.array(self.section.items)

    def cells(self, cells: Ints, persons: Ints | None = None) -> Ints:
        """Its people's cells, or those of `persons`, in the order met."""
        return cells.take(self.persons if persons is None else persons, axis=0).take(
            self.section.items, axis=1
        )

    def met(self, matrix: CellMatrix, persons: Ints | None = None) -> tuple[Ints, Ints]:
        """The same for sheets in either form, and the item of each cell, in a shape that broadcasts."""
        if matrix.shown is None:
            return self.cells(matrix.answers, persons), np.array([self.section.items])
        part = matrix.take(self.persons if persons is None else persons)
        in_section = np.isin(part.items, self.section.items, kind="table")
        return np.where(in_section, part.answers, Cell.NOT_ADMINISTERED.value), part.items

    def columns(self, matrix: CellMatrix) -> Sequence[int]:
        """The column of the `matrix` that holds each of the cells of `met`."""
        return self.section.items if matrix.shown is None else range(matrix.answers.shape[1])

    def within(self, persons: slice) -> Ints:
        first, last = np.searchsorted(self.persons, [persons.start, persons.stop])
        return self.persons[first:last]


def find_administrations(
    matrix: CellMatrix, items: Sequence[Item], booklets: pl.Series | None, design: Sequence[Section]
) -> Iterator[Administration]:
    """Without a `design`, every booklet has the key's blocks and order."""
    cells, blocks = matrix.answers, dict[str, list[int]]()
    for position, item in enumerate(items):
        blocks.setdefault(item.block, []).append(position)
    people: dict[str, Ints] = {"": np.arange(len(cells))}
    if matrix.shown is not None:
        for block, part in blocks.items():
            whole = Administration(Section("", block, tuple(part)), people[""], regular=False)
            if (given := (whole.met(matrix)[0] != Cell.NOT_ADMINISTERED.value).any(1)).any():
                yield replace(whole, persons=np.flatnonzero(given))
        return
    if booklets is not None and (design or booklets.n_unique() <= MOST_VARIANTS):
        people = members(booklets)
    in_key = (Section(booklet, block, tuple(part)) for booklet in people for block, part in blocks.items())
    for section in design or in_key:
        if section.booklet in people:
            yield from _split_by_items_given(cells, section, people[section.booklet])


def members(labels: pl.Series) -> dict[str, Ints]:
    """The people, in ascending order, who have each label. The labels are sorted."""
    people = labels.to_frame("label").with_row_index().group_by("label").agg("index").sort("label")
    return {label: persons.to_numpy().astype(int) for label, persons in zip(*people, strict=True)}


def _split_by_items_given(cells: Ints, section: Section, persons: Ints) -> Iterator[Administration]:
    """Booklets that no column names still show in which cells were administered."""
    given = Administration(section, persons).cells(cells) != Cell.NOT_ADMINISTERED.value
    if given.all():
        yield Administration(section, persons)
        return
    firsts, variant = distinct_rows(given)
    if len(firsts) > MOST_VARIANTS:
        yield Administration(section, persons[given.any(1)], regular=False)
        return
    for number, first in enumerate(firsts):
        if items := tuple(np.compress(given[first], section.items).tolist()):
            yield Administration(section._replace(items=items), persons[variant == number])


def marked(cells: Ints) -> Bools:
    """Whether each cell holds an answer, be it one option or several."""
    marks: Bools = (cells >= 0) | (cells == Cell.MULTIPLE.value)
    return marks


def reach(cells: Ints) -> Ints:
    """For cells in the order met, how many there are up to and including the last with a mark."""
    marks = marked(cells)
    return np.where(marks.any(1), cells.shape[1] - marks[:, ::-1].argmax(1), 0)


def per_item(mask: Bools, items: Ints, n_items: int) -> Ints:
    """How often `mask` is true for each item. It has the shape of the cells of `Administration.met`."""
    if len(items) == 1:
        return np.bincount(items[0], mask.sum(0), n_items).astype(int)
    return np.bincount(items[mask], minlength=n_items)
