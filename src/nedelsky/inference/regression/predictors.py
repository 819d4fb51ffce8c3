"""Covariates as the columns of a regression: numbers as they are, and text as dummies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting.groups import group_labels, group_numbers, person_weights
from nedelsky.inference.regression import reduction
from nedelsky.text import listed

MOST_CATEGORIES = 200
MISSING = "missing"


@dataclass(frozen=True, eq=False)
class Predictors:
    """`values` is persons by terms: each term less its `centre`, over its `unit` (a number's SD, or 1).

    Columns beyond those that have `names` are controls: they are fitted, and not reported. The first
    `n_components` of those stand for the covariates that were `reduced`. The `notes` say what was left out.
    """

    names: list[str]
    values: Floats
    centres: Floats
    units: Floats
    n_components: int = 0
    reduced: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Responses) -> Predictors:
        """Redundant terms are left out, and very many covariates are reduced to principal components."""
        weights, covariates = person_weights(data), () if data.covariates is None else data.covariates
        of_each = {column.name: list(_terms(column, weights)) for column in covariates}
        notes = []
        if constant := [name for name, terms in of_each.items() if not terms]:
            notes.append(f"The regression leaves out {listed(constant)}: the same, or missing, for everyone.")
        terms, varying = list(chain(*of_each.values())), [name for name in of_each if of_each[name]]
        is_many = len(varying) > reduction.MANY_COVARIATES and len(terms) > reduction.room_for(weights)
        reduced = varying[reduction.DIRECT_COVARIATES :] if is_many else []
        n_direct = len(terms) - sum(len(of_each[name]) for name in reduced)

        names, units = [name for name, _, _ in terms], np.array([unit for _, _, unit in terms])
        values = np.array([values for _, values, _ in terms], float).reshape(len(terms), data.n_persons).T
        centres = weights @ values / weights.sum()
        values -= centres
        values /= units
        # Each group has its own intercept, so only what varies within groups counts.
        groups = group_numbers(data, group_labels(data))
        within = values - means_by(groups, values, weights)[groups]
        squares = (each[:, :n_direct].T * weights @ each[:, :n_direct] for each in (values, within))
        if left_out := dict(reduction.redundant(names[:n_direct], *squares)):
            notes.append(
                f"The regression leaves out {len(left_out)} of its terms, whose effects cannot be told from "
                f"others' and so are included in those: {listed(list(left_out.values()))}."
            )
        kept = [term for term in range(n_direct) if term not in left_out]
        found = cls([names[k] for k in kept], values[:, kept], centres[kept], units[kept], notes=tuple(notes))
        if not reduced:
            return found
        scores, share = reduction.components(within[:, n_direct:], within[:, kept], weights)
        note = (
            f"The {len(reduced):,} covariates from {reduced[0]} on are reduced to {scores.shape[1]} "
            f"principal components, which keep {share:.0%} of their variance. The effects of the groups and "
            f"of the first {reduction.DIRECT_COVARIATES} covariates are not adjusted for them. List first "
            "those that you will study."
        )
        found = found.controlling(scores, weights)
        return replace(found, n_components=scores.shape[1], reduced=tuple(reduced), notes=(*notes, note))

    @property
    def without_components(self) -> Floats:
        return np.delete(self.values, len(self.names) + np.arange(self.n_components), axis=1)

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
        return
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
