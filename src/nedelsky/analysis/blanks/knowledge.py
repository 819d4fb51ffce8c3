"""What Longford wants to know: who knew each answer, and where each person abandoned each block."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import reach
from nedelsky.errors import InputError
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_labels, group_numbers, person_weights
from nedelsky.fitting.result import Fit, model_of, sheets_of
from nedelsky.inference.knowledge import knew_and_reached
from nedelsky.missing import RULES
from nedelsky.threads import in_parallel, serial_blas

SHARES = ("know", "guess", "omit", "abandon", "would_know")


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Posterior chances under a joint blank rule. Each table is computed when first asked for.

    Attributes:
        cells, stops, items, groups: The tables, each described under its name.
        model, data: The fitted model, and the sheets to which it is applied.
        penalty: How many SDs less able a person is taken to be on the items that they abandoned. The data
            cannot tell, so it is a setting to vary. It changes `knew` and `would_know`, and nothing else.
    """

    model: FittedModel
    data: Responses
    penalty: float
    _found: list[tuple[slice, Floats, Floats]] | None = field(default=None, repr=False)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """For each person and each item given to them, the chances that they `knew` it and `reached` it."""
        parts = self._each(lambda _, knew, reached: (knew, reached))
        knew, reached = (np.vstack(part) for part in zip(*parts, strict=True))
        given = self.data.matrix.administered
        person, item = np.nonzero(given)[0], np.broadcast_to(self.data.matrix.items, given.shape)[given]
        columns = {"id": self.data.persons["id"].gather(person), "item": self._names.gather(item)}
        return pl.DataFrame(columns | {"knew": knew[given], "reached": reached[given]})

    @cached_property
    def stops(self) -> pl.DataFrame:
        """For each run of trailing blanks, the chance that the person abandoned just before each item.

        A run's chances add up to less than 1 by the chance that it is omits throughout.
        """

        def runs(persons: slice, _: Floats, reached: Floats) -> list[Floats]:
            found = []
            for administration in self.data.administrations:
                cells, items = administration.met(self.data.matrix, who := administration.within(persons))
                given = cells != Cell.NOT_ADMINISTERED.value
                row, position = np.nonzero((np.arange(cells.shape[1]) >= reach(cells)[:, None]) & given)
                item = np.broadcast_to(items, cells.shape)[row, position]
                chance = reached[who[row] - persons.start, self.data.matrix.column_of(who[row], item)]
                before = np.where(np.diff(row, prepend=-1), 1.0, np.roll(chance, 1))
                found.append(np.stack([who[row], item, (before - chance).clip(0)]))
            return found

        found = np.hstack([np.zeros((3, 0)), *(run for part in self._each(runs) for run in part)])
        person, item, chance = found[:, np.argsort(found[0], kind="stable")]
        ids, names = self.data.persons["id"].gather(person.astype(int)), self._names.gather(item.astype(int))
        return pl.DataFrame({"id": ids, "item": names, "abandoned": chance})

    @cached_property
    def items(self) -> pl.DataFrame:
        """Of those given each item, the weighted shares who answer it knowing, guess, omit and abandon.

        Those four add up to 1. `would_know` also counts whoever knew it and left it blank.
        """
        totals = self._totals.sum(1)
        return pl.DataFrame({"item": self._names, **_shares(totals)}, nan_to_null=True)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """The shares of `items`, over each group's cells. None without groups."""
        labels = group_labels(self.data)
        return (
            pl.DataFrame({"group": labels, **_shares(self._totals.sum(2))}, nan_to_null=True)
            if labels
            else None
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables for writing.

        Returns:
            Each table that is defined, under the stem of its file's name.
        """
        # `cells` holds every chance anyway, so one pass can serve all the tables.
        held = replace(self, _found=self._each(lambda *run: run))
        tables = {"cells": held.cells, "stops": held.stops, "items": held.items, "groups": held.groups}
        return {f"knowledge_{name}": table for name, table in tables.items() if table is not None}

    @property
    def _names(self) -> pl.Series:
        return pl.Series([item.name for item in self.data.items])

    @cached_property
    def _totals(self) -> Floats:
        """The weight behind each of `SHARES`, and then all the weight: those by groups by items."""
        labels = group_labels(self.data)
        groups, weights = group_numbers(self.data, labels), person_weights(self.data)
        shape = len(labels) or 1, self.data.n_items

        def add_up(persons: slice, knew: Floats, reached: Floats) -> Floats:
            matrix = self.data.matrix.take(persons)
            chosen = matrix.answers >= 0
            marked = chosen | (matrix.answers == Cell.MULTIPLE.value)
            parts = knew * chosen, marked - knew * chosen, reached * ~marked, 1 - reached, knew, 1.0
            weighted = (part * weights[persons, None] for part in parts)
            return np.stack([matrix.sum_by_class_and_item(each, groups[persons], shape) for each in weighted])

        return np.asarray(np.sum(self._each(add_up), axis=0))

    @serial_blas()
    def _each[Result](self, use: Callable[[slice, Floats, Floats], Result]) -> list[Result]:
        if self._found is not None:
            return list(in_parallel(lambda run: use(*run), self._found))
        return list(knew_and_reached(self.model, self.data, self.penalty, use))


def knowledge(fit: Fit, data: Responses | None = None, penalty: float = 0.0) -> Knowledge:
    """The posterior probability that each person knew, and reached, each item.

    Args:
        fit: A fit under the rule "model", "longford" or "independent".
        data: Sheets to use in place of the fitted ones.
        penalty: The SDs of ability to subtract on abandoned items.

    Returns:
        The tables `cells`, `stops`, `items` and `groups`.
    """
    if not RULES[fit.missing].marking:
        joint = ", ".join(name for name, rule in RULES.items() if rule.marking)
        raise InputError(f"The rule '{fit.missing}' does not model why cells are blank. Use one of {joint}.")
    if not np.isfinite(penalty):
        raise InputError(f"The penalty for abandoned items must be a number of SDs, not {penalty}.")
    return Knowledge(model_of(fit), sheets_of(fit, data), penalty)


def _shares(totals: Floats) -> dict[str, Floats]:
    return dict(zip(SHARES, totals[:-1] / np.where(totals[-1], totals[-1], np.nan), strict=True))
