"""How the people were sampled, and so which form their standard errors take."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.errors import InputError, choose
from nedelsky.fitting.groups import (
    effective_sizes,
    first_large_enough,
    group_labels,
    group_numbers,
    named_clusters,
    person_weights,
    weight_factors,
)
from nedelsky.fitting.replication import Replicates, columns_of, scheme_of
from nedelsky.text import listed

METHODS = OBSERVED, OUTER_PRODUCT, SANDWICH, CLUSTER, REPLICATES = (
    "observed",
    "outer-product",
    "sandwich",
    "cluster",
    "replicates",
)
# With fewer independent draws than this, normal intervals are noticeably too short.
FEW = 30


@dataclass(frozen=True, eq=False)
class Survey:
    """The people, as a sample.

    Attributes:
        se_method: One of `METHODS`, or None for no standard errors.
        labels: The groups' names; empty if there are none.
        groups, weights: One for each person.
        present, enrolled: Whether each person marked anything, and was given anything.
        units: The independent draw that brought each person in: their cluster, or themselves.
        is_simple: Whether the people were drawn one at a time, with equal chances.
        is_named: Whether the user named the form.
        spared: For each group, whether some replicate would have dropped all of it.
    """

    se_method: str | None
    labels: list[str]
    groups: Ints
    weights: Floats
    present: Bools
    enrolled: Bools
    units: Ints
    replicates: Replicates | None
    is_simple: bool
    is_named: bool
    spared: Bools | bool = False

    @classmethod
    def of(cls, data: Responses, se: bool | str = True, replication: str | None = None) -> Survey:
        """`se` is a form, or True for the one that suits the data, or False for none."""
        labels, weights, clusters = group_labels(data), person_weights(data), named_clusters(data)
        groups = group_numbers(data, labels)
        name = scheme_of(data, replication)
        given = Replicates.of(name, columns_of(data, name), weights, clusters, groups) if name else None
        calls_for = {
            REPLICATES: given is not None or data.replicates is not None,
            CLUSTER: clusters is not None,
            SANDWICH: np.ptp(weights[weights > 0]) > 0,
        }
        suited = next(
            (se_method for se_method, is_called_for in calls_for.items() if is_called_for), OBSERVED
        )
        se_method = choose("kind of standard error", suited if se is True else se, METHODS) if se else None
        if se_method == REPLICATES and given is None:
            raise InputError(
                "Replicate weights do not show how they were made. Name the scheme with `replication`: fay "
                "(PISA), jkn (TIMSS, two columns a zone), jk2 (one column a zone), jk1, brr or clusters."
            )
        if se_method == CLUSTER and clusters is None:
            raise InputError('`se="cluster"` needs each person\'s cluster. Name it with `cluster`.')
        units = (
            clusters
            if clusters is not None and se_method in (CLUSTER, REPLICATES)
            else np.arange(len(groups))
        )
        replicates, spared = given.sparing(groups) if given and se_method == REPLICATES else (None, False)
        survey = cls(
            se_method,
            labels,
            groups,
            weights,
            present=data.present,
            enrolled=~data.declared_absent,
            units=units,
            replicates=replicates,
            is_simple=suited == OBSERVED,
            is_named=isinstance(se, str),
            spared=spared,
        )
        survey._check()
        return survey

    def _check(self) -> None:
        if names := self._named(np.bincount(self.groups, self.weights) == 0):
            raise InputError(f"Every weight is 0 in group {names}. Give it weight, or delete its rows.")
        if self.is_robust and len(np.unique(self.units[self.weights > 0])) < 2:
            raise InputError(
                "The sample is one cluster or one person, so its sampling error is unknown. "
                'Drop `cluster`, or use `se="observed"`.'
            )

    def against_priors(self) -> Survey:
        """With the weights for a fit under priors: see `weight_factors`. Declared absentees have none."""
        factors = weight_factors(self.groups, self.weights * self.present)[self.groups] * self.enrolled
        replicates = self.replicates.times(factors) if self.replicates else None
        return replace(self, weights=self.weights * factors, replicates=replicates)

    @cached_property
    def sizes(self) -> Floats:
        """Each group's effective number of people who sat the exam."""
        return effective_sizes(self.groups, self.weights * self.present)

    @property
    def reference(self) -> int:
        """The group that sets the scale."""
        return first_large_enough(self.sizes)

    @property
    def is_robust(self) -> bool:
        """Whether the errors come from the sample's own scatter, rather than from the model."""
        return self.se_method in (SANDWICH, CLUSTER, REPLICATES)

    @cached_property
    def _shares(self) -> tuple[Ints, Ints, Floats]:
        """For each unit in each group: the unit, the group, and its share of the group's weight."""
        n_groups = len(self.labels) or 1
        pairs, pair = np.unique(self.units * n_groups + self.groups, return_inverse=True)
        units, groups = np.divmod(pairs, n_groups)
        totals = np.bincount(self.groups, self.weights)[groups]
        return units, groups, np.bincount(pair, self.weights) / np.where(totals > 0, totals, 1.0)

    @cached_property
    def draws(self) -> Ints:
        """The number of units in each group."""
        _, groups, shares = self._shares
        return np.bincount(groups[shares > 0], minlength=groups.max() + 1)

    @property
    def lone(self) -> Bools:
        """The groups that are one unit, whose scatter would pass for no error at all."""
        return np.asarray(((self.draws == 1) | self.spared) & self.is_robust)

    @property
    def unmeasured(self) -> Bools:
        """The groups that get no standard errors. Each is measured against the reference."""
        return np.asarray(self.lone | self.lone[self.reference])

    @cached_property
    def leveraged(self) -> Floats:
        """The weights for a sandwich.

        A fit leans towards each unit, which shrinks its gradient. Dividing by `sqrt(1 - share)` undoes that
        for a group's mean (Bell and McCaffrey, 2002), and with G equal clusters is the usual G / (G - 1).
        """
        units, _, shares = self._shares
        leverage = np.zeros(units.max() + 1)
        np.maximum.at(leverage, units, np.where(shares > 1 - 1e-9, 0.0, shares))
        return np.asarray(self.weights / np.sqrt(1 - leverage[self.units]))

    def notes(self) -> Iterator[str]:
        """Which form was used, and where it is weak."""
        if self.replicates:
            yield f"Standard errors are from {self.replicates.count} replicates, by {self.replicates.title}."
        elif self.se_method == CLUSTER:
            n_clusters = len(np.unique(self.units[self.weights > 0]))
            yield f"Standard errors are the cluster-robust sandwich, from {n_clusters:,} clusters."
        elif self.se_method == SANDWICH:
            yield "Standard errors are the sandwich, which allows for weights but not for clusters."
        elif self.se_method and not self.is_simple:
            yield (
                f"Standard errors are from the {self.se_method} information. "
                "They ignore how people were sampled, and are probably too small."
            )
        if not self.is_robust:
            return
        draws = np.minimum(self.draws, self.replicates.count) if self.replicates else self.draws
        if (few := (draws < FEW) & (self.draws > 1) & ~self.lone).any():
            where = f" in group {self._named(few)}" if self.labels else ""
            yield (
                f"Standard errors rest on fewer than {FEW} independent draws{where}, so they are rough. "
                f"For intervals, use Student's t with as few as {draws[few].min() - 1} degrees of freedom."
            )
        if names := self._named(self.lone & (self.draws > 1)):
            yield f"A replicate drops all of group {names}, so figures that depend on it have no errors."
        if names := self._named(self.lone & (self.draws == 1)):
            yield (
                f"Group {names} is a single cluster or person, so figures that depend on it have no standard "
                "errors."
            )

    def _named(self, groups: Bools) -> str:
        return listed([label for label, chosen in zip(self.labels, groups, strict=False) if chosen])
