"""Pools the scores that too few people got for a model to tell them from their neighbours."""

from dataclasses import replace

import numpy as np

from nedelsky.arrays import Ints
from nedelsky.data import Item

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
