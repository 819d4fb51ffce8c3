"""Which group each person is in, and how much each person counts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.items import MISSING_LABEL

# A group of this effective size fixes the origin of the scale to a fifth of an SD.
CARRIES_SCALE = 30
# With this total weight, the prior on a group's mean and SD hardly counts.
OUTWEIGHS_PRIOR = 150


def group_labels(data: Responses) -> list[str]:
    """Empty if the data name no groups."""
    return sorted_labels(data.persons["group"]).to_list() if "group" in data.persons.columns else []


def sorted_labels(column: pl.Series) -> pl.Series:
    """Its different values in sorted order, numbers by value, and the people who have none last."""
    by_value = pl.first().cast(pl.Float64, strict=False)
    is_missing = pl.first().cast(pl.String) == MISSING_LABEL
    return column.unique().to_frame().sort(is_missing, by_value, pl.first(), nulls_last=True).to_series()


def group_numbers(data: Responses, labels: Sequence[str]) -> Ints:
    """Each person's place in `labels`, or `len(labels)` if they have none."""
    if not labels or "group" not in data.persons.columns:
        return np.full(data.n_persons, len(labels))
    numbers = data.persons["group"].replace_strict(labels, range(len(labels)), default=len(labels))
    return numbers.cast(pl.Int64).to_numpy()


def named_clusters(data: Responses) -> Ints | None:
    """Each person's cluster, numbered from 0. None if the data name no clusters."""
    if "cluster" not in data.persons.columns:
        return None
    return (data.persons["cluster"].rank("dense") - 1).cast(pl.Int64).to_numpy()


def person_weights(data: Responses) -> Floats:
    """Those above 0 average 1, so that neither their unit nor people of no weight change anything."""
    if "weight" not in data.persons.columns:
        return np.ones(data.n_persons)
    weights = data.persons["weight"].to_numpy()
    return np.asarray(weights / weights[weights > 0].mean())


def effective_sizes(groups: Ints, weights: Floats) -> Floats:
    """For each group, the number of equally weighted people who would tell as much (Kish, 1965)."""
    totals, squares = np.bincount(groups, weights), np.bincount(groups, weights**2)
    return np.asarray(totals**2 / np.where(squares > 0, squares, 1.0))


def weight_factors(groups: Ints, weights: Floats) -> Floats:
    """For each group, the factor that makes its weights count against priors for what they are worth.

    A weight of 1,000 is still one person's answers, so the total becomes the effective size. A group whose
    weights are all tiny still has its people, so it keeps enough weight to outweigh the prior on its mean.
    """
    totals = np.bincount(groups, weights)
    common = weights.sum() / np.sum(weights**2)
    least = np.minimum(effective_sizes(groups, weights) / 2, OUTWEIGHS_PRIOR)
    return np.asarray(np.maximum(common, least / np.where(totals > 0, totals, 1.0)))


def first_large_enough(sizes: Floats) -> int:
    """The first group that can carry a scale: one of `CARRIES_SCALE` people, or of half the largest's."""
    return int(np.argmax(sizes >= min(CARRIES_SCALE, float(sizes.max()) / 2)))


def reference_group(data: Responses) -> str | None:
    """The group that sets the scale and that the others are compared with. None if there are no groups."""
    if not (labels := group_labels(data)):
        return None
    sizes = effective_sizes(group_numbers(data, labels), person_weights(data) * data.present)
    return labels[first_large_enough(sizes)]
