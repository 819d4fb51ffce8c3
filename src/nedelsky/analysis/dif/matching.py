"""The strata within which two groups are compared.

People are matched on their scores where the two groups reached the same sets of items. Otherwise their
scores are not comparable, and they are matched on ability.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from nedelsky.analysis.dif.ability import SameAbility
from nedelsky.arrays import Bools, Floats, Ints, distinct_rows
from nedelsky.classical.weights import is_pretest, score_weights
from nedelsky.data import Responses
from nedelsky.inference.sampling import ratio
from nedelsky.threads import runs

# A set of items that people reached is used if at least this many did, and this share of everyone.
FEWEST, RAREST = 30, 0.005
# Matching on scores must keep this share of the information about each item.
KEPT = 0.8


class Strata(Protocol):
    @property
    def size(self) -> int:
        """The number of strata. People who have no match are in one more, which is not used."""

    def of(self, persons: Ints) -> Ints:
        """The stratum of each of their cells, in a shape that broadcasts."""


@dataclass(frozen=True, eq=False)
class SameScore:
    """Strata of people who reached the same set of items, and have the same score. See `score_weights`.

    Attributes:
        item_sets: The number of each person's set, or -1 if it is not used.
        common: The items that both groups reached.
        left_out: The items that count in the score only when they are the item studied. So do pretest items.
        reference: The people of the reference group.
    """

    data: Responses
    item_sets: Ints
    common: Bools
    left_out: Bools
    reference: Ints

    @cached_property
    def _apart(self) -> Bools:
        return self.left_out | is_pretest(self.data.items)

    @cached_property
    def _worth(self) -> Floats:
        """Items by kinds of cell: what it adds to the score."""
        return self.data.credit * score_weights(self.data.items)[:, None]

    @cached_property
    def _span(self) -> int:
        """More than any score."""
        return int(np.ceil(self._worth.max(1)).sum()) + 1

    def _earned(self, persons: Ints) -> Floats | Bools:
        """What each of their cells adds."""
        matrix = self.data.matrix.take(persons)
        is_count = np.array_equal(self._worth, self.data.credit == 1)
        return self.data.keyed(matrix) if is_count else self._worth.take(matrix.places())

    def _scores(self, persons: Ints) -> Ints:
        """Numbered on from one set to the next, so that those of a set that is not used are negative."""
        scores = (self._earned(persons) * (self.common & ~self._apart)).sum(1)
        return np.asarray(self.item_sets[persons] * self._span + np.rint(scores).astype(int))

    @cached_property
    def _numbers(self) -> Ints:
        """The stratum of each score, and last that of any other. Only the reference group's are needed."""
        occurs = np.zeros((self.item_sets.max() + 1) * self._span + 1, bool)
        own = np.arange(int(self._worth[self._apart].max(initial=0) + 0.5) + 1)
        for run in runs(len(self.reference), self.data.n_items):
            scores = self._scores(self.reference[run])
            occurs[scores[scores >= 0, None] + own] = True
        return np.asarray(np.where(occurs, occurs.cumsum() - 1, occurs.sum()))

    @property
    def size(self) -> int:
        return int(self._numbers[-1])

    def of(self, persons: Ints) -> Ints:
        scores = self._scores(persons)[:, None]
        if self._apart.any():
            scores = scores + (self._earned(persons) * self._apart + 0.5).astype(int)
        return np.asarray(self._numbers[scores.clip(-1)])


class Matcher:
    """Chooses the strata for each group against the reference. A repeated choice is the same object.

    Args:
        data: Sheets from `reached_only`.
        groups: Each person's group.
        unreached: How many cells each person lost by stopping early.
        reference: The people of the reference group.
        left_out: Groups by items: those to keep out of the other items' score.
    """

    def __init__(
        self, data: Responses, groups: Ints, unreached: Ints, reference: Ints, left_out: Bools
    ) -> None:
        self.data, self.groups, self.unreached = data, groups, unreached
        self.reference, self.left_out = reference, left_out
        self._last: tuple[bytes, SameScore] | None = None
        self._narrowed: tuple[bytes, Bools, Ints] | None = None

    def strata(self, group: int, focal: Ints) -> Strata | None:
        """None if the groups share under two items, so that nothing is left to match on."""
        common = self._items_of(focal) & self._items_of_reference
        if common.sum() < 2:
            return None
        if self.data.is_from_bank:
            return self._by_ability
        item_sets, set_of = self._item_sets(common)
        n_focal, n_reference = (
            np.bincount(set_of[who], minlength=len(item_sets)) for who in (focal, self.reference)
        )
        sizes = n_focal + n_reference
        is_used = sizes >= min(max(FEWEST, RAREST * sizes.sum()), sizes.max())
        kept = _information(n_focal, n_reference)[is_used] @ item_sets[is_used]
        if (kept < KEPT * _information(n_focal @ item_sets, n_reference @ item_sets)).any():
            return self._by_ability
        choice = np.concatenate([common, self.left_out[group], is_used]).tobytes()
        if self._last is None or self._last[0] != choice:
            numbers = np.where(is_used, is_used.cumsum() - 1, -1)[set_of]
            self._last = choice, SameScore(self.data, numbers, common, self.left_out[group], self.reference)
        return self._last[1]

    def _items_of(self, persons: Ints) -> Bools:
        return self.data.matrix.take(persons).items_given(self.data.n_items)

    @cached_property
    def _items_of_reference(self) -> Bools:
        return self._items_of(self.reference)

    @cached_property
    def _reached_sets(self) -> tuple[Bools, Ints]:
        reached = self.data.matrix.administered
        firsts, set_of = distinct_rows(reached)
        return reached[firsts], set_of

    def _item_sets(self, common: Bools) -> tuple[Bools, Ints]:
        """The different sets of the `common` items that people reached, and each person's."""
        if self._narrowed is None or self._narrowed[0] != common.tobytes():
            item_sets, set_of = self._reached_sets
            firsts, narrowed = distinct_rows(item_sets & common)
            self._narrowed = common.tobytes(), item_sets[firsts] & common, narrowed[set_of]
        return self._narrowed[1:]

    @cached_property
    def _by_ability(self) -> SameAbility:
        return SameAbility.fitted(self.data, self.groups, self.unreached, self.left_out)


def _information(n_focal: Ints, n_reference: Ints) -> Floats:
    """The information about a difference between two groups of these sizes, up to a constant."""
    return np.nan_to_num(ratio(n_focal * n_reference, n_focal + n_reference))
