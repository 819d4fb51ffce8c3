"""Screens pairs of sheets for copying, and shows what is behind each flag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.analysis.copying.chances import honest_choices
from nedelsky.analysis.copying.printed import Printing
from nedelsky.arrays import Bools, Ints
from nedelsky.data import Responses
from nedelsky.data.administrations import members
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit, model_of, sheets_of
from nedelsky.forks import fork_safe
from nedelsky.inference.matches import Choices, similar_pairs
from nedelsky.significance import LEVEL
from nedelsky.text import counted

# At least this many pairs are listed, flagged or not.
LISTED = 20
# The most persons times items times options, whose chances then take 2 GiB.
MOST_CHANCES = 2**29
CAUTION = (
    "A flag for copying is a reason to look at the sheets and the seating plan. It is no proof, does not say "
    "who copied, and changes no score."
)
_COUNTS = dict.fromkeys(("n_compared", "n_same", "n_same_wrong"), pl.Int64)
_PAIRS = pl.Schema(
    {"row": pl.Int64, "other_row": pl.Int64, "by": pl.String, **_COUNTS, "expected_same": pl.Float64}
)
_SHARED = pl.Schema(
    {"row": pl.Int64, "other_row": pl.Int64}
    | dict.fromkeys(("item", "option", "other_item", "other_option"), pl.String)
    | {"chance": pl.Float64}
)


@dataclass(frozen=True, eq=False)
class Copying:
    """What `copying` found.

    Attributes:
        pairs: Every flagged pair, and the next most similar up to 20, with `id`, `other_id`, `p_adjusted`,
            `flagged` and the counts of their answers. `flagged` is null if nothing could have been.
        shared: For each flagged or named pair, the wrong answers that they share.
        named: For the named pair, `omega` and the exact `p`, which is not adjusted. Otherwise None.
        n_comparisons: The number over which the error is controlled.
        n_persons: How many people were compared with someone.
        n_detectable: How many of their sheets would have been flagged if someone had an exact copy.
    """

    pairs: pl.DataFrame
    shared: pl.DataFrame
    named: pl.DataFrame | None
    n_comparisons: int
    n_persons: int
    n_detectable: int

    @property
    def sentence(self) -> str:
        """The outcome, and how much the screen could have found."""
        if not self.n_comparisons:
            return "Copying was not checked: no two people have answers that can be compared."
        n_flagged = int(self.pairs["flagged"].sum())
        if not n_flagged and not self.n_detectable:
            return (
                f"Copying cannot be judged: among {counted(self.n_comparisons, 'comparison')}, even two "
                "identical sheets could be chance. It takes more questions, or fewer pairs through `room`."
            )
        return (
            f"{counted(n_flagged, 'pair')} flagged for copying in {counted(self.n_comparisons, 'comparison')}"
            f". An exact copy would show for {self.n_detectable:,} of the {self.n_persons:,} sheets compared."
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables as their files are named.

        Returns:
            "copying", "copying_shared" and, for a named pair, "copying_pair".
        """
        named = {} if self.named is None else {"copying_pair": self.named}
        return {"copying": self.pairs, "copying_shared": self.shared, **named}


class _View(NamedTuple):
    """One way to lay sheets side by side: by "item", or by "place" on the sheets of different versions."""

    by: str
    choices: Choices
    data: Responses
    answers: Ints
    is_wrong: Bools
    printing: Printing

    def items(self, person: int) -> Ints:
        """The item in each column of this person's `choices`."""
        if self.by == "item":
            return np.arange(self.data.n_items)
        return np.asarray(self.printing.items[self.printing.versions[person]])

    def evidence(self, copier: int, source: int) -> _Evidence:
        own, other = self.choices.answers[[copier, source]]
        chances = self.choices.match_chances(np.array([copier]), np.array([source]))[0]
        is_compared = (own >= 0) & (other >= 0)
        is_same = is_compared & (own == other)
        items = self.items(copier), self.items(source)
        wrong = self.is_wrong[copier, items[0]], self.is_wrong[source, items[1]]
        # By place, a copied letter is often right on one version and wrong on the other.
        places = np.flatnonzero(is_same & (wrong[0] | wrong[1]))
        rows, mean = (copier + 1, source + 1), float(chances.sum())
        shared: list[tuple[object, ...]] = [
            (*rows, *self._answer(copier, items[0][at]), *self._answer(source, items[1][at]), chances[at])
            for at in places
        ]
        sd = float(np.sqrt((chances * (1 - chances)).sum()))
        counts = int(is_compared.sum()), int(is_same.sum()), len(places)
        return _Evidence((*rows, self.by, *counts, mean), shared, (counts[1] - mean) / sd if sd else None)

    def _answer(self, person: int, position: int) -> tuple[str, str]:
        item = self.data.items[position]
        return item.name, item.options[self.answers[person, position]]


class _Evidence(NamedTuple):
    """A row of `_PAIRS`, rows of `_SHARED`, and Wollack's omega."""

    counts: tuple[object, ...]
    shared: list[tuple[object, ...]]
    omega: float | None


