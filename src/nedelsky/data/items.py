"""What a test is made of: items, and the kinds of cell that hold no single option."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

MAX_OPTIONS, MAX_ITEMS = 10, 20_000
SCORED = "scored"
"""What a key says of an item whose cells are already 0 and 1."""


class Cell(IntEnum):
    """A cell that is not one option. Options are numbered from 0, so these are negative."""

    OMITTED = -1
    NOT_REACHED = -2
    MULTIPLE = -3
    NOT_ADMINISTERED = -4


@dataclass(frozen=True)
class Item:
    """One question.

    Attributes:
        name: Its name in the key and on the sheets.
        options: The user's labels.
        keys: Positions in `options`.
        block: The separately timed section that it is in.
        points: What full credit is worth.
        scored: Whether its cells come already scored, so that its options are just 0 and 1.
        lacks: For each option, the content elements that it lacks, if those were given.
        n_options: Of a scored item, how many options the question offered. None is a constructed response.
        model: The name of its item model. None leaves that to the fit.
    """

    name: str
    options: tuple[str, ...]
    keys: tuple[int, ...]
    block: str = ""
    points: float = 1.0
    scored: bool = False
    lacks: tuple[tuple[str, ...], ...] = ()
    n_options: int | None = None
    model: str | None = None

    @property
    def elements(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(element for lacking in self.lacks for element in lacking))

    @property
    def credit(self) -> tuple[float, ...]:
        """The share of the item's points that each option earns. All marking follows from this."""
        return tuple(float(option in self.keys) for option in range(len(self.options)))

    @property
    def distractors(self) -> tuple[int, ...]:
        """The positions of the options that do not earn full credit."""
        return tuple(option for option, credit in enumerate(self.credit) if credit < 1)

    @property
    def blind_chance(self) -> float:
        """The chance that an option picked at random is right. A constructed response has none to pick."""
        if self.scored:
            return 1 / self.n_options if self.n_options else 0.0
        return sum(self.credit) / len(self.options)


class Placement(NamedTuple):
    """Where one version of an exam has an item, and the item's options in the order printed there."""

    version: str
    question: str
    item: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Codes:
    """How a file was read. A model keeps this, so that later files of the same exam are read alike.

    Attributes:
        omitted, not_reached, multiple, not_administered: The texts that stand for each kind of cell.
        blank: What its empty cells were said to be.
        preset: The survey whose codes it has.
        positions: The items of a file that does not name them, in order, with any that are annulled.
        versions: Where each version has its items.
    """

    omitted: tuple[str, ...] = ()
    not_reached: tuple[str, ...] = ()
    multiple: tuple[str, ...] = ()
    not_administered: tuple[str, ...] = ()
    blank: str | None = None
    preset: str | None = None
    positions: tuple[str, ...] = ()
    versions: tuple[Placement, ...] = ()


class Section(NamedTuple):
    """One block of one booklet: the positions of its items in the test, in the order that people met them."""

    booklet: str
    block: str
    items: tuple[int, ...]
