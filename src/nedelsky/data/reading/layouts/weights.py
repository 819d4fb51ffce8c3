"""Works out what each answer earned, for a file that has the answers and only a total for each person.

The totals are a sum over the questions of weight times credit. Each question has a few rules by which its
credit may have been given. The simplest rules and weights that give every total are taken, provided that
there are more different sheets than were needed to find them: the spare ones are the proof.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats

_MOST_MARKS = 1000
_MOST_CHANGES = 40


class Solution(NamedTuple):
    """Each question's weight, the number of its rule, and whether they give every total."""

    weights: Floats
    rules: list[int]
    fits: bool


def solve(rules: Sequence[Floats], totals: Floats, out_of: float, slack: float) -> Solution:
    """Find the weights and rules.

    Args:
        rules: For each question, rules by persons: the share of its weight that each rule would give them.
            The first rule is the usual one.
        totals: Each person's total.
        out_of: The sum of the weights.
        slack: How far a total may be out through rounding.

    Returns:
        The solution or, if there is none, the nearest with the usual rules.
    """
    n_questions, usual = len(rules), np.column_stack([each[0] for each in rules])
    equal = np.full(n_questions, out_of / n_questions)
    for is_weighted in (False, True):
        for chosen, credit in _improving(rules, totals, equal, is_weighted):
            free = _least_squares(credit, totals, equal)
            weights = np.vstack([whole_marks(free, out_of), free]) if is_weighted else equal[None]
            fitting = (each for each in weights if (np.abs(credit @ each - totals) <= slack).all())
            found = next((each for each in fitting if each.min() >= 0), None)
            if found is not None and (not is_weighted or _is_proven(credit, sum(map(bool, chosen)))):
                return Solution(found, chosen, True)
    nearest = _least_squares(usual, totals, equal)
    misses = [(np.abs(usual @ each - totals) > slack).sum() for each in (equal, nearest)]
    is_nearer = nearest.min() > 0 and misses[1] < misses[0] and _is_proven(usual, 0)
    return Solution(nearest if is_nearer else equal, [0] * n_questions, False)


def whole_marks(weights: Floats, out_of: float) -> Floats:
    """Rows of weights near these that are whole marks, scaled to `out_of`. The fewest marks come first."""
    marks = np.round(np.arange(1, _MOST_MARKS + 1)[:, None] * weights / out_of)
    marks = marks[(marks.sum(1) > 0) & (marks >= 0).all(1)]
    return np.asarray(marks * out_of / marks.sum(1, keepdims=True))


def _improving(
    rules: Sequence[Floats], totals: Floats, equal: Floats, is_weighted: bool
) -> Iterator[tuple[list[int], Floats]]:
    """The usual rules, and then at each step the change of one rule that comes closest to the totals."""
    chosen, credit = [0] * len(rules), np.column_stack([each[0] for each in rules])
    for _ in range(_MOST_CHANGES):
        yield list(chosen), credit
        weights = _least_squares(credit, totals, equal) if is_weighted else equal
        missing = totals - credit @ weights
        # What other weights could make up for is no evidence for a rule.
        basis = np.linalg.qr(credit - credit[:, :1])[0] if is_weighted else credit[:, :0]
        errors = []
        for at, each in enumerate(rules):
            left = missing - weights[at] * (each - credit[:, at])
            errors.append((left**2).sum(1) - ((left @ basis) ** 2).sum(1))
        gains = [error[rule] - error.min() for error, rule in zip(errors, chosen, strict=True)]
        if gains[at := int(np.argmax(gains))] < 1e-9:
            return
        chosen[at] = int(errors[at].argmin())
        credit[:, at] = rules[at][chosen[at]]


def _least_squares(credit: Floats, totals: Floats, equal: Floats) -> Floats:
    """The weights with the same sum as `equal` that fit best and, among those, are closest to it."""
    centred = credit - credit.mean(1, keepdims=True)
    return np.asarray(equal + np.linalg.lstsq(centred, totals - credit @ equal, rcond=1e-10)[0])


def _is_proven(credit: Floats, n_changes: int) -> bool:
    """Whether no other weights would do, bar those of questions that the same people got right."""
    with_sum = np.vstack([credit, np.ones(credit.shape[1])])
    unknowns = np.unique(with_sum, axis=1).shape[1]
    sheets = len(np.unique(with_sum[with_sum.any(1)], axis=0))
    return bool(np.linalg.matrix_rank(with_sum) == unknowns and sheets > unknowns + n_changes)
