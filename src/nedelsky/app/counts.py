"""How many pass, and how many get each grade, under marks that are being tried. No model is needed."""

from math import ceil
from typing import NamedTuple

import numpy as np

import nedelsky as nd
from nedelsky.classical.boundaries import DECIMALS, UNGRADED, in_points
from nedelsky.fitting.result import sheets_of

MOST_BARS = 60


class Bar(NamedTuple):
    """Those whose scores are from `low` up to the next bar's."""

    low: int
    n: int
    n_passed: int


class Counts(NamedTuple):
    """Of those who sat the exam. Scores are in percent unless everyone had the same points, `out_of`."""

    n_present: int
    out_of: float | None
    n_passed: int | None
    needed: float | None
    grades: list[tuple[str, float | None, int]]
    bars: list[Bar]


def counts(analysis: nd.Analysis, scheme: nd.MarkScheme) -> Counts:
    data, out_of = sheets_of(analysis.fit), analysis.review.sitting.out_of
    marks = scheme.apply(data).filter(data.present)
    scores = marks["points"].to_numpy()
    if out_of is None:
        scores = (100 * scores / marks["max_points"].to_numpy().clip(1e-9)).round(DECIMALS)
    has_mark = scheme.pass_mark is not None
    passed = marks["passed"].to_numpy() if has_mark else np.zeros(len(marks), bool)
    grades = [
        (
            name,
            None if out_of is None else float(in_points(mark, out_of)),
            int((marks["grade"] == name).sum()),
        )
        for name, mark in scheme.boundaries
    ]
    if grades and (n_below := len(marks) - sum(n for *_, n in grades)):
        grades.append((UNGRADED, None, n_below))
    low, high = int(np.floor(min(scores.min(), 0))), max(scores.max(), out_of or 100)
    width = ceil((high - low + 1) / MOST_BARS)
    places = ((scores - low) // width).astype(int)
    bars = [
        Bar(low + at * width, int((places == at).sum()), int(passed[places == at].sum()))
        for at in range(int((high - low) // width) + 1)
    ]
    needed = float(scheme.needed(out_of)) if has_mark and out_of is not None else None
    return Counts(len(marks), out_of, int(passed.sum()) if has_mark else None, needed, grades, bars)
