"""The generalised binomial test of how many answers two people share, and the search of all pairs.

Given one person's sheet, the other matches each answer with their own chance of choosing that option. The
number of matches is then a sum of unequal Bernoulli trials (van der Linden and Sotaridona, 2006). Ability
is estimated from the same answers, so the test holds the number right fixed.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.lanes import kernel

# People are compared in blocks of this many by this many.
BLOCK = 512
# Exact tails are found for this many pairs at a time, the most promising first.
_BATCH = 64
# The least variance, above the rounding of single precision.
_TINY = 1e-4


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
        keys: Persons by items: the right option, or one of them.
    """

    answers: Ints
    chances: Floats
    keys: Ints

    def indicators(self, persons: Ints | slice) -> Floats:
        """These people's answers as 0 and 1, in the shape of their `chances`."""
        n_options = self.chances.shape[2]
        return np.eye(n_options + 1, n_options, dtype=np.float32).take(self.answers[persons], axis=0)

    def match_chances(self, copiers: Ints, sources: Ints) -> Floats:
        """Pairs by items: the copier's chance of the source's answer, or 0 unless both answered."""
        return np.asarray((self.chances[copiers] * self.indicators(sources)).sum(2), float)

    def tails(self, copiers: Ints, sources: Ints) -> Floats:
        """Each copier's exact chance of matching their source as often as they did, or more.

        It is conditional on the copier's number right among the items that both answered.
        """
        return _tails(*self, copiers.astype(np.int64), sources.astype(np.int64))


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
            cells = np.flatnonzero(excess * np.abs(excess) > _least_squared_z(limit) * variance)
            rows, columns = np.divmod(cells, len(second))
            sources, copiers = first[rows], second[columns]
            wanted = sources < copiers
            if apart is not None:
                wanted &= apart[sources] != apart[copiers]
            squared_z = excess.ravel()[cells] ** 2 / variance.ravel()[cells]
            waiting = np.flatnonzero(wanted)[np.argsort(-squared_z[wanted], kind="stable")]
            while len(waiting) and squared_z[waiting[0]] > _least_squared_z(limit):
                # Batches grow with what has been found, so that a large ring is not sorted over and over.
                batch, waiting = np.split(waiting, [max(_BATCH, len(found.p))])
                new = Pairs(sources[batch], copiers[batch], choices.tails(copiers[batch], sources[batch]))
                new = new.take(np.flatnonzero(new.p <= limit))
                new = new._replace(p=np.maximum(new.p, choices.tails(new.first, new.second)))
                found = Pairs._make(map(np.concatenate, zip(found, new, strict=True)))
                order = np.argsort(found.p, kind="stable")
                found = found.take(order[: max(least, int((found.p <= level).sum()))])
                if 0 < least <= len(found.p):
                    limit = max(level, min(limit, found.p[least - 1]))
    return found


def _least_squared_z(level: float) -> float:
    """How far above its mean a count must be for its exact tail to be worth finding.

    A tail is taken to be at least exp(-z^2) / 4, which has twice the exponent of a normal tail. For a sum of
    independent trials whose excess is at most its variance, that follows from the Cauchy-Schwarz inequality.
    Given the number right it is not proved, so the tests compare the search with trying every pair.
    """
    return max(-float(np.log(4 * level)), 0.0)


def _moments(choices: Choices, room: Ints) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Blocks of sources by copiers, with the matches beyond those expected, and their variance.

    Both are what is left after regression on the copier's number right.
    """
    blocks = [room[start : start + BLOCK] for start in range(0, len(room), BLOCK)]
    for number, copiers in enumerate(blocks):
        chances, keys = choices.chances[copiers], choices.keys[copiers]
        is_key = keys[..., None] == np.arange(chances.shape[2])
        right = (chances * is_key).sum(2)
        residuals, variances, covariances = (
            each.reshape(len(copiers), -1).T
            for each in (
                choices.indicators(copiers) - chances,
                chances * (1 - chances),
                chances * (is_key - right[..., None]),
            )
        )
        right_residuals, right_variances = (choices.answers[copiers] == keys) - right, right * (1 - right)
        for sources in blocks[: number + 1]:
            chosen = choices.indicators(sources).reshape(len(sources), -1)
            answered = (choices.answers[sources] >= 0).astype(np.float32)
            covariance = chosen @ covariances
            slope = covariance / (answered @ right_variances.T + _TINY)
            excess = chosen @ residuals - slope * (answered @ right_residuals.T)
            variance = np.maximum(chosen @ variances - slope * covariance, _TINY)
            yield sources, copiers, excess, variance


@kernel
def _tails(answers: Ints, chances: Floats, keys: Ints, copiers: Ints, sources: Ints) -> Floats:
    tails, size = np.empty(len(copiers)), answers.shape[1] + 2
    # Where the source chose the copier's key, a match is a right answer: `on_key[a + 1]` is the chance of a.
    # Elsewhere, `off_key[c + 1, b + 1]` is the chance of c right answers and b matches.
    on_key, off_key, before = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
    for pair in range(len(copiers)):
        copier = copiers[pair]
        own, other, key = answers[copier], answers[sources[pair]], keys[copier]
        n_on = n_off = n_right = n_same = 0
        on_key[1] = off_key[1, 1] = 1.0
        for item in range(len(own)):
            if own[item] < 0 or other[item] < 0:
                continue
            n_right += own[item] == key[item]
            n_same += own[item] == other[item]
            match = float(chances[copier, item, other[item]])
            if other[item] == key[item]:
                n_on += 1
                for a in range(n_on + 1, 0, -1):
                    on_key[a] = on_key[a] * (1.0 - match) + on_key[a - 1] * match
                continue
            n_off += 1
            right = float(chances[copier, item, key[item]])
            neither = max(1.0 - match - right, 0.0)
            before, off_key = off_key, before
            for c in range(n_off + 1):
                new, same, fewer = off_key[c + 1], before[c + 1], before[c]
                for b in range(n_off - c + 1):
                    new[b + 1] = same[b + 1] * neither + same[b] * match + fewer[b + 1] * right
        tail = total = 0.0
        for c in range(max(n_right - n_on, 0), min(n_right, n_off) + 1):
            a = n_right - c
            total += on_key[a + 1] * off_key[c + 1, : n_off + 2].sum()
            tail += on_key[a + 1] * off_key[c + 1, max(n_same - a, 0) + 1 : n_off + 2].sum()
        tails[pair] = min(tail / total, 1.0) if total > 0 else 1.0
        on_key[: n_on + 2] = 0.0
        off_key[: n_off + 2, : n_off + 2] = 0.0
        before[: n_off + 2, : n_off + 2] = 0.0
    return tails
