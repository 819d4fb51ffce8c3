"""Differential functioning: whether groups with the same score treat an item differently."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc

from nedelsky.analysis.sampling import log_ratio, ratio
from nedelsky.arrays import Floats, Ints, distinct_rows
from nedelsky.classical.figures import banded
from nedelsky.classical.tally import is_key, tally
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.passages import members
from nedelsky.errors import InputError, choose
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.groups import group_labels, person_weights
from nedelsky.fitting.result import Fit
from nedelsky.significance import LEVEL, holm

# From a log-odds ratio to the ETS delta scale, on which the classes are defined.
DELTA = 2.35
# The sizes from which a difference is class B and class C, and the one-sided 5% point.
MODERATE, LARGE, ONE_SIDED = 1.0, 1.5, 1.645
ABILITY_BANDS = 20


@dataclass(frozen=True, eq=False)
class Dif:
    """Each `group` against the `reference`. A positive `delta` means that it does the thing more often.

    Attributes:
        items: Getting the item right, of those who reached it.
        distractors: Choosing this distractor, of those who chose one.
        omits: Omitting the item, of those who reached it.
    """

    reference: str
    items: pl.DataFrame
    distractors: pl.DataFrame
    omits: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"dif_items": self.items, "dif_distractors": self.distractors, "dif_omits": self.omits}


def dif(source: Responses | Fit, reference: str | None = None) -> Dif:
    """Mantel-Haenszel tests with the ETS classes, for keys, distractors and omits.

    Args:
        source: Sheets with groups, or their fit.
        reference: The group that the others are compared with. The default is the first in sorted order.

    Example:
        >>> import nedelsky as nd
        >>> dif(nd.simulate(2000, 20, seed=1, gap=0.5).responses).items["flagged"].sum()
        0
    """
    data = source.sheets() if isinstance(source, Fit) else source
    if len(labels := group_labels(data)) < 2:
        raise InputError("Differential functioning compares two or more groups. Name them with --group.")
    reference = choose("group", labels[0] if reference is None else str(reference), labels)
    strata, weights, people = _strata(source, data), person_weights(data), members(data.persons["group"])

    def counted(label: str) -> Floats:
        # Each group's weights add up to its effective size (Kish's), so that unequal ones widen the errors.
        own = weights[people[label]]
        own = own * own.sum() / max((own**2).sum(), 1e-300)
        return tally(data.take(people[label]), strata[people[label]], strata.max() + 1, own)

    keys, theirs = is_key(data)[:, None], _choices(counted(reference), is_key(data)[:, None])
    names = pl.DataFrame({"item": [item.name for item in data.items]})
    wrong = [
        (n, option)
        for n, item in enumerate(data.items)
        if len(item.distractors) > 1
        for option in item.distractors
    ]
    item, option = np.array(wrong, int).reshape(-1, 2).T
    options = names[item].with_columns(
        option=pl.Series([data.items[n].options[o] for n, o in wrong], dtype=pl.String)
    )

    parts: list[list[pl.DataFrame]] = [[], [], []]
    for label in (label for label in labels if label != reference):
        ours = _choices(counted(label), keys)
        for part, rows, at, focal, other in zip(
            parts,
            (names, options, names),
            (np.s_[:, 0], (item, option), np.s_[:, 0]),
            ours,
            theirs,
            strict=True,
        ):
            found = mantel_haenszel(*(each.transpose(0, 1, 3, 2)[:, *at] for each in (focal, other)))
            part.append(rows.with_columns(group=pl.lit(label)).hstack(pl.DataFrame(found, nan_to_null=True)))
    return Dif(reference, *(_judged(pl.concat(part)) for part in parts))


def _strata(source: Responses | Fit, data: Responses) -> Ints:
    """People with the same items and the same number right; or, from a bank, of about the same ability."""
    if not all(passage.regular for passage in data.passages):
        fit = source if isinstance(source, Fit) else fit_model(data, "2pl", "wrong", se=False)
        return banded(fit.scores()["theta"].fill_null(0.0).to_numpy(), ABILITY_BANDS)
    test = distinct_rows(data.cells != Cell.NOT_ADMINISTERED.value)[1]
    return distinct_rows(np.column_stack([test, data.correct.sum(1)]))[1]


def _choices(counts: Floats, keys: Floats) -> list[Floats]:
    """For keys, distractors and omits: (did, did not) by items by strata by the things that can be done."""
    reached = counts.sum(2, keepdims=True) - counts[..., [Cell.NOT_REACHED]]
    right, omitted = (counts * keys).sum(2, keepdims=True), counts[..., [Cell.OMITTED]]
    wrong = (counts * (1 - keys))[..., :MAX_OPTIONS]
    among = (right, reached), (wrong, wrong.sum(2, keepdims=True)), (omitted, reached)
    return [np.stack([did, (everyone - did).clip(0)]) for did, everyone in among]


def mantel_haenszel(focal: Floats, reference: Floats) -> dict[str, Floats]:
    """From (did, did not) by tests by strata. The error is Robins, Breslow and Greenland's (1986)."""
    (a, b), (c, d) = focal, reference
    n = np.maximum(a + b + c + d, 1e-300)
    agree, oppose, share = a * d / n, b * c / n, (a + d) / n
    top, bottom = agree.sum(1), oppose.sum(1)
    variance = (
        ratio((share * agree).sum(1), top**2)
        + ratio((share * oppose + (1 - share) * agree).sum(1), top * bottom)
        + ratio(((1 - share) * oppose).sum(1), bottom**2)
    ) / 2
    spread = ((a + b) / n * (c + d) / n * (a + c) * (b + d) / np.maximum(n - 1, 1)).sum(1)
    return {
        "delta": DELTA * log_ratio(top, bottom),
        "delta_se": DELTA * np.sqrt(variance),
        "chi_square": (chi_square := ratio((np.abs(top - bottom) - 0.5).clip(0) ** 2, spread)),
        "p": chdtrc(1, chi_square),
        "favours": np.sign(top - bottom),
    }


def _judged(table: pl.DataFrame) -> pl.DataFrame:
    """An odds ratio of 0 or infinity has no `delta`, and is as large as its test is significant."""
    size = pl.col("delta").abs()
    is_large = ((size >= LARGE) & (size - ONE_SIDED * pl.col("delta_se") > MODERATE)).fill_null(True)
    kind = (
        pl.when((pl.col("p") >= LEVEL) | (size < MODERATE).fill_null(False))
        .then(pl.lit("A"))
        .when(pl.col("p").is_not_null())
        .then(
            pl.when(is_large).then(pl.lit("C")).otherwise(pl.lit("B"))
            + pl.when(pl.col("favours") > 0).then(pl.lit("+")).otherwise(pl.lit("-"))
        )
    )
    adjusted = pl.Series(holm(table["p"].to_numpy()), nan_to_null=True)
    return (
        table.with_columns(p_adjusted=adjusted, ets_class=kind)
        .with_columns(
            flagged=(pl.col("ets_class").str.starts_with("C") & (pl.col("p_adjusted") < LEVEL)).fill_null(
                False
            )
        )
        .drop("favours")
    )
