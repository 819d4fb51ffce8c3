"""The default priors, which follow one principle for every model and every test.

The items are a sample from a population of items, and each item's distractors from a population of their own.
Both are multivariate normal. Their mean is estimated with the other parameters, and their covariances are
learnt by empirical Bayes.
"""

from collections.abc import Iterator

import numpy as np

from nedelsky.arrays import Bools
from nedelsky.engine.layout import Layout
from nedelsky.engine.priors import Prior
from nedelsky.models.bank import MEANS, Bank, Part
from nedelsky.models.base import helmert

# A whole test's mean may lie this many between-item SDs from the typical value.
DRIFT = 2.0


def fixed(bank: Bank) -> dict[str, Bools]:
    return {part.prefix + MEANS: np.array([kind.pinned for kind in part.varying]) for part in bank.parts}


def priors(bank: Bank, layout: Layout) -> Iterator[Prior]:
    for part in bank.parts:
        yield from _priors(part, layout)


def _priors(part: Part, layout: Layout) -> Iterator[Prior]:
    means, kinds = layout.positions[part.prefix + MEANS], part.model.parameters
    of_test = [kind for kind in kinds if kind.per == "test"]
    index = np.array([[*means, *(layout.positions[kind.name] for kind in of_test)]])
    typical, drift = np.array([(kind.typical, DRIFT * kind.between) for kind in part.varying + of_test]).T
    yield Prior(index, np.eye(index.size)[None], drift, typical)

    several = [kind for kind in kinds if kind.within]
    for family in part.families:
        index = family.gather(layout.positions)
        picks = {name: np.eye(index.shape[1])[columns] for name, columns in family.columns.items()}
        averages = np.array([picks[kind.name].mean(0) for kind in part.varying])
        yield Prior(
            np.hstack([index, np.tile(means, (len(index), 1))]),
            np.hstack([averages, -np.eye(len(means))])[None],
            np.array([kind.between for kind in part.varying]),
            pool=part.prefix + "items",
        )
        departures = [
            picks[kind.name] if kind.per == "contrast" else helmert(len(picks[kind.name])) @ picks[kind.name]
            for kind in several
        ]
        if departures and len(departures[0]):
            within = np.array([kind.within for kind in several])
            yield Prior(index, np.stack(departures, axis=1), within, pool="distractors")
