"""Covariates as the columns of a regression: numbers as they are, and text as dummies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting.groups import group_labels, group_numbers, person_weights
from nedelsky.text import listed

MOST_CATEGORIES = 200
MISSING = "missing"
# A column is redundant if those before it leave less than this share of its variance.
REDUNDANT = 1e-9


@dataclass(frozen=True, eq=False)
class Predictors:
    """`values` is persons by terms: each term less its `centre`, over its `unit` (a number's SD, or 1).

    Columns beyond those that have `names` are controls: they are fitted, and not reported.
    """

    names: list[str]
    values: Floats
    centres: Floats
    units: Floats

    @classmethod
    def of(cls, data: Responses) -> Predictors:
        """Raises an `InputError` that names any collinear terms."""
        covariates = [] if data.covariates is None else data.covariates.get_columns()
        weights = person_weights(data)
        terms = [term for column in covariates for term in _terms(column, weights)]
        names, units = [name for name, _, _ in terms], np.array([unit for _, _, unit in terms])
        values = np.array([values for _, values, _ in terms], float).reshape(len(terms), data.n_persons).T
        centres = weights @ values / weights.sum()
        values -= centres
        values /= units
        _check_independent(names, values, weights, data)
        return cls(names, values, centres, units)

    def controlling(self, columns: Floats, weights: Floats) -> Predictors:
        """With these columns, persons by controls, as well."""
        return replace(self, values=np.hstack([self.values, columns - weights @ columns / weights.sum()]))

    def among(self, persons: Bools) -> Predictors:
        """With everyone else at the centre, where they say nothing about the slopes."""
        return self if persons.all() else replace(self, values=self.values * persons[:, None])


def dummies(levels: Ints) -> Floats:
    """Persons by levels, from level 1 on."""
    return np.asarray(levels[:, None] == np.arange(1, levels.max() + 1), float)


def means_by(levels: Ints, values: Floats, weights: Floats) -> Floats:
    """Levels by columns: the weighted means of the columns of `values`, or 0 for a level of no weight."""
    sizes = np.bincount(levels, weights)
    sums = np.array([np.bincount(levels, weights * column) for column in values.T]).reshape(-1, len(sizes))
    return np.asarray((sums / np.where(sizes, sizes, 1.0)).T)


def _terms(column: pl.Series, weights: Floats) -> Iterator[tuple[str, Floats, float]]:
    """Each term's name, values and unit. The first category in sorted order is the reference.

    People without a value get a term of their own, so that the other terms rest on those who have one.
    """
    column = column.fill_nan(None) if column.dtype.is_float() else column
    is_missing = column.is_null().to_numpy()
    levels, has_missing = column.filter(weights > 0).drop_nulls().unique().sort(), weights @ is_missing > 0
    if len(levels) + has_missing == 1:
        fault = "missing" if has_missing else "the same"
        raise InputError(f"The covariate {column.name} is {fault} for everyone. Drop it.")
    if column.dtype.is_numeric() and len(levels) > 1:
        values = column.cast(pl.Float64).to_numpy()
        known, known_weights = values[~is_missing], weights[~is_missing]
        filled = np.where(is_missing, np.average(known, weights=known_weights), values)
        yield column.name, filled, float(np.sqrt(np.cov(known, aweights=known_weights, ddof=0)))
    elif len(levels) > MOST_CATEGORIES:
        raise InputError(
            f"The covariate {column.name} has {len(levels):,} categories, and the most is {MOST_CATEGORIES}. "
            "Merge some, or name it as the `cluster` if they are a sample, as schools are."
        )
    else:
        for level in levels[1:]:
            yield f"{column.name}={level}", column.eq_missing(level).to_numpy(), 1.0
    if has_missing:
        is_taken = column.dtype == pl.String and MISSING in levels
        yield f"{column.name}={f'({MISSING})' if is_taken else MISSING}", is_missing.astype(float), 1.0


def _check_independent(names: list[str], values: Floats, weights: Floats, data: Responses) -> None:
    """Each group has its own intercept, so only what varies within groups counts."""
    groups = group_numbers(data, group_labels(data))
    means = means_by(groups, values, weights)
    total = values.T * weights @ values
    between = means.T * np.bincount(groups, weights) @ means
    within = total - between
    for last, name in enumerate(names):
        earlier = np.linalg.solve(within[:last, :last], within[:last, last])
        residual, floor = np.r_[-earlier, 1.0, np.zeros(len(names) - last - 1)], REDUNDANT * total[last, last]
        if residual @ within @ residual < floor:
            causes = [names[k] for k in range(last) if earlier[k] ** 2 * within[k, k] > floor]
            causes += ["the group"] if residual @ between @ residual > floor else []
            raise InputError(
                f"The covariate {name} follows exactly from {listed(causes, 10)}, so their effects cannot "
                "be told apart. Drop one of these covariates."
            )
