"""Whether the items that link two forms came at the same point in both.

People tire and run out of time, so an item is harder late in a test. If the anchors all move one way, they
all change alike. No test of drift can see that, and the link takes it for a difference in ability.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import members
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.lineage import Provenance
from nedelsky.fitting.problem import Problem
from nedelsky.text import listed

# As shares of the test: an item has moved if it is this far from where it was, and a link is in doubt if its
# items have moved this far on average.
MOVED, SHIFTED = 1 / 3, 0.15
# A group's link rests on a few items if others answered less than this share of its items.
MOSTLY = 0.8
_EFFECT = "Items are often harder late in a test, and the link would take that for a difference in ability"
_STATE = "Give each exam a `design`, or its key a column position."


class Positions(NamedTuple):
    """How far through the test the items came, from 0 to 1.

    Attributes:
        people, totals: Forms by items: how many were given the item, and the sum of its positions for them.
        kind, labels: What the forms are, "group" or "booklet", and their names.
        are_stated: Whether a design or the key gave the order. Otherwise it is assumed to be the key's.
    """

    people: Floats
    totals: Floats
    kind: str
    labels: Sequence[str]
    are_stated: bool

    @classmethod
    def of(cls, problem: Problem) -> Positions:
        outline, labels = problem.source.outline, problem.survey.labels
        if outline.design:
            by_group = len(labels) > 1
            labels = labels if by_group else _booklets(outline)
            people, totals = problem.source.total(partial(_tally, labels=labels, by_group=by_group))
            return cls(people, totals, "group" if by_group else "booklet", labels, are_stated=True)
        people, withheld = problem.answers_by_group, problem.counts[:, Cell.NOT_ADMINISTERED]
        is_given = withheld < problem.counts.sum(1)
        is_one_form = len(set(withheld[is_given].tolist())) == 1 and not outline.codes.versions
        shares = (is_given.cumsum() - 0.5) / is_given.sum()
        return cls(people, people * shares, "group", labels, outline.is_ordered and is_one_form)

    @property
    def overall(self) -> Floats:
        """Each item's mean position, or NaN if nobody was given it."""
        return _ratio(self.totals.sum(0), self.people.sum(0))

    def _links(self) -> Iterator[tuple[str, Floats, Floats]]:
        """Each form that others' items link, and its items' positions there and in the rest, or else NaN."""
        all_people, all_totals = self.people.sum(0), self.totals.sum(0)
        for label, people, totals in zip(self.labels, self.people, self.totals, strict=False):
            here, elsewhere = _ratio(totals, people), _ratio(all_totals - totals, all_people - people)
            if (is_common := ~np.isnan(here + elsewhere)).any():
                yield label, np.where(is_common, here, np.nan), elsewhere

    def _shifted(self) -> list[tuple[str, Floats, Floats]]:
        links = self._links() if self.are_stated else ()
        return [link for link in links if abs(np.nanmean(link[1] - link[2])) >= SHIFTED]

    def table(self, names: Sequence[str]) -> pl.DataFrame | None:
        """The common items of the forms whose link is in doubt, if there are any."""
        tables = [
            pl.DataFrame(
                {"item": names, self.kind: label, "position": here, "position_elsewhere": elsewhere},
                nan_to_null=True,
            ).drop_nulls()
            for label, here, elsewhere in self._shifted()
        ]
        return pl.concat(tables).with_columns(order=_order("position_elsewhere")) if tables else None

    def notes(self) -> Iterator[str]:
        """On the links between the groups or the booklets of one fit."""
        if shifted := self._shifted():
            label, here, elsewhere = max(shifted, key=lambda link: abs(np.nanmean(link[1] - link[2])))
            yield (
                f"The items that link {self.kind} {listed([link[0] for link in shifted])} come at different "
                f"positions: on average {np.nanmean(here):.0%} of the way through in {label}, and "
                f"{elsewhere[~np.isnan(here)].mean():.0%} elsewhere. {_EFFECT}. No error covers that."
            )
        elif not self.are_stated:
            given = dict(zip(self.labels, (self.people > 0).sum(1), strict=False))
            if few := [name for name, here, _ in self._links() if (here >= 0).sum() < MOSTLY * given[name]]:
                yield (
                    f"Only some items link group {listed(few)} to the rest, and it is not known whether they "
                    f"came at the same positions. {_EFFECT}. To check, give a `design`."
                )


