"""Replicate weights: those that are built from zones, and whether given columns can be such weights."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.data.reading.labels import canonical
from nedelsky.errors import InputError
from nedelsky.text import counted, listed, natural

# People's means differ if they vary this many times more than their replicates' scatter explains,
_BEYOND_SCATTER = 4
# and if their SD is over this share of their mean. Against a weight, that allows for reweighted replicates.
_SLIGHT, _REWEIGHTED = 0.02, 0.1
# Every replicate stands for the same population, so no total is this many times another.
_TOTALS_APART = 5
BOTH_OR_REPLICATES = "Give both `zone` and `zone_half`, or else `replicates`."
_ZONES = "If they are jackknife zones and their halves, name them with `zone` and `zone_half`."


def zone_replicates(zones: pl.Series, halves: pl.Series, weights: Floats) -> tuple[Floats, list[str]]:
    """Persons by zones, and notes. A zone's replicate doubles its higher-numbered half, and drops the other.

    The series have the names of their columns.
    """
    (zone_names, zone), (half_names, half) = _numbered(zones), _numbered(halves)
    if len(half_names) != 2:
        raise InputError(
            f"`zone_half` must say in which of two halves of a zone each person is, as 0 and 1 do, but "
            f"column {halves.name} has {listed(half_names)}. Check `zone` and `zone_half`."
        )
    has_half = np.zeros((len(zone_names), 2), np.bool_)
    has_half[zone, half] = True
    unpaired = [name for name, both in zip(zone_names, has_half.all(1), strict=True) if not both]
    if len(zone_names) < 2 or 2 * len(unpaired) > len(zone_names):
        raise InputError(
            f"Column {zones.name} has {counted(len(zone_names), 'zone')}, and "
            f"{len(zone_names) - len(unpaired):,} with both halves of column {halves.name}. A jackknife "
            "needs two zones or more, and both halves in most. Check `zone` and `zone_half`."
        )
    replicates = np.tile(weights, (len(zone_names), 1)).T
    replicates[np.arange(len(zone)), zone] *= 2 * half
    note = (
        f"In column {zones.name}, zone {listed(unpaired)} has people in one half only. "
        "Its replicate doubles or drops them all."
    )
    return replicates, [note] * bool(unpaired)


def _numbered(column: pl.Series) -> tuple[list[str], Ints]:
    """Its different labels in order, and each person's place among them."""
    labels = {text: canonical(text) for text in column.unique()}
    places = {label: at for at, label in enumerate(sorted(set(labels.values()), key=natural))}
    return list(places), column.replace_strict({text: places[labels[text]] for text in labels}).to_numpy()


def check_replicates(replicates: Floats, weights: Floats | None, names: Sequence[str] = ()) -> list[str]:
    """Refuse columns that cannot be replicates of these weights, or of equal ones. Gives notes."""
    what, totals = f"The replicate weights {listed(names, 3)}".strip(), replicates.sum(axis=0)
    if totals.max() > _TOTALS_APART * totals.min():
        raise InputError(
            f"{what} cannot be weights of one population: their totals run from {totals.min():,.6g} to "
            f"{totals.max():,.6g}. Correct `replicates`. {_ZONES}"
        )
    if weights is None:
        if _is_off(replicates, np.ones(len(replicates)), _SLIGHT):
            means = replicates.mean(axis=1)
            raise InputError(
                f"The replicate weights average from {means.min():.3g} to {means.max():.3g} a person, so "
                "people have unequal weights, but no weight was given. Name the full sample's weight with "
                "`weight`."
            )
        return ["There are replicate weights but no `weight`, so the estimates weigh everyone equally."]
    if _is_off(replicates, weights, _REWEIGHTED):
        raise InputError(
            f"{what} cannot be replicates of this `weight`: a person's replicates should scatter around "
            "their weight, and these do not. Correct `replicates` or `weight`. If they are factors, multiply "
            "them by the weight."
        )
    return []


def _is_off(replicates: Floats, weights: Floats, slight: float) -> bool:
    """Whether people's mean replicates are further from their weights than the scatter explains."""
    means = replicates.mean(axis=1)
    expected = weights * (means.sum() / weights.sum())
    scatter = replicates.var(axis=1, ddof=1).mean() / replicates.shape[1]
    return bool(
        np.mean((means - expected) ** 2) > max(_BEYOND_SCATTER * scatter, slight**2 * np.mean(expected**2))
    )
