"""The chance of each total score at each ability, by the Lord-Wingersky recursion."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints

# The recursion runs over this many items at a time, so that its array stays in cache.
RUN = 128


class Addend(NamedTuple):
    """What an item can add to the total, in whole `steps`, and the `chances` of each: steps by nodes."""

    steps: Ints
    chances: Floats


def total_chances(addends: Sequence[Addend]) -> Floats:
    """The chance of each total from 0, by nodes. Unlike a Fourier transform, it is exact in the tails."""
    if len(addends) > 2 * RUN:
        totals = [total_chances(addends[first : first + RUN]).T for first in range(0, len(addends), RUN)]
        return np.array([reduce(np.convolve, of_node) for of_node in zip(*totals, strict=True)]).T
    so_far = np.ones((1, addends[0].chances.shape[1]))
    for steps, chances in addends:
        following = np.zeros((len(so_far) + steps.max(), so_far.shape[1]))
        for step, chance in zip(steps, chances, strict=True):
            following[step : step + len(so_far)] += so_far * chance
        so_far = following
    return so_far
