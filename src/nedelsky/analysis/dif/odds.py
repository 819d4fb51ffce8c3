"""Mantel-Haenszel odds ratios between two groups, and what clustering does to their tests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from nedelsky.analysis.dif.matching import Strata
from nedelsky.analysis.dif.ordinal import cumulative_log_odds, mantel
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import KINDS
from nedelsky.inference.clusters import DesignEffect, cluster_df, dealt, leverage_correction
from nedelsky.inference.sampling import log_ratio, ratio
from nedelsky.threads import in_parallel, runs

# From a log-odds ratio to the ETS delta scale, on which the classes are defined.
DELTA = 2.35
# The correlation within a cluster that is assumed in working out the degrees of freedom.
WORKING_CORRELATION = 0.05


@dataclass(frozen=True, eq=False)
class Group:
    """One of the two groups. Its `weights` add up to its effective size (Kish's)."""

    data: Responses
    persons: Ints
    weights: Floats
    strata: Strata

    @classmethod
    def of(cls, data: Responses, persons: Ints, weights: Floats, strata: Strata) -> Group:
        theirs = weights[persons]
        return cls(data, persons, theirs * theirs.sum() / (theirs**2).sum(), strata)

    def places(self, run: slice) -> Ints:
        """Each cell's place in a flat array of items by strata, with the unused one, by kinds."""
        persons = self.persons[run]
        return self.data.matrix.take(persons).places(self.strata.of(persons), self.strata.size + 1)

    @cached_property
    def counts(self) -> Floats:
        """Items by strata by kinds of cell."""
        shape, width = (self.data.n_items, self.strata.size + 1, KINDS), self.data.answers.shape[1]
        size = int(np.prod(shape))

        def count(run: slice) -> Floats:
            return np.asarray(np.bincount(self.places(run).ravel(), self.weights[run].repeat(width), size))

        return np.reshape(sum(in_parallel(count, runs(len(self.persons), width, size))), shape)[:, :-1]

    def by_cluster(self, values: Floats, clusters: Ints, n_clusters: int) -> Floats:
        """From figures by items by strata by kinds, to their weighted sums: figures by items by clusters."""
        flat = np.pad(values, ((0, 0), (0, 0), (0, 1), (0, 0))).reshape(len(values), -1)
        size = self.data.n_items * n_clusters

        def add(run: slice) -> Floats:
            places, items = self.places(run), self.data.matrix.take(self.persons[run]).items
            bins = (items.astype(np.intp) * n_clusters + clusters[run, None]).ravel()
            weights = self.weights[run, None]
            return np.array([np.bincount(bins, (row[places] * weights).ravel(), size) for row in flat])

        sums = sum(in_parallel(add, runs(len(self.persons), self.data.answers.shape[1], size)))
        return np.reshape(sums, (len(values), -1, n_clusters))


def choices(data: Responses) -> Iterator[Floats]:
    """Earning credit, omitting, and choosing each option: (did, did not) by items by the kinds of cell."""
    keys, kind = data.credit, np.arange(KINDS)
    reached = np.ones_like(keys)
    reached[:, [Cell.NOT_REACHED, Cell.NOT_ADMINISTERED]] = 0
    omitted, wrong = reached * (kind == KINDS + Cell.OMITTED), (keys == 0) * (kind < MAX_OPTIONS)
    yield np.stack([keys, reached - keys])
    yield np.stack([omitted, reached - omitted])
    for option in range(max((len(item.options) for item in data.items if not item.scored), default=0)):
        yield np.stack([wrong * (kind == option), wrong * (kind != option)])


def compared(focal: Group, reference: Group, choice: Floats, clusters: Ints | None) -> dict[str, Floats]:
    """`mantel_haenszel` for each item, of one of the `choices`, allowing for the people's `clusters`."""
    tables = [(group.counts @ choice[..., None])[..., 0] for group in (focal, reference)]
    found = mantel_haenszel(*tables)
    null_variance = (DELTA / found["null_se"]) ** 2
    for at in np.flatnonzero((choice[0] % 1).any(1)).tolist():
        figures, null_variance[at] = _of_several_marks(focal.counts[at], reference.counts[at], choice[:, at])
        for name, figure in figures.items():
            found[name][at] = figure
    if clusters is None:
        return found
    effect = _design_effect((focal, reference), tables, choice, clusters, null_variance)
    return found | {
        "p": effect.p(found["p"], found["chi_square"]),
        "chi_square": found["chi_square"] / effect.inflation,
        **{name: found[name] * np.sqrt(effect.inflation) for name in ("delta_se", "null_se")},
    }


def _of_several_marks(focal: Floats, reference: Floats, choice: Floats) -> tuple[dict[str, float], float]:
    """One item's figures, named as by `mantel_haenszel`, and the null variance of its test."""
    credit, is_reached = choice[0], choice.sum(0) > 0
    levels = np.unique(credit)
    by_level = [counts @ ((credit[:, None] == levels) & is_reached[:, None]) for counts in (focal, reference)]
    excess, variance = mantel(by_level[0], by_level[1], levels)
    chi_square = excess**2 / variance if variance else np.nan
    delta, delta_se, null_se = DELTA * np.array(cumulative_log_odds(*by_level))
    test = {"chi_square": chi_square, "p": float(chdtrc(1, chi_square)), "favours": float(np.sign(excess))}
    return {"delta": delta, "delta_se": delta_se, "null_se": null_se, **test}, variance


def mantel_haenszel(focal: Floats, reference: Floats) -> dict[str, Floats]:
    """Mantel-Haenszel tests of two groups.

    Args:
        focal, reference: Each group's counts: (did, did not) by tests by strata.

    Returns:
        For each test: `delta`, with Robins, Breslow and Greenland's (1986) `delta_se`; `chi_square` and `p`;
        the sign of the difference, `favours`; and `null_se`, the error of `delta` if there were none.
    """
    (a, b), (c, d) = focal, reference
    n = np.maximum(a + b + c + d, 1e-300)
    agree, oppose, share = a * d / n, b * c / n, (a + d) / n
    top, bottom = agree.sum(1), oppose.sum(1)
    variance = (
        ratio((share * agree).sum(1), top**2)
        + ratio((share * oppose + (1 - share) * agree).sum(1), top * bottom)
        + ratio(((1 - share) * oppose).sum(1), bottom**2)
    ) / 2
    null_variance = ((a + b) / n * (c + d) / n * (a + c) * (b + d) / np.maximum(n - 1, 1)).sum(1)
    chi_square = ratio((np.abs(top - bottom) - 0.5).clip(0) ** 2, null_variance)
    return {
        "delta": DELTA * log_ratio(top, bottom),
        "delta_se": DELTA * np.sqrt(variance),
        "chi_square": chi_square,
        "p": chdtrc(1, chi_square),
        "favours": np.sign(top - bottom),
        "null_se": ratio(np.asarray(DELTA), np.sqrt(null_variance)),
    }


def _design_effect(
    groups: tuple[Group, Group],
    tables: Sequence[Floats],
    choice: Floats,
    clusters: Ints,
    null_variance: Floats,
) -> DesignEffect:
    """The test sums a product over people: their group and their choice, each less the stratum's mean."""
    n = np.maximum(np.sum(tables, axis=(0, 1)), 1e-300)
    rate, focal_share = (tables[0][0] + tables[1][0]) / n, tables[0].sum(0) / n
    did, among = choice[0][:, None], choice.sum(0)[:, None]
    # Centring within a small stratum shrinks the products, by the factor that is put back here.
    residuals = (did - rate[..., None] * among) * np.sqrt(n / np.maximum(n - 1, 1))[..., None]
    sds = np.sqrt((rate * (1 - rate)).clip(0))[..., None] * among
    numbers = dealt(np.concatenate([clusters[group.persons] for group in groups]))
    sums = []
    for group, its_clusters, contrast in zip(
        groups, np.split(numbers, [len(groups[0].persons)]), (1 - focal_share, -focal_share), strict=True
    ):
        loading = contrast[..., None] * sds
        values = np.stack([contrast[..., None] * residuals, loading**2, loading])
        sums.append(group.by_cluster(values, its_clusters, numbers.max() + 1))
    totals, information, loadings = np.sum(sums, axis=0)
    leverages = np.array([ratio(each[1], each[1].sum(1, keepdims=True)) for each in sums]).max(0)
    centred = totals - information * ratio(totals.sum(1), information.sum(1))[:, None]
    return DesignEffect(
        ratio((centred**2 * leverage_correction(leverages)).sum(1), null_variance),
        cluster_df(information + WORKING_CORRELATION * loadings**2, leverages),
    )
