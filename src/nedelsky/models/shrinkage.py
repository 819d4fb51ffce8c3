"""The default priors, which follow one principle for every model and every test.

The items are a sample from a population of items, and each item's distractors from a population of their own.
Both are multivariate normal. Their mean, `item_means`, is estimated with the other parameters, and their
covariances are learnt by empirical Bayes.
"""

from collections.abc import Iterator

import numpy as np

from nedelsky.arrays import Bools, Floats
from nedelsky.engine.layout import Layout
from nedelsky.engine.priors import Prior
from nedelsky.models.bank import Bank

# A whole test's mean may lie this many between-item SDs from the typical value.
DRIFT = 2.0


def fixed(bank: Bank) -> dict[str, Bools]:
    return {"item_means": np.array([parameter.pinned for parameter in bank.owned])}


def priors(bank: Bank, layout: Layout) -> Iterator[Prior]:
    means, kinds = layout.positions["item_means"], bank.model.parameters
    centres = dict(zip((kind.name for kind in bank.owned), means, strict=True))
    index = np.array([[centres.get(kind.name, layout.positions[kind.name]) for kind in kinds]])
    typical, drift = np.array([(kind.typical, DRIFT * kind.between) for kind in kinds]).T
    yield Prior(index, np.eye(len(kinds))[None], drift, typical)

    varying = [kind for kind in bank.owned if kind.per == "distractor"]
    for family in bank.families:
        index = family.gather(layout.positions)
        picks = {name: np.eye(index.shape[1])[columns] for name, columns in family.columns.items()}
        averages = np.array([picks[kind.name].mean(0) for kind in bank.owned])
        yield Prior(
            np.hstack([index, np.tile(means, (len(index), 1))]),
            np.hstack([averages, -np.eye(len(means))])[None],
            np.array([kind.between for kind in bank.owned]),
            pool="items",
        )
        if varying and family.n_categories > 2:
            departures = np.stack(
                [_helmert(family.n_categories - 1) @ picks[k.name] for k in varying], axis=1
            )
            yield Prior(index, departures, np.array([kind.within for kind in varying]), pool="distractors")


def _helmert(size: int) -> Floats:
    """Orthonormal contrasts: `size - 1` independent departures of `size` values from their mean."""
    contrasts = (np.tri(size, k=-1) - np.diag(np.arange(size)))[1:]
    return np.asarray(contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True))
