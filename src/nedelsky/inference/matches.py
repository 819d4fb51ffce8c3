"""The generalised binomial test of how many answers two people share, and the search of all pairs.

Given one person's sheet, the other matches each answer with their own chance of choosing that option. The
number of matches is then a sum of unequal Bernoulli trials (van der Linden and Sotaridona, 2006).
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.lanes import kernel

# People are compared in blocks of this many by this many.
BLOCK = 512
# Room for the rounding of single precision in the screen.
_SLACK = 0.99


class Pairs(NamedTuple):
    """Pairs of people, and the tail chance of each."""

    first: Ints
    second: Ints
    p: Floats

    def take(self, rows: Ints) -> Pairs:
        return Pairs(self.first[rows], self.second[rows], self.p[rows])


class Choices(NamedTuple):
    """What people chose, and what they might have chosen.

    Attributes:
        answers: Persons by items: the option, or -1 where the cell is no evidence.
        chances: Persons by items by options, in single precision. They are 0 where `answers` is -1.
    """

    answers: Ints
    chances: Floats

    def indicators(self, persons: Ints | slice) -> Floats:
        """These people's answers as 0 and 1, in the shape of their `chances`."""
        n_options = self.chances.shape[2]
        return np.eye(n_options + 1, n_options, dtype=np.float32).take(self.answers[persons], axis=0)

    def match_chances(self, copiers: Ints, sources: Ints) -> Floats:
        """Pairs by items: the copier's chance of the source's answer, or 0 unless both answered."""
        return np.asarray((self.chances[copiers] * self.indicators(sources)).sum(2), float)

    def tails(self, copiers: Ints, sources: Ints) -> Floats:
        """Each copier's exact chance of matching their source as often as they did, or more."""
        return _tails(self.answers, self.chances, copiers.astype(np.int64), sources.astype(np.int64))


def similar_pairs(
    choices: Choices, rooms: Iterable[Ints], level: float, least: int = 0, apart: Ints | None = None
) -> Pairs:
    """Every pair whose tail chance is at most `level`, and the next most similar up to `least` in all.

    A pair's chance is the larger of the two that come from taking either person as the source.

    Args:
        choices: Everyone's.
        rooms: The sets of people within which to compare.
        level, least: As above.
        apart: A label for each person. Those who have the same are not compared.
    """
    found = Pairs(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    limit = 0.5 if least else level
    for room in rooms:
        for first, second, excess, variance in _moments(choices, room):
            rows, columns = np.divmod(np.flatnonzero(may_reach(excess, variance, limit)), len(second))
            sources, copiers = first[rows], second[columns]
            wanted = sources < copiers
            if apart is not None:
                wanted &= apart[sources] != apart[copiers]
            sources, copiers = sources[wanted], copiers[wanted]
            new = Pairs(sources, copiers, choices.tails(copiers, sources))
            new = new.take(np.flatnonzero(new.p <= limit))
            if len(new.p):
                new = new._replace(p=np.maximum(new.p, choices.tails(new.first, new.second)))
                found = Pairs._make(map(np.concatenate, zip(found, new, strict=True)))
                order = np.argsort(found.p, kind="stable")
                found = found.take(order[: max(least, int((found.p <= level).sum()))])
                if 0 < least <= len(found.p):
                    limit = max(level, min(limit, found.p[least - 1]))
    return found


def may_reach(excess: Floats, variance: Floats, level: float) -> Bools:
    """Whether a count of matches, this far above its mean, could have a tail chance of `level` or less.

    Raise each trial's chance p by p (1 - p) excess / variance, which is possible if the excess is at most the
    variance. The count seen is then the median, and the Cauchy-Schwarz inequality shows that its tail under
    the true chances is at least exp(-excess^2 / variance) / 4. So no significant pair is lost.
    """
    squared_z = max(-_SLACK * float(np.log(4 * level)), 0.0)
    return (excess > _SLACK * variance) | (excess * np.abs(excess) > squared_z * variance)


def _moments(choices: Choices, room: Ints) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Blocks of sources by copiers, with the matches beyond those expected, and their variance."""
    blocks = [room[start : start + BLOCK] for start in range(0, len(room), BLOCK)]
    for number, copiers in enumerate(blocks):
        chances = choices.chances[copiers].reshape(len(copiers), -1)
        residuals = choices.indicators(copiers).reshape(chances.shape) - chances
        variances = chances * (1 - chances)
        for sources in blocks[: number + 1]:
            chosen = choices.indicators(sources).reshape(len(sources), -1)
            yield sources, copiers, chosen @ residuals.T, chosen @ variances.T


@kernel
def _tails(answers: Ints, chances: Floats, copiers: Ints, sources: Ints) -> Floats:
    tails = np.empty(len(copiers))
    before, after = np.empty(answers.shape[1] + 2), np.empty(answers.shape[1] + 2)
    for pair in range(len(copiers)):
        own, other = answers[copiers[pair]], answers[sources[pair]]
        n_different = 0
        for item in range(len(own)):
            n_different += (own[item] >= 0) & (other[item] >= 0) & (own[item] != other[item])
        # Entry k + 1 is the chance of k differences so far. More than were seen need not be followed.
        before[: n_different + 2] = 0.0
        before[1], after[0] = 1.0, 0.0
        for item in range(len(own)):
            if own[item] >= 0 and other[item] >= 0:
                match = float(chances[copiers[pair], item, other[item]])
                for count in range(n_different + 1):
                    after[count + 1] = before[count + 1] * match + before[count] * (1.0 - match)
                before, after = after, before
        tails[pair] = min(before[: n_different + 2].sum(), 1.0)
    return tails
