"""Holds items at published parameters, which then set the scale of ability."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Item
from nedelsky.errors import InputError
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.published import Published, Row
from nedelsky.fitting.settings import Settings
from nedelsky.models import MODELS, model_for
from nedelsky.models.base import SCALE, logit
from nedelsky.models.measurement import MEANS
from nedelsky.text import counted, fold, listed

# An item is named if its `rmsd` is this much beyond 1 over the root of its answers, which covers the noise.
POOR_FIT = 0.1


@dataclass(frozen=True)
class FixedItems:
    """A table of parameters, matched to a test.

    Attributes:
        rows, models: By the position of each listed item, its row and the name of the model that has.
        settings: Those to fit under. If every item is listed, their model is the table's.
    """

    table: Published
    rows: dict[int, Row]
    models: dict[int, str]
    settings: Settings

    @classmethod
    def of(cls, table: Published, items: Sequence[Item], settings: Settings) -> FixedItems:
        rows = {
            at: _suited(row, item, settings)
            for at, item in enumerate(items)
            if (row := table.rows.get(fold(item.name)))
        }
        if not rows:
            raise InputError(
                f"`fixed_items` has parameters for none of the test's items, which are "
                f"{listed([item.name for item in items])}. Give each item the same name in both."
            )
        are_rasch = all(row.is_rasch for row in rows.values())
        if len(rows) == len(items):
            has_guessing = any(row.guessing for row in rows.values())
            settings = replace(settings, model="rasch" if are_rasch else "3pl" if has_guessing else "2pl")
        is_rasch, of_test = are_rasch and settings.model == "rasch", MODELS[settings.model]
        others = {
            model_for(each, of_test, settings.scored_model) for at, each in enumerate(items) if at not in rows
        }
        has_unit_slopes = any(
            kind.name == SCALE and (model is of_test or kind.is_shared)
            for model in others
            for kind in model.parameters
        )
        if has_unit_slopes and not is_rasch:
            raise InputError(
                f"Under {settings.model} every slope is 1, which need not suit the scale of `fixed_items`. "
                'Give the other items slopes of their own, as with `model="2pl"`.'
            )
        return cls(table, rows, {at: _model(row, is_rasch=is_rasch) for at, row in rows.items()}, settings)

    def modelled(self, items: Sequence[Item]) -> tuple[Item, ...]:
        """The test, where each listed item has its row's model, and none of its scores is pooled."""
        return tuple(
            replace(item, model=self.models[at], modelled_as=()) if at in self.rows else item
            for at, item in enumerate(items)
        )

    def among(self, n_items: int) -> Bools:
        """Whether each item is listed."""
        return np.isin(np.arange(n_items), list(self.rows))

    def held(self, marginal: MarginalModel) -> MarginalModel:
        """A model of the `modelled` items, with the listed ones held at their values."""
        measurement, parameters = marginal.measurement, {n: v.copy() for n, v in marginal.parameters.items()}
        for part in measurement.parts:
            for at in self.rows.keys() & part.items.tolist():
                for name, values in _parameters(self.rows[at], self.models[at]).items():
                    parameters[part.prefix + name].reshape(len(measurement.items), -1)[at, : len(values)] = (
                        values
                    )
            parameters[part.prefix + MEANS] = part.averages(parameters)
        is_listed = self.among(len(measurement.items))
        held = {name: is_listed.reshape(-1, *[1] * (parameters[name].ndim - 1)) for name in measurement.owned}
        # The common slope of the Rasch items starts at 1.
        return replace(marginal, parameters=parameters, held=held | {SCALE: np.array(True)})

    def drift(self, model: FittedModel, counts: Floats, answers: Ints) -> pl.DataFrame:
        """How far each listed item's `expected_counts` are from its curves."""
        at = list(self.rows)
        counts, people = counts[at], counts[at].sum(1, keepdims=True)
        gaps = counts / people.clip(1e-300) - model.probabilities(model.abilities)[at]
        totals = people.sum(2, keepdims=True)
        shares = people / np.where(totals > 0, totals, np.nan)
        table = {
            "item": [model.test[position].name for position in at],
            "model": list(self.models.values()),
            "n": answers[at],
            "easier_by": (model.credit[at, :, None] * gaps * shares).sum((1, 2)),
            "rmsd": np.sqrt((gaps**2 * shares).sum(2).max(1)),
        }
        return pl.DataFrame(table, nan_to_null=True).with_columns(status=pl.lit("anchor"))

    def notes(self, items: Sequence[Item], drift: pl.DataFrame) -> Iterator[str]:
        kinds = ", ".join(f"{number} {name}" for name, number in Counter(self.models.values()).items())
        yield (
            f"The scale is that of {counted(len(self.rows), 'fixed item')} ({kinds}), with the scaling "
            f"constant {self.table.scaling_constant:g}."
        )
        if names := [item.name for at, item in enumerate(items) if at not in self.rows]:
            yield f"Estimated, because the table of fixed items has no parameters for them: {listed(names)}."
        in_test = {fold(item.name) for item in items}
        if names := [row.name for name, row in self.table.rows.items() if name not in in_test]:
            yield f"In the table of fixed items, but not in the test: {listed(names)}."
        if names := drift.filter(pl.col("rmsd") >= POOR_FIT + pl.col("n") ** -0.5)["item"].to_list():
            yield (
                f"The fixed parameters describe the answers to {listed(names)} poorly, and were held all the "
                "same. Check the key and the table, or delete those rows to have the items estimated."
            )


