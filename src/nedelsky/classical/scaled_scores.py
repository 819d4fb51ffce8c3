"""Scaled scores: points on a stated range, on which the pass mark always has the same value."""

from itertools import pairwise

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import number
from nedelsky.errors import InputError

USUAL_RANGE = "100/150/200"
# A range with fewer whole numbers than this gets decimals.
FEWEST_STEPS = 90


def range_of(text: str | None) -> list[float]:
    """The lowest score, that of the pass mark if it is fixed, and the highest."""
    values = [number(part) for part in (USUAL_RANGE if text is None else str(text)).split("/")]
    if len(values) not in (2, 3) or not all(-np.inf < low < high < np.inf for low, high in pairwise(values)):
        raise InputError(
            f"`scaled_range` is {text}, but must be the lowest score, the pass mark's and the highest, such "
            "as 200/500/800; or only the lowest and the highest, such as 0/20."
        )
    return values


def scaled_scores(text: str | None, points: Floats, available: Floats, needed: Floats | None) -> Floats:
    """Linear from no points to those `needed` to pass, and from there to all. NaN if none were available.

    Scores are rounded down, so that only those who pass have the pass mark's score.
    """
    low, *fixed, high = range_of(text)
    steps = 10 ** max(0, np.ceil(np.log10(FEWEST_STEPS / (high - low)).round(9)))

    def along(start: float, end: float, gained: Floats, span: Floats) -> Floats:
        share = np.divide(gained, span, out=(gained >= 0).astype(float), where=span > 0).clip(0, 1)
        return np.asarray(
            np.maximum(np.floor(((start + (end - start) * share) * steps).round(5)) / steps, start)
        )

    if needed is None or not fixed:
        scores = along(low, high, points, available)
    else:
        highest_fail = max((np.ceil(round(fixed[0] * steps, 5)) - 1) / steps, low)
        failing = np.minimum(along(low, fixed[0], points, needed), highest_fail)
        scores = np.where(
            points >= needed, along(fixed[0], high, points - needed, available - needed), failing
        )
    return np.where(available > 0, scores, np.nan)
