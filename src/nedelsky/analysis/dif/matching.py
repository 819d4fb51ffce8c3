"""The strata within which two groups are compared.

People are matched on number right where the two groups reached the same sets of items. Otherwise their
scores are not comparable, and they are matched on ability.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from nedelsky.analysis.dif.ability import SameAbility
from nedelsky.analysis.dif.reached import NOT_GIVEN
from nedelsky.arrays import Bools, Floats, Ints, distinct_rows
from nedelsky.data import Responses
from nedelsky.inference.sampling import ratio
from nedelsky.threads import runs

# A form is a set of items that someone reached. It is used if it has this many people and this share.
FEWEST, RAREST = 30, 0.005
# Matching on number right must keep this share of the information about each item.
KEPT = 0.8


class Strata(Protocol):
    @property
    def size(self) -> int:
        """The number of strata. People who have no match are in one more, which is not used."""

    def of(self, persons: Ints) -> Ints:
        """The stratum of each of their cells, in a shape that broadcasts."""


@dataclass(frozen=True, eq=False)
class SameScore:
    """The same form and the same number right. An item that is `left_out` counts only in its own score.

    Attributes:
        forms: Each person's, or -1 if it is not used.
        common: The items that both groups reached.
        reference: The people of the reference group.
    """

    data: Responses
    forms: Ints
    common: Bools
    left_out: Bools
    reference: Ints

    def _scores(self, persons: Ints) -> Ints:
        """Numbered on from one form to the next, so that those of a form that is not used are negative."""
        right = self.data.keyed(self.data.matrix.take(persons))
        scores = np.count_nonzero(right & (self.common & ~self.left_out), axis=1)
        return np.asarray(self.forms[persons] * (self.data.n_items + 1) + scores)

    @cached_property
    def _numbers(self) -> Ints:
        """The stratum of each score, and last that of any other. Only the reference group's are needed."""
        occurs = np.zeros((self.forms.max() + 1) * (self.data.n_items + 1) + 1, bool)
        for run in runs(len(self.reference), self.data.n_items):
            scores = self._scores(self.reference[run])
            occurs[scores[scores >= 0]] = occurs[scores[scores >= 0] + self.left_out.any()] = True
        return np.asarray(np.where(occurs, occurs.cumsum() - 1, occurs.sum()))

    @property
    def size(self) -> int:
        return int(self._numbers[-1])

    def of(self, persons: Ints) -> Ints:
        scores = self._scores(persons)[:, None]
        if self.left_out.any():
            scores = scores + (self.data.keyed(self.data.matrix.take(persons)) & self.left_out)
        return np.asarray(self._numbers[scores.clip(-1)])


class Matcher:
    """Chooses the strata for each group against the reference. Equal choices in a row are one object.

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
        if self.data.shown is not None:
            return self._by_ability
        forms, form_of = self._forms(common)
        ours, theirs = (np.bincount(form_of[who], minlength=len(forms)) for who in (focal, self.reference))
        sizes = ours + theirs
        is_used = sizes >= min(max(FEWEST, RAREST * sizes.sum()), sizes.max())
        kept = _information(ours, theirs)[is_used] @ forms[is_used]
        if (kept < KEPT * _information(ours @ forms, theirs @ forms)).any():
            return self._by_ability
        choice = np.concatenate([common, self.left_out[group], is_used]).tobytes()
        if self._last is None or self._last[0] != choice:
            numbers = np.where(is_used, is_used.cumsum() - 1, -1)[form_of]
            self._last = choice, SameScore(self.data, numbers, common, self.left_out[group], self.reference)
        return self._last[1]

    def _items_of(self, persons: Ints) -> Bools:
        answers, shown = self.data.matrix.take(persons)
        if shown is None:
            return np.asarray((answers != NOT_GIVEN).any(0))
        return np.bincount(shown[answers != NOT_GIVEN], minlength=self.data.n_items) > 0

    @cached_property
    def _items_of_reference(self) -> Bools:
        return self._items_of(self.reference)

    @cached_property
    def _whole_forms(self) -> tuple[Bools, Ints]:
        reached = self.data.answers != NOT_GIVEN
        firsts, form_of = distinct_rows(reached)
        return reached[firsts], form_of

    def _forms(self, common: Bools) -> tuple[Bools, Ints]:
        """The different sets of the `common` items that people reached, and each person's."""
        if self._narrowed is None or self._narrowed[0] != common.tobytes():
            forms, form_of = self._whole_forms
            firsts, narrowed = distinct_rows(forms & common)
            self._narrowed = common.tobytes(), forms[firsts] & common, narrowed[form_of]
        return self._narrowed[1:]

    @cached_property
    def _by_ability(self) -> SameAbility:
        return SameAbility.fitted(self.data, self.groups, self.unreached, self.left_out)


def _information(ours: Ints, theirs: Ints) -> Floats:
    """About a difference between two groups of these sizes."""
    return np.nan_to_num(ratio(ours * theirs, ours + theirs))
