"""What it means when a long file has no row for a person and an item."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Ints, distinct_rows
from nedelsky.data.administrations import members
from nedelsky.data.items import Cell, Item
from nedelsky.data.reading.asking import about_blanks
from nedelsky.data.reading.blanks import classify_blanks
from nedelsky.data.reading.booklets import find_booklets
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.key import is_annulled
from nedelsky.data.reading.labels import canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.errors import InputError
from nedelsky.readers import ABSENT, EncodedColumn
from nedelsky.text import counted, fold, keyword

# In an exam, the fullest sheet has at least this share of the items, and the middle one has this.
_FULLEST, _MIDDLE = 0.9, 0.6
# Among this many people, someone would answer more than this share of an exam.
_MANY, _PART = 10, 2 / 3
# Whoever leaves this many items without a row, and has at most this share, was drawing from a bank.
_BANK_ITEMS, _BANK_SHARE = 50, 0.25
# Items were handed out by design if this share of people have one number of them, or one of a few sets,
_REGULAR = 0.8
# each of which this many people have.
_SHARED = 5
# A sample of about this many cells shows any pattern.
_ENOUGH = 2_000_000


def with_blanks(
    sheet: RawSheet, columns: dict[str, EncodedColumn], booklets: pl.Series
) -> tuple[RawSheet, dict[str, EncodedColumn]]:
    """The items' columns, with an empty cell wherever a person was given the item and has no row for it.

    `booklets` has each person's, or is empty text throughout.
    """
    n_people, source = len(booklets), sheet.table.source
    by_name = {fold(name): name for name in columns}
    keyed = (by_name.get(fold(entry.name)) for entry in sheet.key.entries if not is_annulled(entry))
    names = list(dict.fromkeys(filter(None, keyed))) if sheet.key.named else []
    rows = {name: np.asarray(columns[name].rows) for name in names or columns}
    n_missing = n_people * len(rows) - sum(map(len, rows.values()))
    if not n_missing or sheet.codes.blank == "not-administered":
        return sheet, columns
    if sheet.options.get("design") is not None:
        note = "A missing row is a blank if the person's booklet has the item."
        return sheet.noting(note), {
            name: _filled(each, np.ones(n_people, np.bool_)) for name, each in columns.items()
        }

    people = members(booklets)
    # A booklet for every few people is the record of an adaptive test, and shows no common set of items.
    if sheet.codes.blank or len(people) * _SHARED > n_people:
        people = {"": np.arange(n_people)}
    texts = {canonical(text) for name in rows for text in columns[name].texts}
    lists_blanks = not texts.isdisjoint({*EMPTY_TEXTS, *map(canonical, sheet.codes.omitted)})
    booklet = np.zeros(n_people, int)
    for number, persons in enumerate(people.values()):
        booklet[persons] = number
    is_given = (
        np.ones((1, len(rows)), np.bool_)
        if sheet.codes.blank
        else _given(rows, booklet, list(people), source, lists_blanks)
    )
    n_blanks, filled = 0, {}
    for name, in_booklets in zip(rows, is_given.T, strict=True):
        if in_booklets.any():
            is_due = in_booklets[booklet]
            n_blanks += int(is_due.sum() - is_due[rows[name]].sum())
            filled[name] = _filled(columns[name], is_due)
    notes = [
        f"{source}: {counted(n, 'missing row')} taken as {what}. If not, say {keyword('blank', other)}."
        for n, what, other in (
            (n_blanks, "left blank, since the items were set for all", "not-administered"),
            (n_missing - n_blanks, "not administered, as in a bank or in booklets", "unanswered"),
        )
        if n and not sheet.codes.blank
    ]
    if n_blanks == n_missing:
        sheet = sheet.coded(blank="unanswered")
    return sheet.noting(*notes), columns | filled


def _filled(column: EncodedColumn, is_due: Bools) -> EncodedColumn:
    """With a cell for everyone: empty if the item was due and has no row."""
    codes = np.where(is_due, len(column.texts), len(column.texts) + 1)
    codes[column.rows] = column.codes
    return EncodedColumn.among([*column.texts, "", ABSENT], codes)


def _given(
    rows: Mapping[str, Ints], booklet: Ints, labels: Sequence[str], source: str, lists_blanks: bool
) -> Bools:
    """Booklets by items: whether all of the booklet's people were given the item."""
    names, persons = list(rows), np.concatenate(list(rows.values()))
    items = np.arange(len(names), dtype=np.uint16).repeat([len(each) for each in rows.values()])
    if len(labels) == 1:
        return np.full((1, len(names)), _were_all_given(persons, items, names, source, lists_blanks))
    has_item = np.zeros((len(labels), len(names)), np.bool_)
    has_item[booklet[persons], items] = True
    is_given, sizes = has_item.copy(), np.bincount(booklet)
    for label, its_rows in members(pl.Series(booklet[persons])).items():
        number, its_items = int(label), has_item[int(label)]
        place = f"{source}, booklet {labels[number]}"
        is_longer = has_item[:, its_items].all(1) & has_item[:, ~its_items].any(1)
        if sizes[number] < _SHARED and is_longer.any():
            raise _either(
                place, f"its few people have only some items of booklet {labels[int(is_longer.argmax())]}"
            )
        numbers, its_names = (its_items.cumsum() - 1)[items[its_rows]], np.compress(its_items, names).tolist()
        is_given[number] &= _were_all_given(persons[its_rows], numbers, its_names, place, lists_blanks)
    return is_given


