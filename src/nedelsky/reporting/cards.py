"""What the report says of each item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nedelsky.analysis.review import Review
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Item
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import model_of
from nedelsky.inference.choices import choice_probabilities, elimination_probabilities
from nedelsky.reporting.chart import COLOURS, INK, Chart, Series

# In SDs of ability.
REACH, POINTS = 3.0, 31
BLANKS = {Cell.MULTIPLE: "Several marked", Cell.OMITTED: "Skipped", Cell.NOT_REACHED: "Not reached"}


class Row(NamedTuple):
    """An option or a kind of blank. `ruled_out` is the ability from which half rule it out."""

    label: str
    counts: Ints
    is_key: bool = False
    colour: str | None = None
    correlation: float = np.nan
    ruled_out: float = np.nan


@dataclass(frozen=True, eq=False)
class Cards:
    review: Review

    @cached_property
    def model(self) -> FittedModel:
        return model_of(self.review.fit)

    @cached_property
    def theta(self) -> Floats:
        mean, sd = self.model.prior
        return mean + sd * np.linspace(-REACH, REACH, POINTS)

    @cached_property
    def _chances(self) -> Floats:
        return choice_probabilities(self.model, self.theta)

    @cached_property
    def _eliminated(self) -> Floats:
        return elimination_probabilities(self.model, self.theta)

    @cached_property
    def _observed(self) -> dict[Any, pl.DataFrame]:
        return self.review.item_fit.shares.select("item", "option", "z", "observed").partition_by(
            "item", as_dict=True
        )

    def chart(self, number: int) -> Chart:
        """The model's curves, and the shares that were seen in bands of the rest score."""
        item, slots = self._item(number)
        (mean, sd), series = self.model.prior, []
        seen = self._observed.get((item.name,))
        options, z, shares = (
            (np.zeros(0),) * 3 if seen is None else (seen[n].to_numpy() for n in seen.columns[1:])
        )
        for slot in range(slots.max() + 1):
            labels = np.compress(slots == slot, item.options).tolist()
            name = (
                "Wrong"
                if slot and (len(labels) > 1 or item.scored)
                else "Right"
                if item.scored
                else "/".join(labels)
            )
            own, colour = (options == ";".join(labels)) & (np.abs(z) <= REACH), _colour(slot)
            series.append(
                Series("line" if slot else "bold", self.theta, self._chances[number, slot], colour, name)
            )
            series.append(Series("dots", mean + sd * z[own], shares[own], colour))
        series.append(Series("dots", np.full(1, np.nan), np.ones(1), INK))  # Every item's scale goes to 100%.
        return Chart(f"Item {item.name}", "Ability", "Chose the option", series, shares=True)

    def rows(self, number: int) -> list[Row]:
        (item, slots), classical = self._item(number), self.review.fit.classical
        bands = classical.bands[number].T
        rows = [
            Row(
                label,
                bands[option],
                not slot,
                _colour(slot),
                classical.correlation(number, (option,)),
                self._ruled_out(number, slot),
            )
            for option, (label, slot) in enumerate(zip(item.options, slots, strict=True))
        ]
        return rows + [Row(label, bands[kind]) for kind, label in BLANKS.items() if bands[kind].any()]

    def _item(self, number: int) -> tuple[Item, Ints]:
        item = self.review.fit.test[number]
        return item, self.review.fit.measurement.option_codes[number, : len(item.options)]

    def _ruled_out(self, number: int, slot: int) -> float:
        chances = self._eliminated[number, slot]
        return np.nan if np.isnan(chances[0]) else float(np.interp(0.5, chances, self.theta, -np.inf, np.inf))


def _colour(slot: int) -> str:
    return COLOURS[slot - 1] if slot else INK
