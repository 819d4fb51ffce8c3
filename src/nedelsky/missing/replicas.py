"""Sheets drawn from the joint model, for people at given nodes, beside the sheets that they really gave."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell
from nedelsky.engine.tiles import TiledTable
from nedelsky.missing.abandoning import STOP
from nedelsky.missing.paths import Paths, Route


class Mark(IntEnum):
    """A cell, as far as the model of the blanks is concerned."""

    RIGHT = 0
    WRONG = 1
    BLANK = 2
    NOT_GIVEN = 3


class Block(NamedTuple):
    """One administration. The arrays are its `persons` by positions, and any cells not given come last.

    Attributes:
        items, real: The item and the `Mark` of each cell.
        replicas: Marks from the model, for each draw.
    """

    persons: Ints
    items: Ints
    real: Ints
    replicas: list[Ints]


def replicated(paths: Paths, table: TiledTable, nodes: Ints, rng: np.random.Generator) -> Iterator[Block]:
    """Each administration's sheets, with a replica for each row of `nodes`, which is draws by persons."""
    marks = paths.codes._replace(answers=_marks(paths))
    for route in paths.routes:
        persons = route.administration.persons
        real, items = route.administration.met(marks)
        is_given = real != Cell.NOT_ADMINISTERED.value
        order = np.argsort(~is_given, axis=1, kind="stable")[:, : is_given.sum(1).max()]
        real = np.take_along_axis(np.where(is_given, real, Mark.NOT_GIVEN.value), order, 1)
        items = np.take_along_axis(items, order, 1)
        lengths = is_given.sum(1)
        replicas = [_drawn(paths, route, table, items, lengths, each[persons], rng) for each in nodes]
        yield Block(persons, items, real, replicas)


def _marks(paths: Paths) -> Ints:
    """Each cell's `Mark`, or `NOT_ADMINISTERED`. A multiple mark is a blank unless its options are known."""
    codes = paths.codes
    answers = np.where(codes.look_up(paths.outcomes) == 0, Mark.RIGHT.value, Mark.WRONG.value)
    marks = np.where(codes.answers >= 0, answers, Mark.BLANK.value).astype(np.int8)
    persons, items = paths.marks[:, 0], paths.marks[:, 1]
    marks[persons, codes.column_of(persons, items)] = Mark.WRONG
    marks[~codes.administered] = Cell.NOT_ADMINISTERED
    return marks


def _drawn(
    paths: Paths,
    route: Route,
    table: TiledTable,
    items: Ints,
    lengths: Ints,
    nodes: Ints,
    rng: np.random.Generator,
) -> Ints:
    answers = np.empty(items.shape, np.int8)
    omits, has_stopped = np.zeros((2, *items.shape), bool)
    after, stopped = np.zeros(len(nodes), int), np.zeros(len(nodes), bool)
    has_after = route.administration.regular and paths.item_rows.shape[1] > 1
    for position, item in enumerate(items.T):
        stop, omit, key = _chances(paths, route, table, position, item, after, nodes)
        luck = rng.random((3, len(nodes)))
        stopped |= (luck[0] < stop) | (position >= lengths)
        has_stopped[:, position], omits[:, position] = stopped, luck[1] < omit
        answers[:, position] = np.where(luck[2] * (1 - omit) < key, Mark.RIGHT.value, Mark.WRONG.value)
        after[:] = omits[:, position] & has_after
    if not route.administration.regular:
        # Here the model takes trailing blanks at face value, so the last item reached is answered.
        omits[np.arange(len(nodes)), (~has_stopped).sum(1) - 1] = False
    answers[omits | has_stopped] = Mark.BLANK
    answers[np.arange(items.shape[1]) >= lengths[:, None]] = Mark.NOT_GIVEN
    return answers


def _chances(
    paths: Paths, route: Route, table: TiledTable, position: int, item: Ints, after: Ints, nodes: Ints
) -> tuple[Floats | float, Floats, Floats]:
    """Each person's chance of stopping before the position; and, going on, of an omit and of the key."""
    rows = route.endings.odds
    odds = 0.0 if rows is None else table.values(rows[position, STOP, after], nodes)
    omit = table.values(paths.item_rows[item, after, paths.measurement.sizes[item]], nodes)
    return odds / (1 + odds), omit, table.values(paths.item_rows[item, after, 0], nodes)