def with_models_of(anchors: pl.DataFrame | None, items: Sequence[Item]) -> tuple[Item, ...]:
    """Give an earlier fit's fixed items the models that they had there, so that they can anchor."""
    rows = () if anchors is None or "model" not in anchors else anchors["item", "model"].rows()
    models = {fold(name): model for name, model in rows}
    return tuple(replace(item, model=item.model or models.get(fold(item.name))) for item in items)


def _suited(row: Row, item: Item, settings: Settings) -> Row:
    """The row, if it can describe the item's scores."""
    if not item.scores and len(set(row.intercepts)) == 1:
        # Some tables fill a right/wrong item's steps with zeros.
        return row._replace(intercepts=row.intercepts[:1], is_graded=False)
    start, n_steps = f"{row.place}: item {row.name}", len(row.intercepts)
    if item.levels != tuple(range(n_steps + 1)):
        raise InputError(
            f"{start} has parameters for the whole marks from 0 to {n_steps}, but its scores are "
            f"{listed([f'{level:g}' for level in item.levels], 10)}. Give it a step for each mark, "
            "or correct its max_score in the key."
        )
    if row.guessing:
        raise InputError(f"{start} has several marks, so it cannot have a guessing chance.")
    is_graded = row.is_graded or (item.model or settings.scored_model) == "graded"
    if is_graded and (np.diff(row.intercepts) >= 0).any():
        raise InputError(f"{start} is graded, so its thresholds must rise.")
    return row._replace(is_graded=is_graded)


def _model(row: Row, *, is_rasch: bool) -> str:
    if len(row.intercepts) > 1:
        return "pcm" if is_rasch else "graded" if row.is_graded else "gpcm"
    return "rasch" if is_rasch else "3pl" if row.guessing else "2pl"


def _parameters(row: Row, model: str) -> dict[str, Floats]:
    """The row as that model's parameters, whose categories run from the best down."""
    slope, intercepts = np.array([row.slope]), np.array(row.intercepts[::-1])
    match model:
        case "rasch":
            return {"intercept": intercepts}
        case "2pl":
            return {"slope": slope, "intercept": intercepts}
        case "3pl":
            return {
                "slope": slope,
                "intercept": intercepts,
                "logit_guessing": logit(np.array([row.guessing])),
            }
        case "pcm":
            return {"step": intercepts}
        case "gpcm":
            return {"slope": slope * np.sqrt(len(intercepts)), "step": intercepts}
        case _:
            gaps = np.log(np.diff(intercepts))
            return {"slope": slope, "intercept": intercepts.mean(keepdims=True), "log_gap": gaps}