@fork_safe
def copying(fit: Fit, data: Responses | None = None, *, pair: Sequence[str | int] | None = None) -> Copying:
    """Find the pairs of sheets that agree too often for people who worked alone.

    Everyone is compared with everyone or, if the sheets were read with `room`, with those in their room. The
    test is the generalised binomial, and Bonferroni's adjustment holds the chance of any false flag to 5%.

    Args:
        fit: The fitted model.
        data: New sheets. The default is those that were fitted.
        pair: The ids of a suspected copier and their source, named for a reason other than their answers.

    Returns:
        The most similar pairs, and the wrong answers behind each flag.

    Raises:
        InputError: If `pair` does not name two people, or the sheets are too many for their items.
    """
    data = sheets_of(fit, data)
    suspects = None if pair is None else rows_of_pair(data, pair)
    views = list(_views(fit, data))
    choices, versions = views[0].choices, views[0].printing.versions
    has_answers = (choices.answers >= 0).any(1)
    everyone = (
        members(data.persons["room"]).values() if "room" in data.persons else [np.arange(len(versions))]
    )
    rooms = [room for each in everyone if len(room := each[has_answers[each]]) > 1]
    n_tests = len(views) * sum(comb(len(room), 2) for room in rooms)
    if len(views) > 1:
        n_tests -= sum(comb(size, 2) for room in rooms for size in np.bincount(versions[room]).tolist())
    level = LEVEL / max(n_tests, 1)

    best: dict[tuple[int, int], tuple[float, _View]] = {}
    for view in views:
        found = similar_pairs(view.choices, rooms, level, LISTED, versions if view.by == "place" else None)
        for first, second, p in zip(*(each.tolist() for each in found), strict=True):
            if (first, second) not in best or p < best[first, second][0]:
                best[first, second] = p, view
    ranked = sorted(best.items(), key=lambda each: (each[1][0], each[0]))
    tails = np.array([p for _, (p, _) in ranked])
    n_flagged = int((tails <= level).sum())
    tails = tails[: max(LISTED, n_flagged)]
    evidence = [view.evidence(*people) for people, (_, view) in ranked[: len(tails)]]
    compared = np.concatenate([np.zeros(0, int), *rooms])
    n_detectable = int((choices.tails(compared, compared) <= level).sum())
    pairs = _identified([each.counts for each in evidence], _PAIRS, data).with_columns(p=tails)
    pairs.insert_column(2, pl.Series("p_adjusted", (tails * n_tests).clip(max=1.0)))
    flags = pl.Series("flagged", tails <= level)
    pairs.insert_column(3, flags if n_flagged or n_detectable else flags.clear(len(flags)))

    shown, named = evidence[:n_flagged], None
    if suspects:
        apt = views if versions[suspects[0]] != versions[suspects[1]] else views[:1]
        of_pair = [view.evidence(*suspects) for view in apt]
        named = _identified([each.counts for each in of_pair], _PAIRS, data).with_columns(
            omega=pl.Series([each.omega for each in of_pair], dtype=pl.Float64),
            p=np.concatenate([view.choices.tails(*np.array(suspects)[:, None]) for view in apt]),
        )
        named = named.with_columns(p=pl.when(pl.col("n_compared") > 0).then("p"))
        shown += [each for each in of_pair if all(each.counts[:3] != other.counts[:3] for other in shown)]
    shared = _identified([row for each in shown for row in each.shared], _SHARED, data)
    return Copying(pairs, shared, named, n_tests, len(compared), n_detectable)


def rows_of_pair(data: Responses, pair: Sequence[str | int]) -> tuple[int, int]:
    """The rows of the copier and the source."""
    if isinstance(pair, str) or len(pair) != 2 or str(pair[0]) == str(pair[1]):
        raise InputError("A pair is the ids of two people: the suspected copier, and then the source.")
    rows = [(data.persons["id"] == str(name).strip()).arg_true() for name in pair]
    for name, found in zip(pair, rows, strict=True):
        if len(found) != 1:
            raise InputError(f"The pair names {name}, but {counted(len(found), 'sheet')} have that id.")
    return rows[0][0], rows[1][0]


def _views(fit: Fit, data: Responses) -> Iterator[_View]:
    # Equal marks from a marker are no sign of equal answers.
    is_choice = np.array([not (item.scores or item.has_marker) for item in data.items])
    is_lettered = np.array([not item.scored for item in data.items])
    n_options = max((len(item.options) for item in data.items if not item.scores), default=2)
    if data.n_persons * data.n_items * n_options > MOST_CHANCES:
        raise InputError(
            f"{data.n_persons:,} sheets with {data.n_items:,} items are too many to screen for copying at "
            "once. Screen each centre or day by itself."
        )
    answers = np.where(is_choice & (data.cells >= 0), data.cells, np.int8(-1))
    is_wrong = (answers >= 0) & ~data.correct
    printing = Printing.of(data, n_options)
    answers[printing.patterned(np.where(is_lettered, answers, np.int8(-1)), is_wrong)] = -1
    choices = honest_choices(model_of(fit), data, answers, is_lettered, printing)
    yield (view := _View("item", choices, data, answers, is_wrong, printing))
    if is_lettered.any() and len(np.unique(printing.versions[(answers >= 0).any(1)])) > 1:
        yield view._replace(by="place", choices=printing.seen(choices, is_lettered))


def _identified(rows: Sequence[tuple[object, ...]], schema: pl.Schema, data: Responses) -> pl.DataFrame:
    """The rows as a table that starts with the two ids and ends with the two row numbers."""
    table, ids = pl.DataFrame(rows, schema, orient="row"), data.persons["id"]
    return table.select(
        ids.gather(table["row"] - 1),
        ids.gather(table["other_row"] - 1).alias("other_id"),
        pl.exclude("row", "other_row"),
        "row",
        "other_row",
    )
