"""Counts the patterns of blanks in the real sheets and in their replicas."""

from typing import NamedTuple

import numpy as np

from nedelsky.analysis.checks.blank_patterns import PATTERNS, STRETCHES, Papers, Pattern
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Responses
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers, person_weights
from nedelsky.inference.clusters import cluster_numbers, dealt
from nedelsky.inference.replicas import replicas


class Tally(NamedTuple):
    """A pattern's weighted counts, averaged over the draws: independent units by the pattern's shares."""

    could: Floats
    real: Floats
    drawn: Floats


def row_names(pattern: Pattern, model: FittedModel) -> list[str]:
    return {
        "item": [item.name for item in model.test],
        "group": list(model.group_names) or ["all"],
        "stretch": [f"fifth {number + 1}" for number in range(STRETCHES)],
        "all": ["all"],
    }[pattern.rows]


def tallied(model: FittedModel, data: Responses, n_draws: int, rng: np.random.Generator) -> dict[str, Tally]:
    """The `Tally` of each of the `PATTERNS` that the model has the traits for."""
    traits, blocks = replicas(model, data, n_draws, rng)
    clusters = cluster_numbers(data)
    units = dealt(np.arange(data.n_persons) if clusters is None else clusters)
    groups, weights = group_numbers(data, model.group_names), person_weights(data) / n_draws
    totals = {
        name: np.zeros((len(Tally._fields), units.max() + 1, len(row_names(pattern, model)), pattern.n_bands))
        for name, pattern in PATTERNS.items()
        if pattern.n_traits <= traits.shape[1]
    }
    for block in blocks:
        who = block.persons
        for replica, of_draw in zip(block.replicas, traits[..., who], strict=True):
            pair = [Papers(marks, block.items, groups[who], of_draw) for marks in (block.real, replica)]
            for name, total in totals.items():
                _add(total, PATTERNS[name], pair, units[who, None], weights[who, None])
    return {name: Tally(*total.reshape(*total.shape[:2], -1)) for name, total in totals.items()}


def _add(totals: Floats, pattern: Pattern, pair: list[Papers], units: Ints, weights: Floats) -> None:
    """Add real papers and their replicas to `totals`: the parts of a `Tally` by units by rows by bands."""
    real, drawn = map(pattern.counted, pair)
    places = (units * totals.shape[2] + real.row) * pattern.n_bands + real.band
    for total, counts in zip(totals, (real.could, real.did, drawn.did), strict=True):
        at, amounts = np.broadcast_arrays(places, counts * weights)
        np.add.at(total.reshape(-1), at.ravel(), amounts.ravel())
