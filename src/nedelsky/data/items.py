"""What a test is made of: items, and the kinds of cell that hold no single option."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

MAX_OPTIONS = 10


class Cell(IntEnum):
    """A cell that is not one option. Options are numbered from 0, so these are negative."""

    OMITTED = -1
    NOT_REACHED = -2
    MULTIPLE = -3
    NOT_ADMINISTERED = -4


@dataclass(frozen=True)
class Item:
    """One question. `keys` are positions in `options`, which are the user's own labels."""

    name: str
    options: tuple[str, ...]
    keys: tuple[int, ...]
    block: str = ""
    points: float = 1.0

    @property
    def distractors(self) -> tuple[int, ...]:
        return tuple(option for option in range(len(self.options)) if option not in self.keys)

    @property
    def blind_chance(self) -> float:
        """The chance that an option picked at random is right."""
        return len(self.keys) / len(self.options)


@dataclass(frozen=True)
class Codes:
    """The texts that a file uses for cells that are not options, and what its empty cells were said to be."""

    omitted: tuple[str, ...] = ()
    not_reached: tuple[str, ...] = ()
    multiple: tuple[str, ...] = ()
    blank: str | None = None


class Section(NamedTuple):
    """One block of one booklet: the positions of its items in the test, in the order that people met them."""

    booklet: str
    block: str
    items: tuple[int, ...]
