"""The patterns of blanks that `blank_fit` compares. Each is a table of shares, with rows and bands."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.missing.replicas import Mark

# The values that cut a standard normal trait into thirds.
THIRDS = (-0.43, 0.43)
STRETCHES = 5
TENTHS = 10


@dataclass(frozen=True)
class Papers:
    """One block of some people's sheets, real or drawn.

    Attributes:
        marks, items: Persons by positions. See `Block`.
        groups: One for each person.
        traits: Ability and, if the model has one, the propensity: traits by persons.
    """

    marks: Ints
    items: Ints
    groups: Ints
    traits: Floats

    @cached_property
    def given(self) -> Bools:
        return np.asarray(self.marks != Mark.NOT_GIVEN.value)

    @cached_property
    def lengths(self) -> Ints:
        return np.asarray(self.given.sum(1, keepdims=True).clip(1))

    @cached_property
    def reached(self) -> Bools:
        """Up to and including the last answer."""
        return np.logical_or.accumulate(self.marks[:, ::-1] < Mark.BLANK.value, axis=1)[:, ::-1]

    @cached_property
    def omitted(self) -> Bools:
        return np.asarray(self.reached & (self.marks == Mark.BLANK.value))

    @cached_property
    def stretches(self) -> Ints:
        """Which fifth of the person's block each cell is in."""
        return np.asarray(STRETCHES * np.arange(self.marks.shape[1]) // self.lengths).clip(max=STRETCHES - 1)

    def thirds(self, trait: int) -> Ints:
        return np.asarray(np.digitize(self.traits[trait], THIRDS))[:, None]


class Counted(NamedTuple):
    """Arrays that broadcast together, with persons first. Each place adds to one share of the table.

    Attributes:
        row, band: Which share.
        could, did: What it adds to the share's denominator and numerator. Only `did` depends on the marks.
    """

    row: Ints | int
    band: Ints | int
    could: Bools | bool
    did: Bools


def _omits_by_ability(papers: Papers) -> Counted:
    return Counted(papers.items, papers.thirds(0), papers.given, papers.omitted)


def _omits_by_propensity(papers: Papers) -> Counted:
    return Counted(papers.items, papers.thirds(1), papers.given, papers.omitted)


def _omits_apart(papers: Papers, distance: int) -> Counted:
    later = np.s_[:, distance:]
    both = papers.omitted[later] & papers.omitted[:, :-distance]
    return Counted(papers.items[later], 0, papers.given[later], both)


def _neighbouring_omits(papers: Papers) -> Counted:
    return _omits_apart(papers, 1)


def _distant_omits(papers: Papers) -> Counted:
    return _omits_apart(papers, max(papers.marks.shape[1] // 3, 2))


def _number_of_blanks(papers: Papers) -> Counted:
    """The first band is those with no blank, the second those with up to a tenth, and so on."""
    tenths = np.ceil(TENTHS * (papers.marks == Mark.BLANK.value).sum(1, keepdims=True) / papers.lengths)
    bands = np.arange(TENTHS + 1)
    return Counted(0, bands, True, tenths == bands)


def _stops_by_group(papers: Papers) -> Counted:
    return Counted(papers.groups[:, None], papers.stretches, papers.given, papers.given & ~papers.reached)


def _answers_by_propensity(papers: Papers) -> Counted:
    return Counted(papers.stretches, papers.thirds(1), papers.given, papers.marks == Mark.RIGHT.value)


class Pattern(NamedTuple):
    """`about` says in words what it shows. `n_traits` is how many the pattern needs."""

    counted: Callable[[Papers], Counted]
    rows: Literal["item", "group", "stretch", "all"]
    n_bands: int
    about: str
    n_traits: int = 1


PATTERNS = {
    "omits_by_ability": Pattern(_omits_by_ability, "item", 3, "how omitting goes with ability"),
    "omits_by_propensity": Pattern(_omits_by_propensity, "item", 3, "which items habitual omitters skip", 2),
    "neighbouring_omits": Pattern(_neighbouring_omits, "item", 1, "how neighbouring omits go together"),
    "distant_omits": Pattern(_distant_omits, "item", 1, "how distant omits go together"),
    "number_of_blanks": Pattern(_number_of_blanks, "all", TENTHS + 1, "how many blanks people leave"),
    "stops_by_group": Pattern(_stops_by_group, "group", STRETCHES, "where people stop"),
    "answers_by_propensity": Pattern(
        _answers_by_propensity, "stretch", 3, "how well habitual omitters do as the test goes on", 2
    ),
}
