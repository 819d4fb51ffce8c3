"""Each group against the reference, with the ETS classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from nedelsky.analysis.dif.matching import Matcher
from nedelsky.analysis.dif.odds import Group, choices, compared
from nedelsky.analysis.dif.reached import reached_only
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.administrations import members
from nedelsky.errors import InputError, choose
from nedelsky.fitting.groups import group_labels, group_numbers, person_weights, reference_group
from nedelsky.fitting.result import Fit, sheets_of
from nedelsky.inference.clusters import cluster_numbers
from nedelsky.inference.sampling import counted_sheets
from nedelsky.significance import LEVEL, holm, verdicts
from nedelsky.threads import serial_blas

# The sizes from which a difference is class B and class C, and the one-sided 5% point.
MODERATE, LARGE, ONE_SIDED = 1.0, 1.5, 1.645
# With a larger error than this, a difference of class C is missed more than two times in three.
LARGEST_ERROR = 1.0
# Flagged items are taken out of the score in at most this many rounds.
MOST_ROUNDS = 6
FIGURES = ("delta", "delta_se", "chi_square", "p", "favours", "null_se")
# The places of being right and of omitting among the `choices`, and of the first option.
RIGHT, OMIT, OPTIONS = 0, 1, 2

type FigureTable = Floats
"""`FIGURES` by `choices` by items."""


@dataclass(frozen=True, eq=False)
class Dif:
    """Each `group` against the `reference`. A positive `delta` means that it does the thing more often.

    `flagged` is null where there was no test, or one too weak to clear the row.

    Attributes:
        reference: The group that the others are compared with.
        items: Getting the item right or earning more of its marks, of those who reached it.
        distractors: Choosing this distractor, of those who chose one.
        omits: Omitting the item, of those who reached it.
    """

    reference: str
    items: pl.DataFrame
    distractors: pl.DataFrame
    omits: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Gather the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"dif_items": self.items, "dif_distractors": self.distractors, "dif_omits": self.omits}


@serial_blas()
def dif(source: Responses | Fit, reference: str | None = None) -> Dif:
    """Mantel-Haenszel tests with the ETS classes, for keys, distractors and omits.

    Args:
        source: Sheets with groups, or their fit.
        reference: The group that the others are compared with. The default is the one that sets the scale.

    Returns:
        The tables `items`, `distractors` and `omits`, with rows for each other group.

    Example:
        >>> import nedelsky as nd
        >>> dif(nd.simulate(2000, 20, seed=1, gap=0.5).responses).items["flagged"].sum()
        0
    """
    data = sheets_of(source) if isinstance(source, Fit) else source
    if len(labels := group_labels(data)) < 2:
        raise InputError("Differential functioning compares two or more groups. Name them with `group`.")
    reference = choose("group", str(reference_group(data) if reference is None else reference), labels)
    found, left_out = _Comparisons(counted_sheets(data), labels, reference).purified()
    others = [label for label in labels if label != reference]

    def table(names: pl.DataFrame, choice: Ints | int, item: Ints) -> pl.DataFrame:
        figures = np.hstack([found[label][:, choice, item] for label in others])
        rows = pl.concat(names.with_columns(group=pl.lit(label)) for label in others)
        return rows.hstack(_judged(figures))

    names, every = pl.DataFrame({"item": [item.name for item in data.items]}), np.arange(data.n_items)
    wrong = [
        (number, option)
        for number, item in enumerate(data.items)
        if len(item.distractors) > 1 and not item.scored
        for option in item.distractors
    ]
    item, option = np.array(wrong, int).reshape(-1, 2).T
    options = names[item].with_columns(
        option=pl.Series([data.items[n].options[o] for n, o in wrong], dtype=pl.String)
    )
    return Dif(
        reference,
        table(names, RIGHT, every).with_columns(left_out=np.hstack([left_out[label] for label in others])),
        table(options, OPTIONS + option, item),
        table(names, OMIT, every),
    )


class _Comparisons:
    """Compares groups with the reference, on the cells that their people reached."""

    def __init__(self, data: Responses, labels: list[str], reference: str) -> None:
        self.data, self.labels, self.reference = reached_only(data), labels, reference
        self.unreached = np.count_nonzero(self.data.answers != data.answers, axis=1)
        self.people = dict.fromkeys(labels, np.zeros(0, int)) | members(data.persons["group"])
        self.groups, self.weights = group_numbers(data, labels), person_weights(data)
        self.clusters, self.choices = cluster_numbers(data), list(choices(data))

    def purified(self) -> tuple[dict[str, FigureTable], dict[str, Bools]]:
        """Each group's figures, and the items that were left out of its score.

        An item that is much harder for a group lowers its scores, so that the others look easier. The worst
        are taken out until none is left. If that changes no conclusion, the textbook figures stand.
        """
        left_out = np.zeros((len(self.labels), self.data.n_items), bool)
        plain = dict(self._each([label for label in self.labels if label != self.reference], left_out))
        rows, found, latest = dict(zip(self.labels, left_out, strict=True)), dict(plain), plain
        for _ in range(MOST_ROUNDS):
            worst = {label: _worst(figures[:, RIGHT], rows[label]) for label, figures in latest.items()}
            for label, items in worst.items():
                rows[label][items] = True
            latest = dict(self._each([label for label, items in worst.items() if len(items)], left_out))
            found |= latest
        for label, figures in plain.items():
            if rows[label].any() and _conclusions(figures).equals(_conclusions(found[label])):
                found[label], rows[label][:] = figures, False
        return found, rows

    def _each(self, labels: list[str], left_out: Bools) -> Iterator[tuple[str, FigureTable]]:
        matcher = Matcher(self.data, self.groups, self.unreached, self.people[self.reference], left_out)
        reference: Group | None = None
        for label in labels:
            strata = matcher.strata(self.labels.index(label), self.people[label])
            if strata is None:
                yield label, np.full((len(FIGURES), len(self.choices), self.data.n_items), np.nan)
                continue
            if reference is None or reference.strata is not strata:
                reference = Group.of(self.data, self.people[self.reference], self.weights, strata)
            focal = Group.of(self.data, self.people[label], self.weights, strata)
            results = [compared(focal, reference, choice, self.clusters) for choice in self.choices]
            yield label, np.array([[result[name] for result in results] for name in FIGURES])


def _worst(figures: Floats, left_out: Bools) -> Ints:
    """The flagged items to leave out next: the worst, and those on its side that are nearly as bad.

    Those on the other side may be its victims. More than half of the tested items always stay.
    """
    _, _, chi_square, p, favours, _ = figures
    suspects = np.flatnonzero(_is_large(figures) & (holm(p) < LEVEL) & ~left_out)
    if not len(suspects):
        return suspects
    suspects = suspects[np.argsort(-chi_square[suspects], kind="stable")]
    first, room = suspects[0], (np.isfinite(p).sum() - 1) // 2 - left_out.sum()
    is_alike = (favours[suspects] == favours[first]) & (chi_square[suspects] >= chi_square[first] / 4)
    return np.asarray(suspects[is_alike][: max(room, 0)])


def _conclusions(found: FigureTable) -> pl.DataFrame:
    return _judged(found[:, RIGHT]).select(pl.col("ets_class").fill_null("A"), pl.col("p_adjusted") < LEVEL)


def _is_large(figures: Floats) -> Bools:
    """An odds ratio of 0 or infinity has no `delta`, and is as large as its test is significant."""
    size, error = np.abs(figures[0]), figures[1]
    return np.asarray(np.isnan(size) | ((size >= LARGE) & (size - ONE_SIDED * error > MODERATE)))


def _judged(figures: Floats) -> pl.DataFrame:
    """From `FIGURES` by tests. Class A clears an item, so a test without power does not give it."""
    delta, delta_se, chi_square, p, favours, null_se = figures
    adjusted, is_large, has_power = holm(p), _is_large(figures), null_se <= LARGEST_ERROR
    differs = (p < LEVEL) & ~(np.abs(delta) < MODERATE)
    signed = np.char.add(np.where(is_large, "C", "B"), np.where(favours > 0, "+", "-"))
    classes = pl.Series(np.where(differs, signed, "A"), dtype=pl.String)
    table = {
        "delta": delta,
        "delta_se": delta_se,
        "chi_square": chi_square,
        "p": p,
        "p_adjusted": adjusted,
        "ets_class": classes.scatter(np.flatnonzero(~(differs | has_power)), None),
        "flagged": verdicts(p, is_large & (adjusted < LEVEL), has_power),
    }
    return pl.DataFrame(table, nan_to_null=True)
