"""Tells a survey's codes for a missing value, such as 9, 99 or -9, from real numbers.

Surveys write such a code where no real value can be, so a number counts as one only if it looks like one and
also stands apart from the column's other values. The evidence is the chance that real values would do that.
"""

import re
from collections.abc import Collection
from enum import Enum
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints

# 6 to 9; 95 to 99, 995 to 999 and so on; 77, 888 and the like; 99.9 and the like; and -1 to -5.
_LOOKS_LIKE_A_CODE = re.compile(r"-?([6-9]|9+[5-9]|66+|77+|88+|9+\.9+[6-9]?)|-[1-5]")
# Columns in which a 9 is ordinary, wherever the other values lie.
_YEARS = re.compile(r"(?<![a-z])(age|grade|year)s?(?![a-z])", re.IGNORECASE)
# A chance below the first leaves no reasonable doubt. Above the second, nothing needs explaining.
_SURE, _UNREMARKABLE = 1e-3, 0.02
# The number of outermost cells that show how fast a column's tail thins out.
_TAIL = 10
# Fewer cells than this can be outliers. Their distance from the rest is measured in the rest's range.
_SEVERAL, _NEAR, _FAR = 4, 0.15, 3.0
# A one-digit number that more than this share of people have may be a category of its own.
_COMMON = 0.25
# A heap has at least this many cells, and this many times as many as any value near it.
_HEAP, _HEAP_RATIO = 10, 5


class Verdict(Enum):
    REAL, DOUBTFUL, CODE = range(3)


class Sentinels(NamedTuple):
    """The numbers that are `sure` to be codes, and those that could be codes or real values."""

    sure: list[float]
    doubtful: list[float]


def spelled(number: float) -> str:
    return f"{number:.15g}"


def find_sentinels(numbers: Floats, name: str = "", declared: Collection[float] = ()) -> Sentinels:
    """Judge the numbers at each end of a column.

    Args:
        numbers: The column, with NaN where it is known to be missing.
        name: The column's name.
        declared: The codes of the same file's items, which need less evidence.
    """
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    found = Sentinels([], [])
    for sign in (-1, 1):
        kept = ~np.isin(values, found.sure)
        if sign < 0:
            # Codes at the top, not yet judged, would make the column seem wide.
            top = _Tail(values, counts, 1, name, declared).first_candidate()
            kept[top:] &= values[top:] < 7
        end = _Tail(sign * values[kept][::sign], counts[kept][::sign], sign, name, declared)
        verdict = Verdict.REAL
        for at in range(end.first_candidate(), len(end.values)):
            # Whatever lies beyond a code is a code too.
            verdict = max(verdict, end.judge(at), key=lambda each: each.value)
            if verdict is not Verdict.REAL:
                (found.sure if verdict is Verdict.CODE else found.doubtful).append(end.number(at))
    heaps = [value for value in _heaps(values, counts) if value not in found.sure]
    return Sentinels(sorted(found.sure), sorted({*found.doubtful, *heaps}))


