"""The default priors, which follow one principle for every model and every test.

The items are a sample from a population of items, and each item's distractors from a population of their own.
Both are multivariate normal. Their means and covariances, the hyperparameters, are learnt from the test.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from nedelsky.arrays import Bools, Floats
from nedelsky.engine.layout import Layout
from nedelsky.engine.priors import Prior
from nedelsky.models.base import Parameter, helmert
from nedelsky.models.measurement import MEANS, MeasurementModel, Submodel

# A whole test's mean may lie this many between-item SDs from the typical value.
DRIFT = 2.0
# The precision that each item adds to the prior of a pinned mean. The error of integrating an item out pulls
# on that mean too, and grows with the items. About 30 answers to each item outweigh both.
PINNING = 0.3
# An adaptive test gives everyone items that they get right about half the time. Shrinking their locations
# would explain that by all people and items being alike, so their SD is this many times the stated one.
UNSHRUNK = 4.0


class Means(Enum):
    """How the means of the items' population are found."""

    JOINT = auto()
    """At the joint mode with the items' own parameters. That is sound where many people answer each item."""
    MARGINAL = auto()
    """With the items' parameters integrated out."""
    HELD = auto()
    """They stay as they were found."""
    SET_SCALE = auto()
    """They stay, and set the scale of ability in place of the reference group."""


def pinned(measurement: MeasurementModel) -> dict[str, Bools]:
    """Masks of the means that have a `Parameter.pinned`."""
    return {
        part.prefix + MEANS: np.array([kind.pinned is not None for kind in part.varying])
        for part in measurement.parts
    }


def fixed(measurement: MeasurementModel, means: Means) -> dict[str, Bools]:
    """Masks of the means that are not estimated."""
    if means is Means.JOINT:
        return pinned(measurement)
    return {name: np.array(means is not Means.MARGINAL) for name in pinned(measurement)}


def priors(measurement: MeasurementModel, layout: Layout, *, adaptive: bool) -> Iterator[Prior]:
    """Those of every item, and of the items' means. See `UNSHRUNK` for an `adaptive` test."""
    for part in measurement.parts:
        yield from _priors(part, layout, adaptive)


def restraint(measurement: MeasurementModel, layout: Layout, x: Floats) -> Iterator[Prior]:
    """Priors that keep the items' means near their values in `x`, as firmly as `PINNING` does."""
    for part in measurement.parts:
        index = layout.positions[part.prefix + MEANS]
        sds = np.full(len(index), (PINNING * len(part.items)) ** -0.5)
        yield Prior(index[None], np.eye(len(index))[None], sds, x[index])


def stretched(measurement: MeasurementModel, priors: Sequence[Prior], stretch: float) -> list[Prior]:
    """The priors on a scale of ability whose unit is `stretch`: the learnt SDs of slopes change with it.

    Otherwise a class could narrow its abilities to suit those SDs, with one far outlier to keep its own at 1.
    """
    kinds = {}
    for part in measurement.parts:
        kinds[part.prefix + "items"] = part.varying
        kinds[part.prefix + "distractors"] = [kind for kind in part.model.parameters if kind.within]

    def one(prior: Prior) -> Prior:
        if prior.learnt is None or prior.pool not in kinds:
            return prior
        factors = np.array([stretch if kind.is_slope else 1.0 for kind in kinds[prior.pool]])
        return replace(prior, learnt=prior.learnt * np.outer(factors, factors))

    return list(map(one, priors))


def _hyperprior(kind: Parameter, n_items: int) -> tuple[float, float]:
    """The centre and the SD of the prior on a parameter's mean over the items."""
    if kind.pinned is None:
        return kind.typical, DRIFT * kind.between
    return kind.pinned, (kind.between**-2 + PINNING * n_items) ** -0.5


def _priors(part: Submodel, layout: Layout, adaptive: bool) -> Iterator[Prior]:
    means, kinds = layout.positions[part.prefix + MEANS], part.model.parameters
    of_test = [kind for kind in kinds if kind.per == "test"]
    index = np.array([[*means, *(layout.positions[kind.qualified(part.prefix)] for kind in of_test)]])
    centres, sds = np.array([_hyperprior(kind, len(part.items)) for kind in part.varying + of_test]).T
    yield Prior(index, np.eye(index.size)[None], sds, centres)

    several = [kind for kind in kinds if kind.within]
    for family in part.families:
        index = family.gather(layout.positions)
        picks = {name: np.eye(index.shape[1])[columns] for name, columns in family.columns.items()}
        averages = np.array([picks[kind.name].mean(0) for kind in part.varying])
        yield Prior(
            np.hstack([index, np.tile(means, (len(index), 1))]),
            np.hstack([averages, -np.eye(len(means))])[None],
            np.array(
                [kind.between * (UNSHRUNK if adaptive and kind.locates else 1) for kind in part.varying]
            ),
            pool=None if adaptive else part.prefix + "items",
        )
        departures = [
            picks[kind.name] if kind.per == "contrast" else helmert(len(picks[kind.name])) @ picks[kind.name]
            for kind in several
        ]
        if departures and len(departures[0]):
            within = np.array([kind.within for kind in several])
            yield Prior(index, np.stack(departures, axis=1), within, pool=part.prefix + "distractors")
