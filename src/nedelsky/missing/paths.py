"""Each sheet's way through the joint model, as table rows.

Up to a person's last mark, each cell has the row of its outcome. One more row for each block covers going on
that far and the trailing blanks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import Administration, per_item, reach
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.entries import Entries
from nedelsky.engine.layout import Layout
from nedelsky.engine.likelihood import Table
from nedelsky.missing import sections
from nedelsky.missing.abandoning import GO, Abandoning, Endings
from nedelsky.missing.base import Encoding, Indicators
from nedelsky.missing.omitting import Omitting, Outcomes, recipe
from nedelsky.missing.sections import HAZARD
from nedelsky.models.measurement import MeasurementModel

OMIT = "omit"
"""Each item's logit of omitting, for someone who does not know."""
ABSENT = "absent"
"""A parameter fixed at 0, which stands in for the effects that are left out."""


@dataclass(frozen=True)
class Route:
    """An administration's rows. `cells` is positions by `after` by outcomes."""

    administration: Administration
    cells: Ints
    endings: Endings


class Paths(Encoding):
    def __init__(
        self, measurement: MeasurementModel, data: Responses, layout: Layout, circuit: Circuit
    ) -> None:
        self.measurement, self.data, self.factors = measurement, data, []
        at = layout.positions
        after = np.arange(1.0 + ("omit_after" in at))

        def with_effects(of_items: Ints, *names: str) -> Ints:
            return np.hstack(
                [of_items, np.tile([at.get(name, at[ABSENT]) for name in names], (len(of_items), 1))]
            )

        marks = self._number_outcomes()
        # Items by `after` by outcomes. The last outcome, which has no row, is that of an item not given.
        self.item_rows = np.zeros((data.n_items, len(after), self.outcomes.max() + 1), np.uint32)
        for family in measurement.families:
            of_items = np.column_stack([family.gather(at), at[OMIT][family.items]])
            index = with_effects(of_items, "omit_log_slope", "omit_logit_kept", "omit_after")
            shares = marks[family.items, :, : family.n_categories]
            shares = shares[:, : max(len(self.masks[item]) for item in family.items)]
            self.factors.append(factor := Omitting(family, index, recipe(family.n_categories, shares), after))
            rows = circuit.claim(*factor.recipe.shape[:2], len(after))
            self.item_rows[family.items, :, : rows.shape[1]] = rows.mT

        decisions: list[Ints | None] = [None] * len(data.administrations)
        if HAZARD in at:
            exists = at[HAZARD] >= 0
            index = with_effects(at[HAZARD][exists][:, None], "hazard_theta", "hazard_xi", "hazard_after")
            self.factors.append(Abandoning(index, after))
            decisions = [circuit.claim(size, 2, len(after)) for size in exists.sum(1)]
        self.routes = [
            self._route(circuit, *each) for each in zip(data.administrations, decisions, strict=True)
        ]

    def _number_outcomes(self) -> Floats:
        """Number each item's outcomes: its categories, an omit, then each multiple mark that occurs.

        Returns each category's share of the marked options: items by marks by categories.
        """
        data, measurement = self.data, self.measurement
        self.codes, categories = measurement.observe(data)
        # Which options were marked tells nothing of which were crossed out.
        self.marks = data.marks[:0] if measurement.model.outcome == "subset" else data.marks
        is_multiple = self.codes.answers == Cell.MULTIPLE.value
        self.masks = [[0] * bool(n) for n in per_item(is_multiple, self.codes.items, data.n_items)]
        kinds, kind = np.unique(self.marks[:, 1:], axis=0, return_inverse=True)
        numbers = np.zeros(len(kinds), np.uint16)
        shares = np.zeros(
            (data.n_items, 1 + np.bincount(kinds[:, 0], minlength=1).max(), measurement.sizes.max())
        )
        for number, (item, mask) in enumerate(kinds.tolist()):
            marked = measurement.option_codes[item, np.flatnonzero(mask >> np.arange(MAX_OPTIONS) & 1)]
            # Options that share a category, such as the distractors of a right/wrong model, share its chance.
            members = (measurement.option_codes[item] == marked[:, None]).sum(1)
            np.add.at(shares[item, len(self.masks[item])], marked, 1 / (members * len(marked)))
            numbers[number] = measurement.sizes[item] + 1 + len(self.masks[item])
            self.masks[item].append(mask)
        self.recorded = numbers[kind.ravel()]

        self.outcomes = np.zeros((data.n_items, categories.shape[1] + len(Cell)), np.uint16)
        self.outcomes[:, : -len(Cell)] = categories.clip(0, measurement.sizes[:, None] - 1)
        self.outcomes[:, [Cell.OMITTED, Cell.NOT_REACHED]] = measurement.sizes[:, None]
        self.outcomes[:, Cell.MULTIPLE] = measurement.sizes + 1
        self.outcomes[:, Cell.NOT_ADMINISTERED] = measurement.sizes.max() + 1 + shares.shape[1]
        return shares

    def _route(self, circuit: Circuit, administration: Administration, decisions: Ints | None) -> Route:
        items = list(administration.section.items)
        cells = self.item_rows[items]
        through, given = sections.lengths(self.data, administration, administration.persons)
        omits = (
            cells[np.arange(len(items)), :, self.measurement.sizes[items]] if administration.regular else None
        )
        if administration.regular and decisions is not None and cells.shape[1] > 1:
            # The block's row takes every position as following an answer; cells after an omit put that right.
            for position, (usual, after_omit) in enumerate(decisions[1:, GO], start=1):
                ratio = circuit.times(after_omit, usual, -1)
                cells[position, 1] = [
                    row and circuit.times(row, ratio) for row in cells[position, 1].tolist()
                ]
        return Route(administration, cells, Endings(circuit, given.max(), decisions, omits, through.min()))

    def rows(self, persons: slice) -> Ints:
        data, codes = self.data, self.codes.take(persons)
        outcomes = codes.look_up(self.outcomes).T
        recorded = slice(*np.searchsorted(self.marks[:, 0], [persons.start, persons.stop]))
        markers = self.marks[recorded, 0] - persons.start
        outcomes[codes.column_of(markers, self.marks[recorded, 1]), markers] = self.recorded[recorded]

        person_rows = np.zeros((len(outcomes) + len(data.blocks), outcomes.shape[1]), np.uint32)
        for route in self.routes:
            administration, who = route.administration, route.administration.within(persons)
            place = who - persons.start if len(who) < person_rows.shape[1] else slice(None)
            cells, items = administration.met(data.matrix, who)
            counted = (np.arange(cells.shape[1])[:, None] < reach(cells)) & (
                Cell.NOT_ADMINISTERED.value != cells.T
            )
            after = np.zeros(len(who), np.uint16)
            for position, column in enumerate(administration.columns(data.matrix)):
                outcome = outcomes[column, place]
                if administration.regular:
                    rows = route.cells[position]
                    person_rows[column, place] = (
                        rows.ravel()[after * rows.shape[1] + outcome] * counted[position]
                    )
                    after = ((outcome == self.measurement.sizes[column]) & (len(rows) > 1)).astype(np.uint16)
                else:
                    person_rows[column, place] += (
                        self.item_rows[items[:, position], 0, outcome] * counted[position]
                    )
            through, given = sections.lengths(data, administration, who)
            ending = np.where(through < given, route.endings.rows[through], route.endings.passed[given])
            person_rows[len(outcomes) + data.blocks.index(administration.section.block), place] = ending
        return person_rows.T

    def explain(self, table: Table, indicators: Sequence[Indicators]) -> Iterator[tuple[int, Entries]]:
        changes: dict[int, tuple[Ints, Floats]] = {}
        for family, part, indicator in zip(
            self.measurement.families, table.parts[1:], indicators, strict=False
        ):
            unseen = np.tile(indicator.unseen, table.grid.xi.size)[:, :, None]
            n_after = self.item_rows.shape[1]
            shape = (*indicator.columns.shape, part.prob.shape[1] // n_after, n_after, table.grid.size)
            change: Floats = (cast(Outcomes, part).expected(indicator.given) - unseen).reshape(shape)
            changes |= zip(family.items.tolist(), zip(indicator.columns, change, strict=True), strict=True)

        for route in self.routes:
            items = route.administration.section.items
            for position, after, outcome in np.argwhere(route.cells):
                columns, change = changes[items[position]]
                yield route.cells[position, after, outcome], Entries(columns, change[:, outcome, after])
            for through in (
                np.flatnonzero(route.endings.rows[:-1]).tolist() if route.administration.regular else ()
            ):
                reached, trailing = route.endings.reached(table.prob, through), items[through:]
                values = [
                    chance * changes[item][1][:, self.measurement.sizes[item], -1 if position else 0]
                    for position, (item, chance) in enumerate(zip(trailing, reached, strict=True))
                ]
                columns = np.concatenate([changes[item][0] for item in trailing])
                yield route.endings.rows[through], Entries(columns, np.vstack(values))
