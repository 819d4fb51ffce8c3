"""A row that holds the key, and how it is told from a person called Key."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Bools
from nedelsky.data.reading.codes import EMPTY_TEXTS, item_codes
from nedelsky.data.reading.key import Key, keyed
from nedelsky.data.reading.labels import USUAL_LABELS, KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.ids import are_codes, row_labels
from nedelsky.data.reading.layouts.printed_keys import is_key, printed_keys
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed

KEY_ID = r"(?i)^\s*(answer[ _]?)?key\s*$"
# A key that has since been corrected differs from the new one on one item, or on at most this share of them.
_CORRECTED = 0.2
_SAMPLE = 1000


def without_key_rows(sheet: RawSheet) -> RawSheet:
    """The sheet without the rows that hold a key. Each version may have one."""
    table, labels = sheet.table, row_labels(sheet)
    if not len(rows := labels.str.contains(KEY_ID).arg_true()):
        return sheet
    others = labels.filter(~labels.str.contains(KEY_ID)).head(_SAMPLE)
    # Rows that cannot be a person's go first, so that the rest can be compared with them.
    could_be_names = {row: _could_be_a_name(labels[row], others) for row in rows.to_list()}
    known = sheet.key if sheet.key.given else sheet.embedded_key
    is_key_row, entries, taken = np.zeros(len(table), np.bool_), list[KeyEntry](), dict[str, int]()
    for row in sorted(could_be_names, key=could_be_names.__getitem__):
        version, cells = _version(sheet, row), _cells(sheet, row, labels[row])
        reference = known if known.entries else Key(tuple(entries))
        if could_be_names[row] and not (cells and _holds_key(sheet, row, cells, reference, others)):
            sheet = sheet.noting(
                f"{table.place(row)}: {labels[row]} is a person, since the row does not hold the key."
            )
            continue
        if (earlier := taken.setdefault(version, row)) != row:
            raise InputError(
                f"{table.source} has a key in each of rows {listed(sorted(table.lines[[earlier, row]]))}. "
                "Keep one; or, if they are for different versions, name each row's in a column version."
            )
        is_key_row[row] = True
        entries += [
            keyed(table.place(row, at), table.header[at], text, version) for at, text in cells.items()
        ]
    if not taken:
        return sheet
    embedded_key = sheet.embedded_key if sheet.embedded_key.entries else Key(tuple(entries))
    return replace(sheet, table=sheet.table.filter(~is_key_row), embedded_key=embedded_key).noting(
        f"{table.source}: row {listed(table.lines[is_key_row].tolist())} holds a key, and is not a person."
    )


def _could_be_a_name(label: str, others: pl.Series) -> bool:
    """Key could be anyone's name, and so could KEY among names in capitals."""
    if len(label) > len("key"):
        return False
    names = others.filter(others != "")
    alike = names == (names.str.to_uppercase() if label.isupper() else names.str.to_lowercase())
    return label.istitle() or (not are_codes(others) and 2 * int(alike.sum()) > len(names))


def _version(sheet: RawSheet, row: int) -> str:
    return canonical(sheet.table.text(sheet.version_column)[row])


def _cells(sheet: RawSheet, row: int, label: str) -> dict[int, str]:
    """The row's text in each column that could be an item, where it has any."""
    table = sheet.table
    cells = {at: table.raw(at)[row].strip() for at in sheet.free_columns if not _is_constant(table, at)}
    return {at: text for at, text in cells.items() if text and canonical(text) not in ("KEY", label.upper())}


def _is_constant(table: Table, column: int) -> bool:
    """Whether it has the same word on every row, as a date or a class does."""
    texts = set(map(canonical, table.encoded(column).texts))
    return len(texts) == 1 and USUAL_LABELS.isdisjoint(texts)


def _holds_key(sheet: RawSheet, row: int, cells: Mapping[int, str], known: Key, others: pl.Series) -> bool:
    """Whether a row whose label could be a name is the key. Raises if it could be either."""
    table, version = sheet.table, _version(sheet, row)
    columns = [at for at in sheet.free_columns if known.named or at in cells]
    keys = printed_keys(sheet, known, columns)
    if not (key := keys.get(version) or keys.get("")):
        if _is_only_key(sheet, row, cells, others):
            return True
        raise _either(table, row, "there is no other key to compare it with")

    differing = [at for at, entry in key.items() if not is_key(entry, cells.get(at, ""))]
    if not differing and are_codes(others):
        return True
    blanks = EMPTY_TEXTS | item_codes(sheet.codes)
    if any(canonical(cells.get(at, "")) in blanks for at in differing):
        return False
    # The class agrees more with its own key than with one for another exam or version.
    peers = _peers(sheet, row)
    gain = sum(
        _n_choosing(table, at, peers, cells[at]) - _n_choosing(table, at, peers, key[at].keys[0])
        for at in differing
        if not key[at].scored
    )
    if gain > 0 or len(differing) <= max(1, _CORRECTED * len(key)):
        raise _either(
            table, row, f"it agrees with the key on {len(key) - len(differing)} of {len(key)} items"
        )
    return False


def _is_only_key(sheet: RawSheet, row: int, cells: Mapping[int, str], others: pl.Series) -> bool:
    """Whether the sheet can hardly be read without this row as its key."""
    table = sheet.table
    # Cells of 0 and 1 may be already scored, and then need no key.
    if set(map(canonical, cells.values())) == {"0", "1"}:
        return False
    if are_codes(others):
        return True
    # Among names, a key stands above or below its people, and most of them agree with it more than by chance.
    peers = _peers(sheet, row)
    if peers[:row].any() and peers[row:].any():
        return False
    agreeing = sum(_n_choosing(table, at, peers, text) for at, text in cells.items())
    return bool(agreeing >= sum(peers.sum() // len(table.encoded(at).texts) for at in cells))


def _peers(sheet: RawSheet, row: int) -> Bools:
    """The other rows of the same version."""
    versions = sheet.table.text(sheet.version_column).str.to_uppercase()
    return np.asarray((versions == versions[row]).to_numpy() & (np.arange(len(versions)) != row))


def _n_choosing(table: Table, column: int, among: Bools, answer: str) -> int:
    encoded = table.encoded(column)
    return int(among[encoded.where([canonical(text) == canonical(answer) for text in encoded.texts])].sum())


def _either(table: Table, row: int, why: str) -> InputError:
    return InputError(
        f"{table.place(row)} could be the key, or the answers of a person called Key: {why}. "
        "If it is the key, call it Answer key. If it is a person, add their first name or number."
    )
