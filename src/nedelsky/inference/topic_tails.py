"""Exact tests of each topic's score given the sheet's total, if one ability lies behind every item.

The Lord-Wingersky recursion runs over each sheet's own items, at a vector register's worth of abilities.
"""

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.lanes import WIDTH, kernel, load, splat, store, total

# Tails that are equal may differ by this factor through rounding.
TIE = 1 + 1e-9


@kernel
def topic_tails(
    chances: Floats,
    sizes: Ints,
    prior: Floats,
    items: Ints,
    ends: Ints,
    nodes: Ints,
    scores: Ints,
    is_new: Ints,
    out: Floats,
) -> None:
    """Write, by person and topic: the expected score, the adjusted p, and the least that it could have been.

    Args:
        chances: Items by scores by abilities.
        sizes: How many scores each item has.
        prior: The density at each ability.
        items, ends: Each person's items in order of topic, and where each topic ends among those.
        nodes: Persons by `WIDTH`: evenly spaced abilities, which hold the posterior given the total.
        scores: Persons by topics.
        is_new: Whether the person's items or total differ from those of the one before.
    """
    n_topics, most = scores.shape[1], 1
    for n in range(len(items)):
        length = 1
        for item in items[n, : ends[n, -1]]:
            length += sizes[item] - 1
        most = max(most, length)
    own, lengths = np.empty((n_topics, most, WIDTH)), np.empty(n_topics, np.int64)
    work, tails = np.empty((n_topics + 3, most, WIDTH)), np.empty((n_topics, 2, most))
    for n in range(len(items)):
        if is_new[n]:
            for topic in range(n_topics):
                first = ends[n, topic - 1] if topic else 0
                its = items[n, first : ends[n, topic]]
                lengths[topic] = _recursion(chances, sizes, its, nodes[n], own[topic], work[0])
            for lane in range(WIDTH):
                work[-1, 0, lane] = prior[nodes[n, lane]]
            _given_total(own, lengths, scores[n].sum(), work, tails, out[n])
            for topic in range(n_topics):
                out[n, topic, 2] = _adjusted(tails, lengths, out[n, topic, 2])
        else:
            out[n] = out[n - 1]
        for topic in range(n_topics):
            score = scores[n, topic]
            out[n, topic, 1] = _adjusted(tails, lengths, min(tails[topic, 0, score], tails[topic, 1, score]))


@kernel
def _recursion(chances: Floats, sizes: Ints, items: Ints, nodes: Ints, out: Floats, addend: Floats) -> int:
    """Write the chance of each sum of these items' scores. Returns how many sums there are."""
    length = 1
    store(out, 0, 0, splat(1.0))
    for item in items:
        size = int(sizes[item])
        for score in range(size):
            for lane in range(WIDTH):
                addend[score, lane] = chances[item, score, nodes[lane]]
        if size == 2:
            wrong, right, below = load(addend, 0, 0), load(addend, 1, 0), splat(0.0)
            for score in range(length):
                here = load(out, score, 0)
                store(out, score, 0, here * wrong + below * right)
                below = here
            store(out, length, 0, below * right)
        else:
            _convolve(out, length, addend, size, out, 0, length + size)
        length += size - 1
    return length


@kernel
def _convolve(one: Floats, n_one: int, other: Floats, n_other: int, out: Floats, low: int, high: int) -> None:
    """Write the chances of the sums from `low` to `high`. It runs downwards, so `out` may be `one`."""
    for score in range(min(high, n_one + n_other - 2), max(low, 0) - 1, -1):
        chance = splat(0.0)
        for part in range(max(0, score - n_other + 1), min(score + 1, n_one)):
            chance = chance + load(one, part, 0) * load(other, score - part, 0)
        store(out, score, 0, chance)


@kernel
def _given_total(own: Floats, lengths: Ints, earned: int, work: Floats, tails: Floats, out: Floats) -> None:
    """Write each topic's lower and upper `tails` and, in `out`, its mean and its least tail.

    Row t of `work` is for the sum of the topics from t on. The last, which comes with the prior, is for the
    sum of those before, and the last but one for that of all the others.
    """
    n_topics, before, rest = len(own), work[-1], work[-2]
    store(work[n_topics], 0, 0, splat(1.0))
    n_before, n_after, n_all = 1, 1, lengths.sum() - n_topics + 1
    for topic in range(n_topics - 1, 0, -1):
        low = earned - (n_all - n_after - lengths[topic] + 1)
        _convolve(work[topic + 1], n_after, own[topic], lengths[topic], work[topic], low, earned)
        n_after += lengths[topic] - 1
    for topic in range(n_topics):
        size, lower, upper = lengths[topic], tails[topic, 0], tails[topic, 1]
        low, high = max(0, earned - (n_all - size)), min(size - 1, earned)
        _convolve(before, n_before, work[topic + 1], n_after, rest, earned - high, earned - low)
        upper[:size] = 0.0
        mass, mean, so_far = 1e-300, 0.0, 0.0
        for score in range(low, high + 1):
            upper[score] = total(load(own[topic], score, 0) * load(rest, earned - score, 0))
            mass += upper[score]
            mean += score * upper[score]
        for score in range(size):
            so_far += upper[score] / mass
            lower[score] = so_far
        so_far = 0.0
        for score in range(size - 1, -1, -1):
            so_far += upper[score] / mass
            upper[score] = so_far
        out[topic, 0], out[topic, 2] = mean / mass, min(lower[low], upper[high])
        if topic + 1 < n_topics:
            _convolve(before, n_before, own[topic], size, before, earned - n_after + 1, earned)
            n_before, n_after = n_before + size - 1, n_after - lengths[topic + 1] + 1


@kernel
def _adjusted(tails: Floats, lengths: Ints, tail: float) -> float:
    """Bonferroni's bound on the chance of so small a tail in any topic, from the tails that can occur."""
    bound, n_tested, limit = 0.0, 0, tail * TIE
    for topic in range(len(tails)):
        size, lower, upper = lengths[topic], 0.0, 0.0
        for score in range(size):
            if tails[topic, 0, score] > limit:
                break
            lower = tails[topic, 0, score]
        for score in range(size - 1, -1, -1):
            if tails[topic, 1, score] > limit:
                break
            upper = tails[topic, 1, score]
        bound += lower + upper
        n_tested += size > 1
    # Of two topics, a strength in one is the same event as a weakness in the other.
    return min(bound / 2 if n_tested == 2 else bound, 1.0)
