"""How much each item counts in the scores by which people are ranked and matched."""

from collections.abc import Sequence

import numpy as np

from nedelsky.arrays import Bools, Floats
from nedelsky.data import Item


def has_several_marks(items: Sequence[Item]) -> Bools:
    return np.array([bool(item.scores) for item in items])


def is_pretest(items: Sequence[Item]) -> Bools:
    return np.array([item.status == "pretest" for item in items])


def score_weights(items: Sequence[Item]) -> Floats:
    """What full credit for each item adds to a score. Leaving out pretest items is up to the caller.

    An item that is right or wrong adds 1, and one with several marks adds its points in units of theirs. In a
    test of several-mark items alone, the unit is the mean step from one level to the next.
    """
    counted = [item for item in items if item.points and item.status != "pretest"]
    right_or_wrong = [item.points for item in counted if not item.scores]
    unit = np.mean(right_or_wrong or [item.points / (len(item.scores) - 1) for item in counted] or [1.0])
    return np.array([item.points / unit if item.scores else 1.0 for item in items])