class _Tail(NamedTuple):
    """A column's different values, times `sign` and in ascending order, so that its codes come last."""

    values: Floats
    counts: Ints
    sign: int
    name: str
    declared: Collection[float]

    def number(self, at: int) -> float:
        return float(self.sign * self.values[at])

    def first_candidate(self) -> int:
        """Where the final run of numbers that look like codes begins. Some value must be real."""
        at = len(self.values)
        while at > 1 and self.values[at - 1] > 0:
            number = self.number(at - 1)
            if number not in self.declared and not _LOOKS_LIKE_A_CODE.fullmatch(spelled(number)):
                break
            at -= 1
        return at

    def judge(self, at: int) -> Verdict:
        """The verdict on one value, if all before it are real."""
        chance = self._chance(at)
        is_declared = self.number(at) in self.declared
        if chance < (_UNREMARKABLE if is_declared else _SURE):
            verdict = Verdict.CODE
        else:
            verdict = Verdict.DOUBTFUL if chance < _UNREMARKABLE else Verdict.REAL
        if self.values[at] >= 9.5:
            return self._long(at, verdict)
        return self._one_digit(at, verdict) if self.sign > 0 else self._small_negative(at, verdict)

    def _chance(self, at: int) -> float:
        """Roughly, the chance that real values leave so wide a gap, and then all land on this number."""
        body, gap = self.values[:at], self.values[at] - self.values[at - 1]
        steps = np.diff(body) if at > 1 else np.ones(1)
        if gap <= steps[-_TAIL:].max() * (1 + 1e-9):
            return 1.0
        outermost = np.repeat(body[-_TAIL - 1 :], self.counts[:at][-_TAIL - 1 :].clip(max=_TAIL + 1))
        outermost = outermost[-_TAIL - 1 :]
        # The scale of a Pareto tail, heavy enough for incomes. A scale that ends abruptly has almost none.
        scale = max((outermost - outermost[0]).mean(), steps.min() / len(outermost))
        if gap <= scale:
            return 1.0
        places = min(gap / steps.min(), 100.0)
        return float((1 + gap / scale) ** -2 * places ** -float(self.counts[at]))

    def _long(self, at: int, verdict: Verdict) -> Verdict:
        """A few cells of 99 may be a long tail's end, so they are a code only far beyond the rest."""
        if verdict is Verdict.REAL:
            return verdict
        if at == 1:
            return Verdict.DOUBTFUL
        ranges = (self.values[at] - self.values[at - 1]) / (self.values[at - 1] - self.values[0])
        if self.counts[at] >= _SEVERAL:
            return verdict if ranges > _NEAR / 3 else Verdict.DOUBTFUL
        is_only_negative = self.sign < 0 and self.values[at - 1] <= 0
        if ranges > (_NEAR if is_only_negative else _FAR):
            return verdict
        ends_in_nine = spelled(self.values[-1]).endswith("9")
        is_suspect = ranges > _NEAR and (ends_in_nine or verdict is Verdict.CODE)
        return Verdict.DOUBTFUL if is_suspect else Verdict.REAL

    def _one_digit(self, at: int, verdict: Verdict) -> Verdict:
        """A one-digit code ends in 9, and follows a short scale that counts from 0 or 1."""
        body = self.values[:at]
        has_nine = 9 in self.values[at:] or self.number(at) in self.declared
        if (body % 1).any():
            return verdict if has_nine else Verdict.REAL
        is_scale = 0 <= body[0] <= 2 and bool((np.diff(body) == 1).all())
        if not has_nine:
            return Verdict.DOUBTFUL if verdict is Verdict.CODE and is_scale and at > 1 else Verdict.REAL
        gap = self.values[at] - body[-1]
        if gap == 1 or (at > 1 and (np.diff(body) == gap).all()):
            return Verdict.REAL
        if not is_scale:
            is_suspect = verdict is Verdict.CODE or not _YEARS.search(self.name)
            return Verdict.DOUBTFUL if is_suspect and at > 1 else Verdict.REAL
        is_plain = at > 1 and self._is_rare(at) and not _YEARS.search(self.name)
        return Verdict.CODE if verdict is Verdict.CODE and is_plain else Verdict.DOUBTFUL

    def _small_negative(self, at: int, verdict: Verdict) -> Verdict:
        """Where other values are negative too, only -9 is suspect. A scale such as -2 to 2 has no code."""
        if self.values[at - 1] > 0:
            return verdict if self.values[at] == 9 else Verdict.REAL
        if self.values[at] < 7:
            above, below = -self.values[0], self.values[self.values < 7][-1]
            if at == 1 or above <= below:
                return Verdict.REAL
            if above <= 2 * below:
                return Verdict.DOUBTFUL if verdict is Verdict.CODE else Verdict.REAL
        is_plain = at > 1 and (self._is_rare(at) or self.values[at] == 9)
        return Verdict.CODE if verdict is Verdict.CODE and is_plain else Verdict.DOUBTFUL

    def _is_rare(self, at: int) -> bool:
        return bool(self.counts[at:][self.values[at:] < 9.5].sum() <= _COMMON * self.counts.sum())


def _heaps(values: Floats, counts: Ints) -> list[float]:
    """Numbers such as 99 that lie among the real values, but are far commoner than those near them."""
    heaps = []
    for at in np.flatnonzero(counts >= _HEAP).tolist():
        value = float(values[at])
        if re.fullmatch(r"-?9+[7-9]", spelled(value)):
            is_near = np.abs(values - value) <= 0.1 * abs(value)
            is_near &= (np.abs(values) < abs(value)) | (np.abs(values) > abs(value) + 2)
            if counts[at] >= _HEAP_RATIO * counts[is_near].max(initial=0):
                heaps.append(value)
    return heaps
