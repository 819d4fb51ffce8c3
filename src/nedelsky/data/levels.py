"""A marker's scores, as the few levels that a cell can hold.

An item with up to `MAX_OPTIONS` different scores has a level for each. A finer item's cells hold the nearest
level, which is what the model sees, and `Responses.exact_scores` keeps the scores themselves for the points.
"""

from dataclasses import replace

import numpy as np

from nedelsky.arrays import Cells, Floats, Ints
from nedelsky.data.items import MAX_OPTIONS, Item


def with_levels(item: Item, max_score: float, observed: Floats, counts: Ints | None = None) -> Item:
    """Make an item one that a marker scores from 0 to `max_score`, with levels for the `observed` scores.

    Its `points` are left as they are. An item that has only the scores 0 and 1 is an ordinary scored item.
    `counts` says how many people have each of the scores, if not one.
    """
    if max_score < MAX_OPTIONS and max_score % 1 == 0 and not (observed % 1).any():
        scores = np.arange(max_score + 1.0)
    elif len(scores := np.union1d(observed, [0.0, max_score])) > MAX_OPTIONS:
        partial = np.flatnonzero((observed > 0) & (observed < max_score))
        partial = partial[observed[partial].argsort()]
        below = np.cumsum(np.ones(len(partial)) if counts is None else counts[partial])
        ranks = np.round((np.arange(MAX_OPTIONS - 2) + 0.5) / (MAX_OPTIONS - 2) * (below[-1] - 1))
        scores = np.union1d(observed[partial[below.searchsorted(ranks, "right")]], [0.0, max_score])
    levels = tuple(scores.tolist())
    labels = tuple(np.format_float_positional(score, trim="-") for score in levels)
    several = () if levels == (0, 1) else levels
    return replace(item, options=labels, keys=(len(levels) - 1,), scored=True, scores=several)


def nearest_levels(item: Item, scores: Floats) -> Cells:
    """The level of each score. Only full marks get the top one and, if there are three, only 0 the bottom."""
    levels = np.array(item.levels)
    between = levels[1:-1]
    nearest = np.searchsorted((between[1:] + between[:-1]) / 2, scores) + bool(len(between))
    return np.select([scores >= levels[-1], scores <= 0], [len(levels) - 1, 0], nearest).astype(np.int8)


def are_levels(item: Item, scores: Floats) -> bool:
    """Whether the item's levels hold all these scores exactly. NaN stands for no score."""
    return bool((np.isin(scores, item.levels) | np.isnan(scores)).all())
