"""The cells that say something about an item, rather than about when a person stopped."""

from dataclasses import replace

import numpy as np

from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import reach

NOT_GIVEN = Cell.NOT_ADMINISTERED.value
# Where a file has one code for every blank, a block that ends in this many was abandoned.
SHORTEST_RUN = 2


def reached_only(data: Responses) -> Responses:
    """The same sheets, with whatever a person did not reach as not administered.

    Someone who stops early seems never to have omitted their last item, since that omit would have joined
    the blanks that follow. So that answer goes too, if it is to an item that people omit.
    """
    counts = data.counts()
    is_omitted, has_code = counts[:, Cell.OMITTED] > 0, counts[:, Cell.NOT_REACHED].any()
    if not has_code and not is_omitted.any():
        return data
    answers = np.where(data.answers == Cell.NOT_REACHED.value, np.int8(NOT_GIVEN), data.answers)
    for administration in data.administrations:
        cells, items = administration.met(data.matrix)
        place, ends = np.arange(cells.shape[1]), reach(cells)[:, None]
        trailing = (place >= ends) & (cells != NOT_GIVEN)
        if has_code:
            stopped = (trailing & (cells == Cell.NOT_REACHED.value)).any(1)
        else:
            stopped = trailing.sum(1) >= SHORTEST_RUN
        row, column = np.nonzero(stopped[:, None] & (trailing | ((place == ends - 1) & is_omitted[items])))
        persons, lost = administration.persons[row], np.broadcast_to(items, cells.shape)[row, column]
        answers[persons, data.matrix.column_of(persons, lost)] = NOT_GIVEN
    return replace(data.with_answers(answers), design=(), crossed=None, marks=data.marks[:0])
