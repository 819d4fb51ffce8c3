"""Draws items, and answers to them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Cells, Floats, Ints
from nedelsky.data import Item
from nedelsky.engine.layout import Parameters
from nedelsky.models.measurement import MeasurementModel

# Simulated items vary this much less than the priors allow, as those of a well-edited exam do.
EVENNESS = 0.6
# Cells times subsets that are drawn at once.
BATCH = 2**19


class DrawnAnswers(NamedTuple):
    """Persons by items: the option chosen, whether it was known and, for `subset`, the crosses."""

    cells: Cells
    knows: Bools
    crossed: Ints | None


def with_elements(item: Item, rng: np.random.Generator) -> Item:
    """Each distractor lacks an element of its own and, half the time, its neighbour's too."""
    lacks: list[tuple[str, ...]] = [()] * len(item.options)
    for number, option in enumerate(item.distractors):
        lacks[option] = (f"e{number + 1}", *([f"e{number}"] if number and rng.random() < 0.5 else []))
    return replace(item, lacks=tuple(lacks))


def draw_parameters(measurement: MeasurementModel, rng: np.random.Generator) -> Parameters:
    parameters = measurement.start(np.zeros_like(measurement.option_codes))
    for part in measurement.parts:
        for kind in (kind for kind in part.model.parameters if kind.per != "test"):
            values = parameters[part.prefix + kind.name]
            places = values if values.ndim > 1 else values[:, None]
            departures = rng.normal(0, kind.between, (len(places), 1)) + rng.normal(
                0, kind.within, places.shape
            )
            places[:] = np.where(np.isnan(places), np.nan, kind.typical + EVENNESS * departures)
    return parameters


def draw_answers(
    measurement: MeasurementModel, parameters: Parameters, theta: Floats, rng: np.random.Generator
) -> DrawnAnswers:
    shape = (len(theta), len(measurement.items))
    cells, knows = np.empty(shape, np.int8), np.empty(shape, bool)
    crossed = np.zeros(shape, np.uint16) if measurement.model.outcome == "subset" else None
    for family in measurement.families:
        values, codes = (
            family.values(family.gather(parameters)),
            measurement.option_codes[family.items][:, None],
        )
        step = max(BATCH // (len(codes) * 2 ** (1 + family.shape.distractors)), 1)
        for first in range(0, len(theta), step):
            batch = slice(first, first + step)
            prob = family.model.chances(values, theta[batch])
            category = _pick(prob.mT, rng)[..., None]
            known = (
                rng.random(category.shape[:2]) * prob[:, 0]
                < family.model.knowing(values, theta[batch]).prob[:, 0]
            )
            knows[batch, family.items] = (known & (category[..., 0] == 0)).T
            candidates = codes == category
            if crossed is not None and family.model.outcome == "subset":
                slip = category >> np.where(codes > 0, codes - 1, family.shape.distractors) & 1
                out = (codes >= 0) & (slip == (codes == 0))
                crossed[batch, family.items] = (out << np.arange(codes.shape[2])).sum(2).T
                candidates = (codes >= 0) & (~out | (out == (codes >= 0)).all(2, keepdims=True))
            cells[batch, family.items] = _pick(candidates, rng).T
    return DrawnAnswers(cells, knows, crossed)


def _pick(weights: Floats | Bools, rng: np.random.Generator) -> Ints:
    """A place on the last axis, in proportion to its weight."""
    up_to = weights.cumsum(-1)
    return np.asarray((up_to <= rng.random((*weights.shape[:-1], 1)) * up_to[..., -1:]).sum(-1))
