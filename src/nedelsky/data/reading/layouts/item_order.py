"""The order in which people met the items, where the key has one and the sheet another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nedelsky.arrays import Bools, Ints, chosen
from nedelsky.data.items import Cell
from nedelsky.data.reading.codes import EMPTY_TEXTS, item_codes, meanings
from nedelsky.data.reading.labels import canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.readers import ABSENT, EncodedColumn

# A sample of this many people shows where people stop.
_ENOUGH = 20_000
# The sheet's order must leave more trailing blanks than the key's by this many standard errors,
_CLEARLY = 2.0
# or by this many cells, with nobody on the key's side.
_UNOPPOSED = 5


def in_order_met(sheet: RawSheet) -> RawSheet:
    """The sheet with its key in the columns' order, if that is the order in which people ran out of time."""
    table, key = sheet.table, sheet.key
    if key.is_ordered or key.saved or sheet.options.get("design") is not None:
        return sheet
    columns = {n: at for n, entry in enumerate(key.entries) if (at := table.find(entry.name)) is not None}
    blocks = dict[str, list[int]]()
    for number in columns:
        blocks.setdefault(key.entries[number].block, []).append(number)
    by_key = list(blocks.values())
    by_sheet = [sorted(block, key=columns.__getitem__) for block in by_key]
    # Where people have rows for only some of the items, there is no common order to find.
    if by_sheet == by_key or any(isinstance(c, EncodedColumn) and c.rows is not None for c in table.columns):
        return sheet

    some = np.flatnonzero(chosen(_ENOUGH / len(table), len(table)))
    is_answered, is_blank = np.zeros((2, len(some), len(key.entries)), np.bool_)
    for number, column in columns.items():
        is_answered[:, number], is_blank[:, number] = _kinds(sheet, column, some)
    in_key, in_sheet = (_trailing(is_answered, is_blank, order) for order in (by_key, by_sheet))
    if not (gain := in_sheet - in_key).any():
        return sheet
    follows = gain.sum() >= _CLEARLY * np.sqrt((gain**2).sum()) or (
        gain.min() >= 0 and gain.sum() >= _UNOPPOSED
    )
    among = "" if len(some) == len(table) else f", among {len(some):,} people"
    note = (
        f"The key and {table.source} have the items in different orders. Runs of blanks at the end hold "
        f"{in_sheet.sum():,} cells in the sheet's order and {in_key.sum():,} in the key's{among}, so people "
        f"are taken to have met the items in the {'sheet' if follows else 'key'}'s order. "
        "To set the order, give the key a column position."
    )
    if follows:
        moved = dict(zip(np.concatenate(by_key).tolist(), np.concatenate(by_sheet).tolist(), strict=True))
        key = replace(key, entries=tuple(key.entries[moved.get(n, n)] for n in range(len(key.entries))))
    return replace(sheet, key=key).noting(note)


def _kinds(sheet: RawSheet, column: int, rows: Ints) -> tuple[Bools, Bools]:
    """Whether each of these rows has an answer, and whether it has a blank. It may have neither."""
    texts, codes, _ = sheet.table.encoded(column)
    labels, kinds = list(map(canonical, texts)), meanings(sheet.codes)
    not_given = {ABSENT, *(code for code, kind in kinds.items() if kind == Cell.NOT_ADMINISTERED)}
    if sheet.codes.blank == "not-administered":
        not_given |= EMPTY_TEXTS
    multiple = {code for code, kind in kinds.items() if kind == Cell.MULTIPLE}
    blank = {*EMPTY_TEXTS, *kinds, *item_codes(sheet.codes)} - not_given - multiple
    is_blank = np.array([label in blank for label in labels])
    is_answer = np.array([label not in not_given for label in labels]) & ~is_blank
    return is_answer.take(codes[rows]), is_blank.take(codes[rows])


def _trailing(is_answered: Bools, is_blank: Bools, blocks: Sequence[Sequence[int]]) -> Ints:
    """Each person's blanks after their last answer of each block. A lone one may just be a hard item."""
    total = np.zeros(len(is_blank), int)
    for block in blocks:
        is_after = ~np.logical_or.accumulate(is_answered[:, block[::-1]], axis=1)
        run = (is_after & is_blank[:, block[::-1]]).sum(1)
        total += np.where((run > 1) & ~is_after[:, -1], run, 0)
    return total
