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
from nedelsky.fitting.result import classical_of, model_of, reporting_scale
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
    """Each item's chart and table. Options that the model does not tell apart share a curve."""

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
        item, categories = self._item(number)
        (mean, sd), series = self.model.prior, []
        shown = reporting_scale(self.review.fit).location
        seen = self._observed.get((item.name,))
        options, z, shares = (
            (np.zeros(0),) * 3 if seen is None else (seen[n].to_numpy() for n in seen.columns[1:])
        )
        for category in range(categories.max() + 1):
            labels = np.compress(categories == category, item.options).tolist()
            name = _legend(item, labels, is_key=not category)
            is_drawn, colour = (options == ";".join(labels)) & (np.abs(z) <= REACH), _colour(category)
            series.append(
                Series(
                    "line" if category else "bold",
                    shown(self.theta),
                    self._chances[number, category],
                    colour,
                    name,
                )
            )
            series.append(Series("dots", shown(mean + sd * z[is_drawn]), shares[is_drawn], colour))
        series.append(Series("dots", np.full(1, np.nan), np.ones(1), INK))  # Every item's scale goes to 100%.
        what = "Earned the score" if item.scores else "Chose the option"
        return Chart(f"Item {item.name}", "Ability", what, series, shares=True)

    def rows(self, number: int) -> list[Row]:
        (item, categories), classical = self._item(number), classical_of(self.review.fit)
        bands = classical.bands[number].T
        # Where scores are finer than the levels, each level between the ends stands for those near it.
        is_rounded = number in classical.data.exact_scores
        rows = [
            Row(
                f"about {label}" if is_rounded and 0 < item.credit[option] < 1 else label,
                bands[option],
                item.credit[option] == 1,
                _colour(category),
                classical.correlation(number, (option,)),
                self._ruled_out(number, category),
            )
            for option, (label, category) in enumerate(zip(item.options, categories, strict=True))
        ]
        return rows + [Row(label, bands[kind]) for kind, label in BLANKS.items() if bands[kind].any()]

    def _item(self, number: int) -> tuple[Item, Ints]:
        item = self.model.test[number]
        return item, self.model.categories[number, : len(item.options)]

    def _ruled_out(self, number: int, category: int) -> float:
        chances = self._eliminated[number, category]
        theta = reporting_scale(self.review.fit).location(self.theta)
        return np.nan if np.isnan(chances[0]) else float(np.interp(0.5, chances, theta, -np.inf, np.inf))


def _legend(item: Item, labels: list[str], *, is_key: bool) -> str:
    """The name of the curve that the options with these labels share."""
    if item.scores:
        return labels[0] if len(labels) == 1 else f"{labels[0]}\N{EN DASH}{labels[-1]}"
    if item.scored:
        return "Right" if is_key else "Wrong"
    return "/".join(labels) if is_key or len(labels) == 1 else "Wrong"


def _colour(category: int) -> str:
    return COLOURS[category - 1] if category else INK