def _were_all_given(
    persons: Ints, items: Ints, names: Sequence[str], source: str, lists_blanks: bool
) -> bool:
    """Whether everyone was given every item, so that a missing row is a blank. Raises if that is unclear.

    Args:
        persons, items: Those of each row. The items are numbered as in `names`, which is in test order.
        source: What a message calls these rows.
        lists_blanks: Whether some rows hold a blank.
    """
    counts = np.bincount(persons)
    persons, counts = (np.cumsum(counts > 0) - 1)[persons], counts[counts > 0]
    n_items, fullest, middle = len(names), counts.max(), np.median(counts)
    if counts.min() == n_items:
        return True
    is_bank = n_items - middle >= _BANK_ITEMS and middle <= _BANK_SHARE * n_items
    if is_bank or (len(counts) >= _MANY and fullest <= _PART * n_items):
        return False

    step = 1 + len(counts) * n_items // _ENOUGH
    has_row, is_sampled = np.zeros((len(counts[::step]), n_items), np.bool_), persons % step == 0
    has_row[persons[is_sampled] // step, items[is_sampled]] = True
    unseen = [
        name for name, count in zip(names, np.bincount(items, minlength=n_items), strict=True) if not count
    ]
    if unseen and has_row.sum(1).max() == n_items - len(unseen):
        why = f"nobody has a row for {unseen[0]}"
    elif fullest < n_items and _is_regular(has_row):
        return False
    elif fullest < _FULLEST * n_items or middle < _MIDDLE * n_items:
        why = f"half of the people have rows for at most {middle:.0f} of the {n_items:,} items"
    elif (why := _booklet_pattern(has_row, names)) == "":
        return True
    # A file that gives a skipped item a row has another reason for a gap between two rows.
    if lists_blanks and 2 * (has_row[:, 1:] > has_row[:, :-1]).any(1).sum() >= len(has_row):
        return False
    raise _either(source, why)


def _either(source: str, why: str) -> InputError:
    return about_blanks(
        f"{source}: {why}. A missing row could be an item left blank, which counts against the person, or "
        'one that they were not given. Say `blank="unanswered"` or `blank="not-administered"`, or give a '
        "`design`.",
        f"{source}: {why}",
        "a missing row",
    )


def _is_regular(has_row: Bools) -> bool:
    """Whether people have as many items as each other, or one of a few sets of them."""
    counts, sets = has_row.sum(1), distinct_rows(has_row)[1]
    in_step = max((counts == counts.max()).sum(), (np.bincount(sets)[sets] >= _SHARED).sum())
    return bool(in_step >= max(_SHARED, _REGULAR * len(counts)))


def _booklet_pattern(has_row: Bools, names: Sequence[str]) -> str:
    """Why the same cells would look absent by design in a plain sheet, if they would."""
    items = [Item(name, ("0", "1"), (1,)) for name in names]
    cells = np.where(has_row, np.int8(0), np.int8(Cell.OMITTED))
    classify_blanks(cells, ~has_row, items, None)
    pattern = find_booklets(cells, ~has_row, items, None)
    return pattern.description.replace("nothing in columns", "no rows for") if pattern else ""
