"""Picks people from sheets, and joins sheets, with everything that is known of each person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.data.sheets import Sheets


def taken[Some: Sheets](data: Some, indices: Ints) -> Some:
    return replace(
        data,
        **data.matrix.take(indices)._asdict(),
        persons=data.persons[indices],
        covariates=None if data.covariates is None else data.covariates[indices],
        replicates=None if data.replicates is None else data.replicates[indices],
        crossed=None if data.crossed is None else data.crossed[indices],
        marks=_marks_of(data.marks, indices),
        exact_scores={at: scores[indices] for at, scores in data.exact_scores.items()},
        credited=None if data.credited is None else data.credited[indices],
    )


def joined[Some: Sheets](parts: Sequence[Some]) -> Some:
    firsts = np.cumsum([0, *(part.n_persons for part in parts)])
    persons = pl.concat((part.persons for part in parts), how="diagonal")
    return replace(
        parts[0],
        answers=np.vstack([part.cells for part in parts]),
        shown=None,
        exact_scores={
            at: np.concatenate([part.scores_on(at) for part in parts])
            for at in {at for part in parts for at in part.exact_scores}
        },
        # Only the parts in which someone is flagged have the column.
        persons=persons.with_columns(pl.col("^flags$").fill_null("")),
        marks=np.vstack(
            [part.marks + np.array([first, 0, 0]) for part, first in zip(parts, firsts, strict=False)]
        ),
        credited=np.vstack([part.given_credited for part in parts]),
    )


def flagged(persons: pl.DataFrame, flag: str, whom: pl.Series | bool = True) -> pl.DataFrame:
    """`Sheets.persons`, with a flag added for these people unless they have it."""
    flags = pl.col("flags").fill_null("") if "flags" in persons.columns else pl.repeat("", pl.len())
    is_new = pl.lit(whom) & ~flags.str.split(";").list.contains(flag)
    return persons.with_columns(
        flags=pl.when(is_new).then(flags + ";" + flag).otherwise(flags).str.strip_chars(";")
    )


def _marks_of(marks: Ints, persons: Ints) -> Ints:
    """The marks of these people, who may repeat, numbered by their place among them."""
    first, last = np.searchsorted(marks[:, 0], [persons, persons + 1])
    owners = np.repeat(np.arange(len(persons)), last - first)
    rank = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.column_stack([owners, marks[first[owners] + rank, 1:]])
