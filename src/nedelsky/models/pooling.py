"""Pools the scores that too few people got for a model to tell them from their neighbours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nedelsky.arrays import Ints
from nedelsky.data import Item
from nedelsky.text import fold

FEWEST = 3


def pooled(item: Item, counts: Ints) -> Item:
    """Set `Item.modelled_as` from the number of people at each level.

    The rarest level joins the nearest other, again and again, until all are common or two are left.
    """
    if not item.scores:
        return item
    scores, modelled_as = np.array(item.scores), np.arange(len(item.scores))
    while len(kept := np.unique(modelled_as)) > 2:
        totals = np.bincount(modelled_as, counts[: len(scores)])
        if totals[rarest := kept[totals[kept].argmin()]] >= FEWEST:
            break
        others = kept[kept != rarest]
        nearest = others[np.lexsort([-totals[others], np.abs(scores[others] - scores[rarest])])[0]]
        modelled_as[modelled_as == rarest] = nearest
    return replace(item, modelled_as=tuple(modelled_as.tolist()))


def with_levels_of(earlier: Sequence[Item], items: Sequence[Item]) -> tuple[Item, ...]:
    """Give each item with several marks the levels that it had in an earlier exam, so that it can anchor.

    An item's levels follow the scores that were given, and so differ between sittings.
    """
    before = {(fold(item.name), item.max_score): item for item in earlier if item.scored}

    def levelled(item: Item) -> Item:
        if not item.scored or (old := before.get((fold(item.name), item.max_score))) is None:
            return item
        return replace(item, options=old.options, keys=old.keys, scores=old.scores)

    return tuple(map(levelled, items))
