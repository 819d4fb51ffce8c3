"""What the model expects of each item's options. Those that it does not tell apart share a curve."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nedelsky.analysis.review import Review
from nedelsky.arrays import Floats
from nedelsky.data import Item
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import model_of, reporting_scale
from nedelsky.inference.choices import choice_probabilities, elimination_probabilities
from nedelsky.reporting.chart import COLOURS, INK, Chart, Series
from nedelsky.text import shortened

# In SDs of ability.
GRID = np.linspace(-3.0, 3.0, 61)
POINTS = 21
LONGEST_LABEL = 12


@dataclass(frozen=True, eq=False)
class Curves:
    review: Review

    @cached_property
    def _model(self) -> FittedModel:
        return model_of(self.review.fit)

    def _theta(self, z: Floats) -> Floats:
        mean, sd = self._model.prior
        return mean + sd * z

    def _shown(self, z: Floats) -> Floats:
        return reporting_scale(self.review.fit).location(self._theta(z))

    @cached_property
    def _chances(self) -> Floats:
        return choice_probabilities(self._model, self._theta(GRID))

    @cached_property
    def _eliminated(self) -> Floats:
        return elimination_probabilities(self._model, self._theta(GRID))

    @cached_property
    def _observed(self) -> dict[Any, pl.DataFrame]:
        shares = self.review.item_fit.shares.filter(pl.col("z").abs() <= GRID[-1])
        return shares.select("item", "option", "z", "observed").partition_by("item", as_dict=True)

    def chart(self, number: int) -> Chart:
        """The curves, from the weakest band of those who answered to the strongest, and the bands' shares."""
        item, series = self._model.test[number], []
        categories, seen = (
            self._model.categories[number, : len(item.options)],
            self._observed.get((item.name,)),
        )
        options, z, shares = (
            (np.zeros(0),) * 3 if seen is None else (seen[n].to_numpy() for n in seen.columns[1:])
        )
        # One band has no width, so the curves then cover those within an SD of it.
        middle = z[0] if len(z) else 0.0
        ends = (z.min(), z.max()) if (z != middle).any() else (middle - 1, middle + 1)
        span = np.linspace(*ends, POINTS)
        for category in range(categories.max() + 1):
            own = np.flatnonzero(categories == category)
            labels, colour = [item.options[option] for option in own], colour_of(item, own[-1])
            chances = np.interp(span, GRID, self._chances[number, category])
            name, is_own = _name(item, labels, is_key=not category), options == ";".join(labels)
            series += [
                Series("line" if category else "bold", self._shown(span), chances, colour, name),
                Series("dots", self._shown(z[is_own]), shares[is_own], colour),
            ]
        what = "Of those who answered: the model, and dots as observed"
        return Chart(f"Item {item.name}", "Ability", what, series, shares=True, top=1, names_lines=True)

    def ruled_out(self, number: int, option: int) -> float:
        """The ability from which half rule the option out. NaN if the model does not say."""
        chances = self._eliminated[number, self._model.categories[number, option]]
        if np.isnan(chances[0]):
            return np.nan
        return float(np.interp(0.5, chances, self._shown(GRID), -np.inf, np.inf))


def colour_of(item: Item, option: int) -> str:
    return INK if item.credit[option] == 1 else COLOURS[item.distractors.index(option)]


def _name(item: Item, labels: list[str], *, is_key: bool) -> str:
    """The name of the curve that the options with these labels share."""
    if item.scores:
        return "Score " + "\N{EN DASH}".join(dict.fromkeys([labels[0], labels[-1]]))
    if item.scored:
        return "Right" if is_key else "Wrong"
    if is_key:
        return f"{shortened('/'.join(labels), LONGEST_LABEL)}: key"
    return labels[0] if len(labels) == 1 else "Wrong"
