"""Replicate weights, and what each replicate's squared departure from the estimate counts for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.errors import InputError, choose

FROM_CLUSTERS = "clusters"
# Beyond this many clusters, each replicate drops several.
MOST_BUILT = 100


class ReplicationScheme(NamedTuple):
    """`multiplier(n_replicates, setting)`. A setting follows the name, as in "fay:0.3"."""

    title: str
    multiplier: Callable[[int, float], float]
    setting: float = np.nan
    limits: tuple[float, float] = (np.nan, np.nan)


SCHEMES = {
    "jk1": ReplicationScheme("the jackknife JK1", lambda count, _: 1 - 1 / count),
    "jk2": ReplicationScheme("the jackknife JK2", lambda _, __: 1.0),
    "jkn": ReplicationScheme(
        "the jackknife JKn with {:g} units a stratum", lambda _, n: 1 - 1 / n, 2, (2, np.inf)
    ),
    "brr": ReplicationScheme("balanced repeated replication", lambda count, _: 1 / count),
    "fay": ReplicationScheme(
        "Fay's BRR with factor {:g}", lambda count, k: 1 / (count * (1 - k) ** 2), 0.5, (0, 1)
    ),
    FROM_CLUSTERS: ReplicationScheme("a jackknife of the clusters", lambda count, _: 1 - 1 / count),
}


@dataclass(frozen=True, eq=False)
class Replicates:
    """Iterating gives each replicate's weights, with the total of the `full` ones whatever their unit."""

    title: str
    multiplier: float
    count: int
    full: Floats
    column: Callable[[int], Floats]

    @classmethod
    def of(
        cls, name: str, columns: Floats | None, full: Floats, clusters: Ints | None, groups: Ints
    ) -> Replicates:
        scheme, setting = _parsed(name)
        if name != FROM_CLUSTERS:
            if columns is None:
                raise InputError(
                    f'`replication="{name}"` needs replicate weights. Name them with `replicates`.'
                )
            count, column = columns.shape[1], columns.T.__getitem__
        elif clusters is None:
            raise InputError(f'`replication="{name}"` needs each person\'s cluster. Name it with `cluster`.')
        else:
            dropped_in = _dealt(clusters, groups, full)
            count, column = int(dropped_in.max()) + 1, lambda number: full * (dropped_in != number)
        return cls(scheme.title.format(setting), scheme.multiplier(count, setting), count, full, column)

    def __iter__(self) -> Iterator[Floats]:
        for weights in map(self.column, range(self.count)):
            yield weights * (self.full.sum() / weights.sum())

    def times(self, factors: Floats) -> Replicates:
        """With every weight of each person multiplied by their factor."""
        return replace(self, full=self.full * factors, column=lambda number: self.column(number) * factors)

    def departures(self, estimate: Floats, others: Iterable[Floats]) -> Floats:
        """A row for each replicate's estimate, scaled so that their squares add up to the variance."""
        return np.asarray(np.sqrt(self.multiplier) * (np.array(list(others)) - estimate))


def _parsed(name: str) -> tuple[ReplicationScheme, float]:
    kind, _, text = name.partition(":")
    scheme = SCHEMES[choose("replication scheme", kind, SCHEMES)]
    if not text:
        return scheme, scheme.setting
    low, high = scheme.limits
    if not (text.replace(".", "", 1).isdecimal() and low <= float(text) < high):
        raise InputError(
            f'`replication="{name}"` has a setting that cannot be used. '
            "Write fay:K with K from 0 to below 1, or jkn:N with N of 2 or more. The other schemes take none."
        )
    return scheme, float(text)


def _dealt(clusters: Ints, groups: Ints, weights: Floats) -> Ints:
    """The replicate that drops each person. Dealing group by group spreads each one's clusters evenly."""
    present = np.flatnonzero(np.bincount(clusters, weights))
    home, replicate = np.zeros((2, clusters.max() + 1), int)
    home[clusters] = groups
    replicate[present[np.argsort(home[present], kind="stable")]] = np.arange(len(present)) % MOST_BUILT
    return np.asarray(replicate[clusters])
