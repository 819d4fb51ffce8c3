"""The answers that were given, listed person by person, and a model of those alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky import population
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.engine.grid import Grid
from nedelsky.errors import InputError
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.groups import person_weights
from nedelsky.fitting.result import Fit
from nedelsky.inference.clusters import tested_clusters
from nedelsky.inference.sampling import counted_sheets
from nedelsky.models.measurement import MeasurementModel
from nedelsky.threads import in_parallel, runs

# No answer is taken to be rarer than this, so that reciprocals and logarithms stay moderate.
RAREST = 1e-30


def sheets_of(source: Responses | Fit) -> Responses:
    data = source.data if isinstance(source, Fit) else source
    if data is None:
        raise InputError("A saved model holds no answer sheets to test. Fit the model to the sheets again.")
    return data


def without_blanks(fit: Fit) -> Fit:
    """The same estimates, as a model of the options chosen that passes over blanks and crosses."""
    model = "nedelsky" if fit.measurement.model.outcome == "subset" else fit.model
    of_items = {
        name: fit.parameters[name]
        for name in fit.measurement.start(np.zeros_like(fit.measurement.option_codes))
    }
    parameters = of_items | population.ability_only(fit.parameters)
    return replace(fit, model=model, missing="ignore", parameters=parameters, grid=Grid(fit.grid.theta))


def refitted(fit: Fit) -> Fit:
    """That model at its own optimum, for the people who sat the exam.

    The other blank rules bend the curves to suit the blanks, so an item that is often skipped would seem to
    misfit the answers that it did get.
    """
    data, bare = counted_sheets(sheets_of(fit)), without_blanks(fit)
    if data is fit.data and bare.model == fit.model and (fit.missing == "ignore" or not _has_blanks(data)):
        return bare
    return fit_model(data, bare.model, "ignore", priors=fit.priors, se=False)


def _has_blanks(data: Responses) -> bool:
    return bool(data.counts()[:, [Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE]].any())


@dataclass(frozen=True, eq=False)
class Answers:
    """A category is an item's keys together, or a distractor, or all that a right/wrong model calls wrong.

    Attributes:
        width: The most categories that an item has.
        lengths: How many items each person answered.
        rows: Persons by places: `item * width + category` for each answer, in the test's order, and then
            `n_rows` in the places that are left.
    """

    data: Responses
    measurement: MeasurementModel
    weights: Floats
    width: int
    lengths: Ints
    rows: Ints

    @classmethod
    def of(cls, data: Responses, measurement: MeasurementModel) -> "Answers":
        width, parts = int(measurement.sizes.max()), runs(*data.answers.shape)
        lengths = np.concatenate([np.count_nonzero(data.answers[who] >= 0, axis=1) for who in parts])
        n_rows = data.n_items * width
        kind = np.promote_types(np.uint16, np.min_scalar_type(n_rows))
        rows = np.full((data.n_persons, max(lengths.max(), 1)), n_rows, kind)
        row_of = (measurement.option_codes + width * np.arange(data.n_items)[:, None]).astype(kind)

        def fill(who: slice) -> None:
            slots = data.matrix.take(who)
            rows[who][np.arange(rows.shape[1]) < lengths[who, None]] = slots.look_up(row_of)[
                slots.answers >= 0
            ]

        list(in_parallel(fill, parts))
        return cls(data, measurement, person_weights(data), width, lengths, rows)

    @property
    def n_rows(self) -> int:
        return self.data.n_items * self.width

    @cached_property
    def clusters(self) -> Ints | None:
        """Each person's, if they were sampled in clusters."""
        return tested_clusters(self.data)

    @cached_property
    def names(self) -> pl.Series:
        return pl.Series([item.name for item in self.data.items])

    def labels(self, items: Ints, categories: Ints) -> pl.Series:
        """The labels of each category's options, joined by `;`."""
        labels = [
            ";".join(label for label, slot in zip(item.options, slots, strict=False) if slot == category)
            for item, slots in zip(self.data.items, self.measurement.option_codes.tolist(), strict=True)
            for category in range(self.width)
        ]
        return pl.Series(labels).gather(items * self.width + categories)

    def chances(self, fit: Fit) -> Floats:
        """Items by categories by the fit's nodes."""
        exists = np.arange(self.width) < self.measurement.sizes[:, None]
        return self.measurement.chances(fit.parameters, fit.grid.theta.nodes).clip(RAREST * exists[..., None])
