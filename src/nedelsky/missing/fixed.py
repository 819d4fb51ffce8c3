"""Rules that give a blank a fixed score, or none.

A score w is the row `P_0^w (1 - P_0)^(1 - w)`, whatever the item model. On an item with several marks, a
scored blank is 0 marks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.engine.circuit import Circuit
from nedelsky.engine.entries import Entries
from nedelsky.engine.factors import Curves
from nedelsky.engine.grid import Grid
from nedelsky.engine.layout import Layout, Parameters
from nedelsky.engine.likelihood import SMALLEST, Table
from nedelsky.missing.base import Encoding, Indicators, Rule
from nedelsky.models.family import Family
from nedelsky.models.measurement import MeasurementModel

Score = Literal["wrong", "chance"] | None


@dataclass(frozen=True)
class Fixed(Rule):
    """A multiple mark counts as an omit."""

    omitted: Score
    not_reached: Score

    @property
    def scores_omits(self) -> bool:
        return self.omitted is not None

    def encoding(
        self,
        measurement: MeasurementModel,
        data: Responses,
        layout: Layout,
        parameters: Parameters,
        circuit: Circuit,
    ) -> Encoding:
        scored = {Cell.OMITTED: self.omitted, Cell.MULTIPLE: self.omitted, Cell.NOT_REACHED: self.not_reached}
        scores = measurement.blind_chance * (self.omitted == "chance")
        return Scored(
            measurement, data, layout, circuit, [kind for kind, score in scored.items() if score], scores
        )


class WithScore(Curves):
    """The last row is the blank's. It has the information of a right/wrong answer."""

    def information(self, counts: Floats) -> Floats:
        weights = self.prob * counts[:, :-1].sum(1, keepdims=True)
        weights[:, 0] += counts[:, -1] * self.prob[:, 0] / np.maximum(self.prob[:, 1:-1].sum(1), 1e-12)
        weights[:, -1] = 0.0
        return self.outer_product(weights)


class WithLowestScore(Curves):
    """The last row is the blank's, which repeats the lowest score's and so tells as much as any score."""

    def information(self, counts: Floats) -> Floats:
        weights = self.prob * counts.sum(1, keepdims=True)
        weights[:, -1] = 0.0
        return self.outer_product(weights)


@dataclass(frozen=True)
class CategoryFactor:
    """The factor for one family: a row for each category and, given `scores`, one for a blank."""

    family: Family
    index: Ints
    scores: Floats | None

    def rows(self, values: Floats, grid: Grid) -> Curves:
        curves = self.family.curves(values, grid.theta.nodes)
        if self.scores is None:
            return curves
        prob, dlog, score = curves.prob, curves.dlog, self.scores[:, None, None]
        zero = self.family.model.no_credit
        wrong = prob[:, zero].sum(1, keepdims=True) + SMALLEST
        dlog_wrong = (dlog[:, :, zero] * (prob[:, zero] / wrong)[:, None]).sum(2, keepdims=True)
        blank = prob[:, :1] ** score * wrong ** (1 - score)
        dlog_blank = score[..., None] * dlog[:, :, :1] + (1 - score[..., None]) * dlog_wrong
        rows = WithScore if zero.start == 1 else WithLowestScore
        return rows(np.concatenate([prob, blank], axis=1), np.concatenate([dlog, dlog_blank], axis=2))


class Scored(Encoding):
    """Cells of the `kinds` get their item's score. Other blanks say nothing."""

    def __init__(
        self,
        measurement: MeasurementModel,
        data: Responses,
        layout: Layout,
        circuit: Circuit,
        kinds: Sequence[Cell],
        scores: Floats,
    ) -> None:
        self.measurement, self.data, self.factors = measurement, data, []
        self._rows: list[Ints] = []
        self.codes, categories = measurement.observe(data)
        self.lookup = np.zeros((len(measurement.items), categories.shape[1] + len(Cell)), np.uint32)
        for family in measurement.families:
            of_blanks = scores[family.items] if kinds else None
            self.factors.append(CategoryFactor(family, family.gather(layout.positions), of_blanks))
            rows = circuit.claim(len(family.items), family.n_categories + bool(kinds))
            self._rows.append(rows[:, : family.n_categories])
            of_family = categories[family.items].clip(0, family.n_categories - 1)
            self.lookup[family.items, : -len(Cell)] = np.take_along_axis(rows, of_family, axis=1)
            self.lookup[np.ix_(family.items, np.array(kinds, int))] = rows[:, -1:]

    def rows(self, persons: slice) -> Ints:
        return self.codes.take(persons).look_up(self.lookup)

    def explain(self, table: Table, indicators: Sequence[Indicators]) -> Iterator[tuple[int, Entries]]:
        """These rules do not model blanks, so a blank says no more about its item than ability does."""
        for family, factor, rows, indicator in zip(
            self.measurement.families, self.factors, self._rows, indicators, strict=True
        ):
            states = family.states(table.x[factor.index], table.grid.theta.nodes)[:, None, :2] + SMALLEST
            key = (indicator.given[:, :, :2] * states).sum(2, keepdims=True) / states.sum(2, keepdims=True)
            change = np.concatenate([key, indicator.given[:, :, 2:]], axis=2) - indicator.unseen[:, :, None]
            for (item, category), row in np.ndenumerate(rows):
                yield int(row), Entries(indicator.columns[item], change[item, :, category])
