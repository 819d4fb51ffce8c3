"""Which terms a regression can hold as they are, and the principal components of the rest."""

from collections.abc import Iterator

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.text import listed

# A column is redundant if those before it leave less than this share of its variance.
REDUNDANT = 1e-9
# Covariates are reduced if there are more than the first number. The second number of them stay as they are.
MANY_COVARIATES, DIRECT_COVARIATES = 30, 10
# Components are kept until they have this share of the variance, while there are this many people to each.
KEPT_VARIANCE, PEOPLE_A_TERM, MOST_COMPONENTS = 0.9, 20, 200


def room_for(weights: Floats) -> int:
    """The number of terms that these people can carry."""
    return int(np.clip(np.count_nonzero(weights) // PEOPLE_A_TERM, 1, MOST_COMPONENTS))


def redundant(names: list[str], total: Floats, within: Floats) -> Iterator[tuple[int, str]]:
    """Each term that follows from the groups and the terms before it, with a phrase that says from which.

    `total` and `within` are the terms' sums of squares and products, about their means and their groups'.
    """
    kept: list[int] = []
    for last, name in enumerate(names):
        residual, floor = np.eye(1, len(names), last)[0], REDUNDANT * total[last, last]
        residual[kept] = -np.linalg.solve(within[np.ix_(kept, kept)], within[kept, last])
        if residual @ within @ residual >= floor:
            kept.append(last)
            continue
        causes = [names[k] for k in kept if residual[k] ** 2 * within[k, k] > floor]
        causes += ["the group"] if residual @ (total - within) @ residual > floor else []
        yield last, f"{name} follows exactly from {listed(causes, 10)}"


def components(terms: Floats, direct: Floats, weights: Floats) -> tuple[Floats, float]:
    """Persons by the leading components of `terms`, each of SD 1, and their share of the variance.

    What the `direct` terms predict is taken out first, so that the components leave their slopes as they are.
    """
    shares = weights / weights.sum()
    sds = np.sqrt(shares @ terms**2)
    terms = terms / np.where(sds**2 > REDUNDANT, sds, np.inf)
    terms -= direct @ np.linalg.solve(direct.T * shares @ direct, direct.T * shares @ terms)
    variances, axes = np.linalg.eigh(terms.T * shares @ terms)
    variances, axes = variances[variances > REDUNDANT][::-1], axes[:, variances > REDUNDANT][:, ::-1]
    if not variances.size:
        return terms[:, :0], 1.0
    explained = variances.cumsum() / variances.sum()
    count = min(int(np.searchsorted(explained, KEPT_VARIANCE)) + 1, room_for(weights))
    # An axis has no sign of its own, and machines would differ in it.
    axes = axes[:, :count] * np.sign(np.sqrt(np.arange(1, len(axes) + 1)) @ axes[:, :count] + 1e-300)
    return terms @ axes / np.sqrt(variances[:count]), float(explained[count - 1])
