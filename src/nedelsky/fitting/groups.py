"""Which group each person is in, and how much each person counts."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses


def group_labels(data: Responses) -> list[str]:
    """In sorted order, numbers by value. Empty if the data name no groups."""
    if "group" not in data.persons.columns:
        return []
    labels = data.persons["group"].unique().to_frame()
    by_value = pl.col("group").cast(pl.Float64, strict=False)
    return labels.sort(by_value, "group", nulls_last=True)["group"].to_list()


def group_numbers(data: Responses, labels: Sequence[str]) -> Ints:
    """Each person's place in `labels`, or `len(labels)` if they have none."""
    if not labels or "group" not in data.persons.columns:
        return np.full(data.n_persons, len(labels))
    numbers = data.persons["group"].replace_strict(labels, range(len(labels)), default=len(labels))
    return numbers.cast(pl.Int64).to_numpy()


def person_weights(data: Responses) -> Floats:
    """Scaled to average 1, so that their unit changes nothing."""
    if "weight" not in data.persons.columns:
        return np.ones(data.n_persons)
    weights = data.persons["weight"].to_numpy()
    return np.asarray(weights / weights.mean())
