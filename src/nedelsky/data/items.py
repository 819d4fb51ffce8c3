"""What a test is made of: items, and the kinds of cell that hold no single option."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

MAX_OPTIONS, MAX_ITEMS = 10, 20_000
SCORED = "scored"
"""What a key says of an item whose cells hold a marker's scores, rather than options."""
MISSING_LABEL = "(missing)"
"""The group, or the cluster, of the people who have none."""


class Cell(IntEnum):
    """A cell that is not one option. Options are numbered from 0, so these are negative."""

    OMITTED = -1
    NOT_REACHED = -2
    MULTIPLE = -3
    NOT_ADMINISTERED = -4


class SelectAll(NamedTuple):
    """A question on which people mark every option that applies. Reading turns each set into a score.

    Attributes:
        options: The user's labels.
        keys: The labels of the options that apply.
        rule: The name of the rule by which a set is scored.
    """

    options: tuple[str, ...]
    keys: tuple[str, ...]
    rule: str


class Credited(NamedTuple):
    """An item that everyone who was given it earns. It tells nothing of ability, so it is no `Item`.

    Attributes:
        name, points: As for an `Item`.
        is_bonus: Whether its points are beyond those available.
        topic: As for an `Item`.
    """

    name: str
    points: float = 1.0
    is_bonus: bool = False
    topic: str = ""


@dataclass(frozen=True)
class Item:
    """One question.

    Attributes:
        name: Its name in the key and on the sheets.
        options: The user's labels.
        keys: Positions in `options`.
        block: The separately timed section that it is in.
        points: What full credit is worth.
        scored: Whether its cells hold a marker's scores, so that its options are levels of score.
        lacks: For each option, the content elements that it lacks, if those were given.
        n_options: How many options the question offered, where `options` does not show that: for a scored
            item, or one answered in words. A scored item without it is a constructed response.
        model: The name of its item model. None leaves that to the fit.
        scores: For an item with several marks, the score of each option, from 0 up to the maximum. Empty for
            a choice, and for an item scored 0 or 1.
        status: A "bonus" item adds to a person's points and not to those available. A "pretest" item gets
            statistics, and adds to nobody's points or ability.
        select_all: For a scored item whose sheets hold sets of options, how those are scored.
        options_known: False where the `options` were inferred, and their number is in doubt.
        has_marker: Whether the key gave a `max_score`, so that a 0 is a marker's and not a wrong choice.
        modelled_as: In a fitted model, the option that stands for each of the `scores`, where rare ones are
            pooled with a neighbour. It changes nobody's points.
        topic: Its content area, or empty if the key names none.
        wording: The question as people read it, or empty if that is unknown.
        option_wording: Pairs of an option's label, in capitals, and its text, where the key lists those.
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
    scores: tuple[float, ...] = ()
    status: Literal["counted", "bonus", "pretest"] = "counted"
    select_all: SelectAll | None = None
    options_known: bool = True
    has_marker: bool = False
    modelled_as: tuple[int, ...] = field(default=(), compare=False)
    topic: str = ""
    wording: str = field(default="", compare=False)
    option_wording: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    def wording_of(self, option: str) -> str:
        """The text of the option with this label, or empty if that is unknown."""
        return dict(self.option_wording).get(option.upper(), "")

    @property
    def levels(self) -> tuple[float, ...]:
        """For a scored item, the score of each option."""
        return self.scores or (0.0, 1.0)

    @property
    def max_score(self) -> float:
        """The highest score that a marker can give. It is 1 for a choice."""
        return self.levels[-1]

    @property
    def elements(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(element for lacking in self.lacks for element in lacking))

    @property
    def credit(self) -> tuple[float, ...]:
        """The share of the item's points that each option earns. All marking follows from this."""
        if self.scores:
            return tuple(score / self.max_score for score in self.scores)
        return tuple(float(option in self.keys) for option in range(len(self.options)))

    @property
    def distractors(self) -> tuple[int, ...]:
        """The positions of the options that do not earn full credit."""
        return tuple(option for option, credit in enumerate(self.credit) if credit < 1)

    @property
    def blind_chance(self) -> float:
        """The chance that an option picked at random is right. A constructed response has none to pick."""
        if self.scored:
            return 1 / self.n_options if self.n_options and not self.scores else 0.0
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
        credited: The items that everyone earns.
        id_column: The name of the column that had the ids.
    """

    omitted: tuple[str, ...] = ()
    not_reached: tuple[str, ...] = ()
    multiple: tuple[str, ...] = ()
    not_administered: tuple[str, ...] = ()
    blank: str | None = None
    preset: str | None = None
    positions: tuple[str, ...] = ()
    versions: tuple[Placement, ...] = ()
    credited: tuple[Credited, ...] = ()
    id_column: str | None = None


class Section(NamedTuple):
    """One block of one booklet: the positions of its items in the test, in the order that people met them."""

    booklet: str
    block: str
    items: tuple[int, ...]
