"""Replicate weights, and what each replicate's squared departure from the estimate counts for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.errors import InputError, choose

FROM_CLUSTERS, ONE_A_ZONE, TWO_A_ZONE = "clusters", "jk2", "jkn"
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

    def sparing(self, groups: Ints) -> tuple[Replicates, Bools]:
        """With each group left whole in any replicate that would drop all of it, and which groups those are.

        Such a replicate could not be refitted, although it serves the other groups.
        """
        is_dropped = np.array([np.bincount(groups, self.column(at)) == 0 for at in range(self.count)])

        def column(number: int) -> Floats:
            return np.where(is_dropped[number, groups], self.full * unit, self.column(number))

        unit = np.mean([self.column(at).sum() for at in range(self.count)]) / self.full.sum()
        return replace(self, column=column) if is_dropped.any() else self, is_dropped.any(0)

    def departures(self, estimate: Floats, others: Iterable[Floats]) -> Floats:
        """A row for each replicate's estimate, scaled so that their squares add up to the variance."""
        return np.asarray(np.sqrt(self.multiplier) * (np.array(list(others)) - estimate))


def scheme_of(data: Responses, name: str | None) -> str | None:
    """The scheme that was named or, for replicates built from zones, the one that they follow."""
    if not data.has_zones:
        return name
    if name not in (None, ONE_A_ZONE, TWO_A_ZONE, f"{TWO_A_ZONE}:2", FROM_CLUSTERS):
        raise InputError(
            f'`replication="{name}"` does not suit jackknife zones. Leave it out for one replicate a zone, '
            f'or say `replication="{TWO_A_ZONE}"` for two.'
        )
    return name or ONE_A_ZONE


def columns_of(data: Responses, name: str) -> Floats | None:
    """Persons by replicates. With two a zone, the second of each pair keeps the half that the first drops."""
    if data.replicates is None or not (data.has_zones and name.startswith(TWO_A_ZONE)):
        return data.replicates
    weights = data.persons["weight"].to_numpy()[:, None] if "weight" in data.persons.columns else 1.0
    return np.hstack([data.replicates, 2 * weights - data.replicates])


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
