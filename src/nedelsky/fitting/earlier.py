"""What an exam is anchored on: the items of one earlier fit, or the current ones of several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky import population
from nedelsky.data import Item
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.fixed_items import with_models_of
from nedelsky.fitting.lineage import Lineage
from nedelsky.fitting.result import Fit, has_standard, internals, model_of
from nedelsky.models.pooling import with_levels_of


@dataclass(frozen=True, eq=False)
class Earlier:
    """Items on one scale.

    Attributes:
        model: The items and their parameters, with the latest sitting's people.
        lineage: Where those come from.
        fits: The sittings, in order.
    """

    model: FittedModel
    lineage: Lineage
    fits: tuple[Fit, ...]

    @classmethod
    def of(cls, fit: Fit) -> Earlier:
        return cls(model_of(fit), lineage_of(fit), (fit,))

    @classmethod
    def gathering(cls, fits: Sequence[Fit], places: Sequence[tuple[Fit, int]]) -> Earlier:
        """The items at these `places`, each of which is one of the `fits` and a position in its test."""
        latest = model_of(fits[-1])
        test = tuple(model_of(fit).test[at] for fit, at in places)
        scored = (model_of(fit).scored_model for fit, at in places if model_of(fit).test[at].scores)
        model = replace(latest, test=test, sections=(), scored_model=next(scored, None))
        measurement = model.measurement
        parameters, owned = measurement.start(np.zeros_like(measurement.option_codes)), measurement.owned
        for row, (fit, at) in enumerate(places):
            theirs = model_of(fit).parameters
            for name in parameters.keys() & theirs.keys():
                if name in owned:
                    ours, values = parameters[name].reshape(len(test), -1), np.ravel(theirs[name][at])
                    ours[row, : len(values)] = values[: ours.shape[1]]
                elif not parameters[name].ndim:
                    parameters[name] = theirs[name]
        parameters |= {name: latest.parameters[name] for name in population.NAMES}
        lineage = replace(
            lineage_of(fits[-1]),
            items=tuple(lineage_of(fit).items[at] for fit, at in places),
            links={sitting: link for fit in fits for sitting, link in lineage_of(fit).links.items()},
        )
        return cls(replace(model, parameters=parameters).measuring(measurement), lineage, tuple(fits))

    @property
    def standard(self) -> Fit:
        """The latest sitting with a pass mark or grades, or else the latest."""
        return next(filter(has_standard, reversed(self.fits)), self.fits[-1])

    def alike(self, items: Sequence[Item]) -> tuple[Item, ...]:
        """A new exam's items, with the levels and the models that they had, so that they can anchor."""
        alike = with_levels_of(self.model.test, items)
        for fit in self.fits:
            alike = with_models_of(fit.anchors, alike)
        return alike


def lineage_of(fit: Fit) -> Lineage:
    """A model from an earlier release has none. It starts a scale, with any `link_error` that it had."""
    if lineage := internals(fit).lineage:
        return lineage
    answers = fit.options.group_by("item", maintain_order=True).agg(pl.sum("count"))["count"].to_numpy()
    lineage, error = (
        Lineage.of(model_of(fit), answers.astype(float)),
        internals(fit).figures.get("link_error"),
    )
    return replace(lineage, links={lineage.sitting: {lineage.sitting: (error, 0.0)}}) if error else lineage
