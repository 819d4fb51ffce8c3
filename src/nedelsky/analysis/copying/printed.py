"""The sheets as they lay on the desks: each version's order of questions, and its letters for the options."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from nedelsky.arrays import Bools, Ints, distinct_rows
from nedelsky.data import Responses
from nedelsky.data.administrations import members
from nedelsky.inference.matches import Choices
from nedelsky.text import natural
from nedelsky.threads import runs

# The longest cycle is there and back over five options: ABCDEDCB.
_PERIODS = range(1, 9)
# A cycle is a pattern once this many answers repeat it: as one letter or at the end, and otherwise.
_FEW_REPEATS, _MANY_REPEATS = 4, 6
# A run with fewer wrong answers than this share follows the key, and is no guess.
_WRONG_SHARE = 0.4


@dataclass(frozen=True)
class Printing:
    """How the versions were printed. Booklets that look the same are one version.

    Attributes:
        versions: Each person's.
        items: Versions by places on the sheet: the item there, or -1.
        letters: Versions by items by options: the number of the letter that the option has.
    """

    versions: Ints
    items: Ints
    letters: Ints

    @classmethod
    def of(cls, data: Responses, n_options: int) -> Printing:
        has_booklets = "booklet" in data.persons.columns
        people = members(data.persons["booklet"]) if has_booklets else {}
        orders = _orders(data)
        people = {name: rows for name, rows in people.items() if name in orders}
        # The last version is the key's order, for anyone whose booklet is not known.
        places = [*(orders[name] for name in people), dict(enumerate(range(data.n_items)))]
        items = np.full((len(places), max(max(each) for each in places) + 1), -1)
        for row, of_version in zip(items, places, strict=True):
            row[list(of_version)] = list(of_version.values())
        letters = np.tile(np.arange(n_options, dtype=np.int8), (len(places), data.n_items, 1))
        numbers = {name: number for number, name in enumerate(people)}
        positions = {item.name: position for position, item in enumerate(data.items)}
        for each in data.codes.versions:
            if each.version in numbers and each.item in positions:
                item = data.items[positions[each.item]]
                if not item.scored and sorted(each.options) == sorted(item.options):
                    printed = [each.options.index(option) for option in item.options]
                    letters[numbers[each.version], positions[each.item], : len(printed)] = printed
        versions = np.full(data.n_persons, len(people))
        for name, rows in people.items():
            versions[rows] = numbers[name]
        firsts, alike = distinct_rows(np.hstack([items + 1, letters.reshape(len(items), -1)]))
        return cls(alike[versions].astype(int), items[firsts], letters[firsts])

    def marks(self, answers: Ints, persons: slice | Ints) -> Ints:
        """These people's part of everyone's `answers`, as letters by place, with -1 for none."""
        versions, own = self.versions[persons], answers[persons]
        letters = self.letters[versions[:, None], np.arange(own.shape[1]), own]
        items = self.items[versions]
        marks = np.take_along_axis(np.where(own >= 0, letters, -1), items, axis=1)
        return np.where(items >= 0, marks, -1).astype(np.int8)

    def seen(self, choices: Choices, is_lettered: Bools) -> Choices:
        """The choices by place and letter, which is what someone with another version would copy."""
        answers = np.where(is_lettered, choices.answers, np.int8(-1))
        marks = np.empty((len(answers), self.items.shape[1]), np.int8)
        chances = np.empty((*marks.shape, choices.chances.shape[2]), np.float32)
        keys, options = np.empty_like(marks), self.letters.argsort(2)
        for run in runs(len(answers), chances[0].size):
            versions = self.versions[run, None]
            items, marks[run] = self.items[self.versions[run]], self.marks(answers, run)
            persons = np.arange(run.start, run.stop)[:, None, None]
            moved = choices.chances[persons, items[..., None], options[versions, items]]
            chances[run] = moved * (marks[run, :, None] >= 0)
            keys[run] = self.marks(choices.keys, run).clip(0)
        return Choices(marks, chances, keys)

    def patterned(self, answers: Ints, is_wrong: Bools) -> Bools:
        """Persons by items: whether the answer is in a run such as CCCCC or ABCDABCD, with many wrong.

        Unlike `patterned_sheets`, this accuses nobody, so it takes short runs too, wherever they are.
        """
        patterned = np.zeros(answers.shape, np.bool_)
        for run in runs(len(answers), self.items.shape[1]):
            marks = self.marks(answers, run)
            # Blanks and essays neither make a run nor break one.
            order = np.argsort(marks < 0, axis=1, kind="stable")
            items = np.take_along_axis(self.items[self.versions[run]], order, axis=1)
            wrong = np.take_along_axis(is_wrong[run], items, axis=1)
            rows, places = np.nonzero(_in_runs(np.take_along_axis(marks, order, axis=1), wrong))
            patterned[run.start + rows, items[rows, places]] = True
        return patterned


def _orders(data: Responses) -> dict[str, dict[int, int]]:
    """For each booklet that has a fixed order, the item in each place."""
    positions = {item.name: position for position, item in enumerate(data.items)}
    # Questions' own numbers are best, since an annulled item keeps its place on the sheet.
    placed = [(each.version, each.question, each.item) for each in data.codes.versions]
    if not placed and "booklet" in data.persons.columns:
        booklets = set(data.persons["booklet"].unique())
        split = [(*name.split(":", 1), name) for name in positions if ":" in name]
        placed = [(version, question, name) for version, question, name in split if version in booklets]
    orders = defaultdict[str, dict[int, int]](dict)
    questions = sorted({question for _, question, _ in placed}, key=natural)
    places = {question: place for place, question in enumerate(questions)}
    for version, question, name in placed:
        if name in positions:
            orders[version][places[question]] = positions[name]
    for section in () if placed else data.design:
        orders[section.booklet] |= dict(enumerate(section.items, len(orders[section.booklet])))
    return {name: order for name, order in orders.items() if order}


def _in_runs(marks: Ints, is_wrong: Bools) -> Bools:
    """For rows of marks with the blanks last, whether each is in a pattern."""
    n_marks = (marks >= 0).sum(1)
    n_wrong = np.pad(is_wrong.cumsum(1), ((0, 0), (1, 0)))
    edges = np.zeros(n_wrong.shape, int)
    for period in _PERIODS[: marks.shape[1] - 1]:
        repeats = (marks[:, period:] == marks[:, :-period]) & (marks[:, period:] >= 0)
        rows, changes = np.nonzero(np.diff(repeats, axis=1, prepend=False, append=False))
        rows, starts, stops = rows[::2], changes[::2], changes[1::2] + period
        needed = np.where((period == 1) | (stops == n_marks[rows]), _FEW_REPEATS, _MANY_REPEATS)
        is_pattern = stops - starts - period >= np.maximum(needed, period)
        is_pattern &= n_wrong[rows, stops] - n_wrong[rows, starts] >= _WRONG_SHARE * (stops - starts)
        edges[rows[is_pattern], starts[is_pattern]] += 1
        edges[rows[is_pattern], stops[is_pattern]] -= 1
    return edges.cumsum(1)[:, :-1] > 0