def compared(
    anchors: pl.DataFrame, pairs: dict[str, tuple[Provenance, Provenance]]
) -> tuple[pl.DataFrame, list[str]]:
    """The table of anchors with their positions, and notes on those. `pairs` has each item then and now."""
    rows = [
        (name, then.position, then.is_position_stated, now.position, now.is_position_stated)
        for name, (then, now) in pairs.items()
    ]
    schema = {"item": str, "then": float, "was_stated": bool, "now": float, "is_stated": bool}
    table = (
        anchors.join(pl.DataFrame(rows, schema, orient="row"), on="item", how="left", maintain_order="left")
        .with_columns(
            position_before=pl.when("was_stated").then("then"), position=pl.when("is_stated").then("now")
        )
        .with_columns(order=_order("position_before"))
    )
    notes = list(_anchor_notes(table.filter(status="anchor")))
    return table.drop("then", "was_stated", "now", "is_stated"), notes


def _anchor_notes(held: pl.DataFrame) -> Iterator[str]:
    known, unknown = held.filter(pl.col("order") != "unknown"), held.filter(order="unknown")
    if shift := _shift(known):
        yield f"The anchors have changed position: {shift}. {_EFFECT}. The link's error does not cover that."
    elif moved := known.filter(order="moved")["item"].to_list():
        yield f"Some anchors have changed position, though little on average: {listed(moved)}."
    if len(unknown):
        shift = _shift(unknown)
        hint = f" If the keys are in the tests' order, they have changed: {shift}." if shift else ""
        yield (
            f"Positions are not stated in both exams for {len(unknown)} of the anchors, so are not checked."
            f"{hint} {_EFFECT}. {_STATE}"
        )


def _shift(anchors: pl.DataFrame) -> str | None:
    then, now = anchors.select("then", "now").drop_nulls().mean().row(0)
    if then is None or abs(now - then) < SHIFTED:
        return None
    return f"on average they came {then:.0%} of the way through, and now come at {now:.0%}"


def _order(other: str) -> pl.Expr:
    has_moved = (pl.col("position") - pl.col(other)).abs() >= MOVED
    return (
        pl.when(has_moved).then(pl.lit("moved")).when(~has_moved).then(pl.lit("similar")).fill_null("unknown")
    )


def _booklets(data: Responses) -> list[str]:
    return list(dict.fromkeys(section.booklet for section in data.design))


def _tally(data: Responses, labels: Sequence[str], *, by_group: bool) -> Floats:
    """`Positions.people` and `Positions.totals`, from the design."""
    tally, groups = (
        np.zeros((2, len(labels), data.n_items)),
        group_numbers(data, labels) if by_group else None,
    )
    booklets = data.persons.get_column("booklet", default=None)
    people = {"": np.arange(data.n_persons)} if booklets is None else members(booklets)
    for number, booklet in enumerate(_booklets(data)):
        if (persons := people.get(booklet)) is not None:
            items = [at for section in data.design if section.booklet == booklet for at in section.items]
            forms = np.full(len(persons), number) if groups is None else groups[persons]
            sizes = np.bincount(forms, data.present[persons], len(labels))[:, None]
            tally[0][:, items] += sizes
            tally[1][:, items] += sizes * (np.arange(len(items)) + 0.5) / len(items)
    return tally


def _ratio(totals: Floats, people: Floats) -> Floats:
    return totals / np.where(people > 0, people, np.nan)
