"""Which comparisons the design can identify. Only common items put two sets of people on one scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nedelsky.arrays import Bools, Ints
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import CellMatrix
from nedelsky.errors import InputError
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.linking import count_answers
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.fitting.survey import Survey
from nedelsky.text import listed

# A group of new sheets is on the scale if at least this share of its answers are to items that are.
ON_SCALE = 0.95


@dataclass(frozen=True, eq=False)
class Linkage:
    """Who is on the fit's scale.

    Attributes:
        reference: The group against which the others are measured.
        silent: Whether each group answered nothing.
        unlinked: Whether each group answered items that are on another scale.
        forms: Each person's test form, numbered from 0. Forms have no item in common, so the fit could only
            assume that their takers are alike. It is -1 for people who answered nothing, or do not count.
    """

    reference: int
    silent: Bools
    unlinked: Bools
    forms: Ints

    @classmethod
    def of(cls, fit: Fit, data: Responses, survey: Survey, *, is_fitted: bool) -> Linkage:
        """`is_fitted` says whether the items were estimated from these sheets."""
        silent = np.bincount(survey.groups, survey.weights * survey.present) == 0
        if is_fitted:
            unlinked = np.isin(survey.labels or [""], fit.unlinked_groups) & ~silent
        else:
            unlinked = _off_scale(fit, data, survey) & ~silent
        usable = ~silent & ~unlinked
        if not usable.any():
            raise InputError(
                "No group here answered items that are known to be on the model's scale. Where a model has "
                "unlinked groups, fit each set of linked groups by itself."
            )
        # The fit's reference if it is here, or else the one that these sheets would choose.
        named = [number for number, label in enumerate(survey.labels) if label == fit.reference_group]
        reference = next(g for g in (*named, survey.reference, *np.flatnonzero(usable)) if usable[g])
        counted = usable[survey.groups] & (survey.weights > 0)
        forms = _forms(data, counted) if is_fitted and fit.anchors is None else np.zeros(data.n_persons, int)
        return cls(int(reference), silent, unlinked, forms)

    @property
    def unknown(self) -> Bools:
        """Whether each group's place on the scale is unknown."""
        return self.silent | self.unlinked

    def separates(self, levels: Ints) -> bool:
        """Whether some of these levels have no form in common with the rest, even through other levels."""
        if self.forms.max() < 1:
            return False
        known = self.forms >= 0
        sets = _components(self.forms[known], self.forms.max() + 1 + levels[known])
        return bool(np.ptp(sets[: self.forms.max() + 1]) > 0)

    def notes(self, labels: list[str]) -> Iterator[str]:
        if self.unlinked.any():
            yield (
                f"Group {listed(np.compress(self.unlinked, labels).tolist())} is left out of the regression "
                "and has no plausible values, because common items do not link it to the scale. Fit it by "
                "itself to study it."
            )
        if self.silent.any():
            yield (
                f"Group {listed(np.compress(self.silent, labels).tolist())} is left out of the regression "
                "and has no plausible values, because nobody in it answered an item."
            )


def _off_scale(fit: Fit, data: Responses, survey: Survey) -> Bools:
    """Whether each group of new sheets is off the scale. Its items decide that, not its name.

    A saved model does not say which group took which items. Then the new sheets of its groups stand in.
    """
    model, fitted = model_of(fit), internals(fit).data
    is_unlinked = np.isin(model.group_names, fit.unlinked_groups)
    if not fit.unlinked_groups or not model.group_shares[is_unlinked].any():
        return np.zeros(survey.groups.max() + 1, bool)
    witness = data if fitted is None else fitted
    is_named = group_numbers(witness, model.group_names) < len(model.group_names)
    is_on_scale = np.zeros(data.n_items, bool)
    if is_named.any():
        known = count_answers(witness.take(is_named), model.group_names)
        is_on_scale = known[~is_unlinked].sum(0) > known[is_unlinked].sum(0)
    answers = (
        count_answers(data, survey.labels) if survey.labels else data.counts()[None, :, :MAX_OPTIONS].sum(2)
    )
    return np.asarray(answers @ is_on_scale < ON_SCALE * answers.sum(1))


def _forms(data: Responses, counted: Bools) -> Ints:
    """Items are in one set if a chain of the `counted` people, each answering two of them, joins them."""
    if not data.is_from_bank and (data.matrix.answers[:1000][counted[:1000]] >= 0).all(1).any():
        return np.zeros(data.n_persons, int)

    def links(persons: slice, matrix: CellMatrix) -> tuple[Ints, Ints]:
        answered = (matrix.answers >= 0) & counted[persons, None]
        items = np.broadcast_to(matrix.items, answered.shape).astype(np.int64)
        first = np.where(answered.any(1), items[np.arange(len(items)), answered.argmax(1)], -1)
        return first, np.unique((first[:, None] * data.n_items + items)[answered])

    firsts, pairs = map(np.concatenate, zip(*data.matrix.each_chunk(links), strict=True))
    sets = _components(*np.divmod(pairs, data.n_items))
    forms = np.full(data.n_persons, -1)
    forms[firsts >= 0] = np.unique(sets[firsts[firsts >= 0]], return_inverse=True)[1]
    return forms


def _components(starts: Ints, ends: Ints) -> Ints:
    """The connected component of each vertex of the graph with these edges."""
    size = max(starts.max(initial=0), ends.max(initial=0)) + 1
    graph = coo_array((np.ones(len(starts)), (starts, ends)), (size, size))
    return np.asarray(connected_components(graph.tocsr(), directed=False)[1])
