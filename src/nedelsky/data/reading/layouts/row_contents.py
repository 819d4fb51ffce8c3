"""What a row's cells could be, judged by the key and by what the other rows hold."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data.reading.labels import USUAL_LABELS, KeyEntry, canonical, marks_in
from nedelsky.data.reading.layouts.printed_keys import is_key

# An answer that nobody else gave is a surprise if at most this share of the others' answers are unique,
_SELDOM = 0.2
# and there are at least this many of them.
_SEVERAL = 5
_LETTERS = frozenset(label for label in USUAL_LABELS if not label.isdigit())


class Kind(Enum):
    """What one filled cell is."""

    ANSWER = auto()
    NUMBER = auto()
    """An answer or a score that is a number, and so could also be a total or an item's points."""
    NOVEL = auto()
    """It could be an answer, but is unlike anyone else's."""
    FOREIGN = auto()
    """It cannot be an answer to this item."""


@lru_cache(maxsize=4096)
def number_in(text: str) -> float | None:
    """The number in a cell such as 12, 0,63 or 63%."""
    found = re.fullmatch(r"(-?\d*[.,]?\d+)\s*(%?)", text)
    return float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None


class ItemCells(NamedTuple):
    """One item's column, in a sample of the rows that are presumably people's.

    Attributes:
        entry: What the key says of it, if there is one.
        counts: How often each answer occurs, in canonical form and without blanks.
    """

    entry: KeyEntry | None
    counts: Counter[str]

    def without(self, text: str) -> ItemCells:
        return self._replace(counts=self.counts - Counter([text]))

    @property
    def is_numeric(self) -> bool:
        if self.entry is not None:
            return all(number_in(canonical(key)) is not None for key in self.entry.keys)
        return (
            2 * sum(n for text, n in self.counts.items() if number_in(text) is not None) > self.counts.total()
        )

    def kind(self, text: str, anywhere: Mapping[str, int]) -> Kind:
        """`anywhere` counts the answers of the other rows, over all the items."""
        entry, number = self.entry, number_in(text)
        is_listed = entry is not None and (is_key(entry, text) or text in map(canonical, entry.options))
        if is_listed or self.counts[text]:
            return Kind.ANSWER if number is None else Kind.NUMBER
        if number is not None:
            return self._kind_of_number(text, number, anywhere)
        is_multiple = all(anywhere.get(mark) for mark in marks_in(text))
        if anywhere.get(text) or is_multiple or (text in _LETTERS and not self.is_numeric):
            return Kind.ANSWER
        if self.is_numeric or self._has_labels or text.endswith(("?", ":")):
            return Kind.FOREIGN
        return Kind.NOVEL if self._is_well_known else Kind.ANSWER

    def _kind_of_number(self, text: str, number: float, anywhere: Mapping[str, int]) -> Kind:
        if self.entry is not None and self.entry.scored:
            if not 0 <= number <= (self.entry.max_score or 1) or text.endswith("%"):
                return Kind.FOREIGN
            return Kind.NOVEL if number % 0.25 and self._is_well_known else Kind.NUMBER
        if anywhere.get(text):
            return Kind.NUMBER
        if not self.is_numeric or (self._has_labels and text not in USUAL_LABELS):
            return Kind.FOREIGN
        return Kind.NOVEL if self._is_well_known else Kind.NUMBER

    @property
    def _has_labels(self) -> bool:
        """Whether answers are labels such as B or 2, rather than words."""
        n_labels = sum(n for text, n in self.counts.items() if text in USUAL_LABELS)
        return 2 * n_labels > self.counts.total()

    @property
    def _is_well_known(self) -> bool:
        total = self.counts.total()
        return total >= _SEVERAL and sum(n == 1 for n in self.counts.values()) <= _SELDOM * total

    def figures(self, n_people: int) -> list[float]:
        """What a summary might give for it: a total, a mean over those who answered or all, and per cent."""
        entry, total = self.entry, 0.0
        for text, count in self.counts.items():
            total += count * (
                (number_in(text) or 0) if entry is None or entry.scored else is_key(entry, text)
            )
        means = [total / max(n, 1) for n in (self.counts.total(), n_people)]
        return [total, *means, *(100 * mean for mean in means)]


def sums_up(texts: Sequence[str], items: Sequence[ItemCells], n_people: int) -> bool:
    """Whether the cells are the items' totals or means, to as many decimals as they show."""
    numbers = np.array([number_in(text) for text in texts], float)
    if len(texts) < 3 or np.isnan(numbers).any() or not numbers.any():
        return False
    decimals = max(len(re.sub(r"^[^.,]*[.,]?|\D", "", text)) + 2 * text.endswith("%") for text in texts)
    errors = np.abs(np.array([item.figures(n_people) for item in items]) - numbers[:, None])
    # An ordinary person's whole or half marks can be the means, rounded.
    return bool((errors <= 0.51 * 10.0**-decimals).all(0).any()) and (
        bool((numbers % 0.5).any()) or _exceed(numbers, items)
    )


def _exceed(numbers: Floats, items: Sequence[ItemCells]) -> bool:
    """Whether some number is above all that people have in its column."""
    return any(
        number > max((number_in(text) or 0 for text in item.counts), default=0)
        for number, item in zip(numbers, items, strict=True)
    )


def are_maxima(texts: Sequence[str], items: Sequence[ItemCells]) -> bool:
    """Whether the cells are the most that each item gives."""
    return all(
        number_in(text) in ((entry.points, entry.max_score or 1) if (entry := item.entry) else (1,))
        for text, item in zip(texts, items, strict=True)
    )
