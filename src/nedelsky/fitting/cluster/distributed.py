"""Sheets on a cluster's workers, as `fit` sees them. `Local` is the same for sheets in this process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints, chosen
from nedelsky.data import Item, Responses
from nedelsky.data.rows import flagged
from nedelsky.engine.patterns import PackedPatterns, Patterns
from nedelsky.errors import InputError
from nedelsky.fitting.cluster.common import common_items
from nedelsky.fitting.cluster.partitions import (
    Partitions,
    Summary,
    outline,
    refuse_booklets,
    refuse_twins,
    shared_ids,
)
from nedelsky.fitting.cluster.workers import Recipe, Workers
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.survey import CLUSTER, Survey
from nedelsky.missing.base import BlankCounts, Rule
from nedelsky.models.measurement import MeasurementModel
from nedelsky.text import counted

MOST_NOTES = 20


@dataclass(frozen=True)
class FileSheets:
    """One file's sheets under the common items, and how many people come before them."""

    data: Responses
    first: int

    @classmethod
    def of(
        cls, items: tuple[Item, ...], firsts: Ints, shared_ids: Ints, number: int, data: Responses
    ) -> FileSheets:
        first, persons = int(firsts[number]), data.persons
        if not data.codes.id_column:
            persons = persons.with_columns(id=(pl.int_range(pl.len()) + first + 1).cast(pl.String))
        elif len(shared_ids):
            is_repeated = np.isin(persons["id"].hash().to_numpy(), shared_ids)
            persons = flagged(persons, "repeated_id", pl.Series(is_repeated))
        return cls(replace(data, persons=persons).as_test(items), first)

    def blank_counts(
        self, rule: Rule, measurement: MeasurementModel, counts: Ints, outline: Responses
    ) -> BlankCounts:
        both, spare = (
            rule.blank_counts(measurement, each, counts)
            for each in (Responses.joined([self.data, outline]), outline)
        )
        return tuple(map(np.subtract, both, spare, strict=True))

    def patterns(self, marginal: MarginalModel, labels: Sequence[str], factors: Floats) -> PackedPatterns:
        """The outline's people follow the file's own, and are left out by having no weights.

        `factors` turn each group's weights in the file into those of the fit.
        """
        weights = self.data.persons.get_column("weight", default=pl.ones(self.data.n_persons, eager=True))
        joined = replace(marginal, data=Responses.joined([self.data, marginal.data]))
        groups = group_numbers(self.data, labels)
        patterns = joined.patterns(groups, weights.to_numpy() * factors[groups] * ~self.data.declared_absent)
        patterns.first = self.first
        return patterns

    def sample(self, share: float) -> Responses:
        return self.data.take(chosen(share, self.data.n_persons, self.first))


@dataclass
class Remote:
    """`Patterns`, whose sheets the workers hold."""

    workers: Workers
    recipe: Recipe[PackedPatterns]
    weights: Floats

    def total[Sums: tuple[Any, ...]](self, work: Callable[[PackedPatterns], Sums]) -> Sums:
        return self.workers.total(self.recipe, work)

    def sample(self, share: float) -> Remote:
        recipe = Recipe(lambda _, patterns: patterns.sample(share), self.recipe)
        return Remote(self.workers, recipe, self.weights[chosen(share, len(self.weights))])


class Distributed:
    def __init__(self, partitions: Partitions, scheduler: Any) -> None:
        files, read = partitions.files, Recipe(partitions.read)
        self._workers = Workers(scheduler, [file.stat().st_size for file in files])
        summaries = self._workers.each(read, Summary.of)
        self._firsts = np.cumsum([0, *(summary.persons.height for summary in summaries)])
        self._persons = pl.concat(summary.persons for summary in summaries).cast({pl.Categorical: pl.String})
        self._attendance = np.concatenate([summary.attendance for summary in summaries])
        items = common_items([each.items for each in summaries], [each.tallies for each in summaries], files)
        repeated = shared_ids(summaries)
        self._parts = Recipe(partial(FileSheets.of, items, self._firsts, repeated), read)

        self._counts, outlines = zip(
            *self._workers.each(self._parts, lambda part: (part.data.counts(), outline(part.data))),
            strict=True,
        )
        self.outline = outline(Responses.joined(outlines))
        refuse_twins(self._persons, self.outline)
        if self.outline.codes.blank is None and not self.outline.design:
            refuse_booklets(self._counts, summaries, items, files)
        notes = list(dict.fromkeys(note for summary in summaries for note in summary.notes))
        if len(repeated):
            notes.insert(
                0, f"Found {counted(len(repeated), 'id')} in several files. Each row is kept as a person."
            )
        more = [f"The files have {len(notes) - MOST_NOTES:,} more such notes."] * (len(notes) > MOST_NOTES)
        self.notes = (*notes[:MOST_NOTES], *more)

    def survey(self, se: bool | str, replication: str | None) -> Survey:
        survey = Survey.of(Responses((), self._attendance[:, None], self._persons), se, replication)
        in_files = (len(np.unique(units)) for units in np.split(survey.units, self._firsts[1:-1]))
        if survey.se_method == CLUSTER and sum(in_files) > survey.units.max() + 1:
            raise InputError("With `scheduler`, all the people of a `cluster` must be in one Parquet file.")
        return survey

    def counts(self) -> Ints:
        return np.asarray(np.sum(self._counts, axis=0))

    def total[Array: (Floats, Ints)](self, count: Callable[[Responses], Array]) -> Array:
        """The sum of `count` over the files."""
        return self._workers.total(self._parts, lambda part: (count(part.data),))[0]

    def blank_counts(self, rule: Rule, measurement: MeasurementModel, counts: Ints) -> BlankCounts:
        return self._workers.total(
            self._parts,
            partial(
                FileSheets.blank_counts,
                rule=rule,
                measurement=measurement,
                counts=counts,
                outline=self.outline,
            ),
        )

    def patterns(self, marginal: MarginalModel, survey: Survey) -> Patterns:
        written = self._persons["weight"].to_numpy() if "weight" in self._persons else 1.0
        fitted, totals = (np.bincount(survey.groups, w * survey.enrolled) for w in (survey.weights, written))
        factors = fitted / np.where(totals > 0, totals, 1.0)
        # A copy has none of what the model has cached, which would be sent with every task.
        settings = replace(marginal), survey.labels, factors
        return Remote(
            self._workers, Recipe(lambda _, part: part.patterns(*settings), self._parts), survey.weights
        )

    def rows(self, work: Callable[[Responses], pl.DataFrame]) -> pl.DataFrame:
        """A table with a row for each person."""
        return pl.concat(self._workers.each(self._parts, lambda part: work(part.data)))

    def sample(self, n_persons: int) -> Responses:
        return Responses.joined(
            self._workers.each(self._parts, partial(FileSheets.sample, share=n_persons / self._firsts[-1]))
        )

    def describe(self) -> str:
        return self.outline.describe(self.counts())
