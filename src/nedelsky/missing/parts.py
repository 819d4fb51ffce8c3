"""Finds the parts of one question from the sheets: whoever omits one of them omits the next.

Leaving a question of four parts is one decision. Read as four, it would count four times over as evidence of
what the person knows, and would teach the model that any omit leads to another.
"""

import numpy as np

from nedelsky.arrays import Bools, Ints

# An item continues the one before if omitting them correlates this well, and this many people omit both.
CORRELATION, FEWEST = 0.7, 10


def neighbour_counts(omitted: Bools, reached: Bools) -> Ints:
    """How many reached each position, and omitted the item before, this one, and both: 4 by positions.

    Both arguments are persons by positions. The first position follows nothing, and has no counts.
    """
    before, this = omitted[:, :-1], omitted[:, 1:]
    counts = [each.sum(0) for each in (reached[:, 1:], before, this, before & this)]
    return np.pad(counts, ((0, 0), (1, 0)))


def continuing(counts: Ints) -> Bools:
    """From the items' `neighbour_counts`, whether each is a later part of a question."""
    reached, before, this, both = counts.astype(float)
    spread = np.sqrt(before * (reached - before) * this * (reached - this))
    return np.asarray((both >= FEWEST) & (reached * both - before * this > CORRELATION * spread))
