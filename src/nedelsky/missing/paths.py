"""Each sheet's way through the joint model, as table rows.

Up to a person's last mark, each cell has the row of its outcome. One more row for each block covers going on
that far and the trailing blanks. That row takes every position as following an answer, so each position after
an omit has a row that puts its hazard right.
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
from nedelsky.missing import effects, sections
from nedelsky.missing.abandoning import Abandoning, Endings
from nedelsky.missing.base import Encoding, Indicators
from nedelsky.missing.effects import ABSENT, HUNCH, PART
from nedelsky.missing.omitting import Omitting, Terms
from nedelsky.missing.sections import HAZARD
from nedelsky.models.measurement import MeasurementModel


@dataclass(frozen=True)
class Route:
    administration: Administration
    endings: Endings


class Paths(Encoding):
    def __init__(
        self, measurement: MeasurementModel, data: Responses, layout: Layout, circuit: Circuit
    ) -> None:
        self.measurement, self.data, self.factors = measurement, data, []
        at = layout.positions
        after = np.arange(1.0 + ("omit_after" in at or PART in at))
        of_items = effects.of_items(layout)

        marks = self._number_outcomes()
        self.omitting: list[tuple[Omitting, Ints]] = []
        for family in measurement.families:
            index = np.hstack([family.gather(at), of_items[family.items]])
            n_marks = max(len(self.masks[item]) for item in family.items)
            shares = marks[family.items, :n_marks, : family.n_categories]
            factor = Omitting.of(family, index, shares, after, has_hunch=HUNCH in at)
            self.omitting.append((factor, circuit.claim(len(index), len(after), len(factor.acts))))
            self.factors.append(factor)

        odds: list[Ints | None] = [None] * len(data.administrations)
        if HAZARD in at:
            exists = at[HAZARD] >= 0
            shared = [at.get(name, at[ABSENT]) for name in ("hazard_theta", "hazard_xi", "hazard_after")]
            index = np.stack(np.broadcast_arrays(at[HAZARD][exists], *shared), axis=1)
            self.factors.append(Abandoning(index, after))
            claimed = [circuit.claim(size, 2, len(after)) for size in exists.sum(1)]
            odds = [claimed[row] for row in sections.hazard_rows(data, len(claimed))]

        # Items by `after` by outcomes. The last outcome, which has no row, is that of an item not given.
        self.item_rows = np.zeros((data.n_items, len(after), self.outcomes.max() + 1), np.uint32)
        for factor, leaves in self.omitting:
            rows = factor.outcome_rows(circuit, leaves)
            self.item_rows[factor.family.items, :, : rows.shape[2]] = rows
        self.routes = [self._route(circuit, *each) for each in zip(data.administrations, odds, strict=True)]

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

    def _route(self, circuit: Circuit, administration: Administration, odds: Ints | None) -> Route:
        items, sizes = list(administration.section.items), self.measurement.sizes
        through, given = sections.lengths(self.data, administration, administration.persons)
        omits = self.item_rows[items, :, sizes[items]] if administration.regular else None
        longest = int(given.max())
        if odds is not None:
            odds = odds[sections.hazard_columns(max(longest, len(odds)), len(odds))]
        return Route(administration, Endings(circuit, longest, odds, omits, int(through.min())))

    def rows(self, persons: slice) -> Ints:
        data, codes = self.data, self.codes.take(persons)
        outcomes = codes.look_up(self.outcomes).T
        recorded = slice(*np.searchsorted(self.marks[:, 0], [persons.start, persons.stop]))
        markers = self.marks[recorded, 0] - persons.start
        outcomes[codes.column_of(markers, self.marks[recorded, 1]), markers] = self.recorded[recorded]

        # After the cells, each block has a column for each of its hazards' ratios, and one for its ending.
        widths = dict.fromkeys(data.blocks, 1)
        for route in self.routes:
            block = route.administration.section.block
            widths[block] = max(widths[block], len(route.endings.ratios) + 1)
        ends = dict(zip(widths, len(outcomes) + np.cumsum(list(widths.values())), strict=True))
        person_rows = np.zeros((max(ends.values()), outcomes.shape[1]), np.uint32)
        for route in self.routes:
            who, end = route.administration.within(persons), ends[route.administration.section.block]
            place = who - persons.start if len(who) < person_rows.shape[1] else slice(None)
            columns, rows = self._along(route, who, outcomes[:, place])
            columns = np.r_[columns, end - len(rows) + len(columns) : end]
            person_rows[columns if isinstance(place, slice) else np.ix_(columns, place)] += rows
        return person_rows.T

    def _along(self, route: Route, who: Ints, outcomes: Ints) -> tuple[Ints, Ints]:
        """The columns of the cells, and the rows: theirs, the hazards' ratios and the ending, by people."""
        administration, endings = route.administration, route.endings
        cells, items = administration.met(self.data.matrix, who)
        columns = np.array(administration.columns(self.data.matrix))
        is_counted = np.arange(len(columns))[:, None] < reach(cells)
        outcomes, (_, n_after, n_outcomes) = outcomes[columns], self.item_rows.shape
        after = np.zeros(outcomes.shape, bool)
        if not administration.regular:
            is_counted &= Cell.NOT_ADMINISTERED.value != cells.T
        elif n_after > 1:
            after[1:] = (outcomes[:-1] == self.measurement.sizes[columns[:-1], None]) & is_counted[1:]
        places = (items.T * n_after * n_outcomes).astype(np.uint32) + outcomes + after * np.uint16(n_outcomes)
        through, given = sections.lengths(self.data, administration, who)
        return columns, np.vstack(
            [
                self.item_rows.take(places) * is_counted,
                endings.ratios[:, None] * after[1 : len(endings.ratios) + 1],
                np.where(through < given, endings.rows[through], endings.passed[given]),
            ]
        )

    def explain(self, table: Table, indicators: Sequence[Indicators]) -> Iterator[tuple[int, Entries]]:
        for (_, leaves), part, indicator in zip(self.omitting, table.parts[1:], indicators, strict=False):
            changes = cast(Terms, part).expected(indicator.given) - indicator.unseen[:, :, None]
            for (item, _, term), row in np.ndenumerate(leaves):
                yield int(row), Entries(indicator.columns[item], changes[item, :, term])
