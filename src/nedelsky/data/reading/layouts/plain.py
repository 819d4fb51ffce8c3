"""A plain sheet, whose key may be one of its rows or may not name the items."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.asking import ROLES, as_roles
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.extra_rows import without_extra_rows
from nedelsky.data.reading.layouts.ids import identified
from nedelsky.data.reading.layouts.item_order import in_order_met
from nedelsky.data.reading.layouts.key_row import KEY_ID, without_key_rows
from nedelsky.data.reading.roles import find_roles
from nedelsky.errors import Answer, InputError, asking
from nedelsky.text import counted, listed

__all__ = ["KEY_ID", "key_rows", "named", "unheaded"]


def key_rows(sheet: RawSheet) -> RawSheet:
    """The sheet with its ids found, and only people in its rows. A key among them is the embedded key."""
    if not sheet.table.header or not len(sheet.table):
        return sheet
    return without_extra_rows(without_key_rows(identified(sheet)))


def unheaded(sheet: RawSheet) -> RawSheet | None:
    """Beside Iteman's control file, the sheet has no header: each row is an optional id, then the answers."""
    table, names = sheet.table, sheet.key.positions
    if not (sheet.key.is_control_file or sheet.codes.positions) or sheet.has_keyed_columns or len(names) < 3:
        return None
    table = table.headless()
    while len(table.header) > len(names) and (table.text(last := len(table.header) - 1) == "").all():
        # With one column to spare, that is the id's, unless the first holds answers.
        if len(table.header) == len(names) + 1 and len(table.encoded(0).texts) > min(
            MAX_OPTIONS, len(table) - 1
        ):
            break
        table = table.swapping([last], {})
    if len(table.header) - len(names) not in (0, 1):
        return None
    table = replace(table, header=("id", *names)[-len(table.header) :])
    return replace(sheet, table=table).coded(positions=tuple(names))


def named(sheet: RawSheet) -> RawSheet:
    """The sheet with a key that names its items, in the order that people met them.

    A bare list of keys, or none, is paired with the columns that have no other role.
    """
    table, key = sheet.table, sheet.key
    if key.named:
        return in_order_met(sheet)
    columns = sheet.free_columns
    names = [table.header[column] for column in columns]
    # Taking the first person's answers for a header would lose that person.
    if (
        table.header_row
        and names
        and {text for at in columns for text in table.encoded(at).texts}.issuperset(names)
    ):
        raise InputError(
            f"{table.source}: the header ({listed(table.header)}) looks like a row of answers. "
            "Give each column a name of its own, such as Q1."
        )
    if not key.given:
        if not names:
            raise InputError(f"{table.source} has no column left for items. Give each a column with a name.")
        key = replace(key, entries=(KeyEntry(table.source, "", ()).as_scored(),) * len(names))
    if len(names) != len(key.entries):
        raise asking(
            f"The key has {counted(len(key.entries), 'answer')}, but {table.source} has "
            f"{counted(len(names), 'column')} that could be items ({listed(names)}). Name the other columns "
            "with `id`, `group` or `ignore`, or use a key with the columns item,key.",
            f"The key has {counted(len(key.entries), 'answer')}, but {counted(len(names), 'column')} "
            "could hold answers. Which are not questions?",
            _surplus(sheet, names, len(names) - len(key.entries)),
        )
    return replace(sheet, key=key.calling(names))


def _surplus(sheet: RawSheet, names: Sequence[str], n_extra: int) -> list[Answer]:
    """The columns that may be no items: those named unlike the rest, or else the first or the last."""
    if not 0 < n_extra < len(names):
        return []
    stems = [re.sub(r"\d+", "#", name) for name in names]
    [(usual, _)] = Counter(stems).most_common(1)
    odd = [name for name, stem in zip(names, stems, strict=True) if stem != usual]
    candidates = [odd] if len(odd) == n_extra else [names[:n_extra], names[-n_extra:]]
    roles = set(ROLES) - {"covariates", *find_roles(sheet.table, sheet.options).single}
    return [answer for columns in candidates for answer in as_roles(columns, roles)]
