"""A plain sheet, whose key may be one of its rows or may not name the items."""

from dataclasses import replace

from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.key import Key, keyed
from nedelsky.data.reading.labels import USUAL_LABELS, KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import counted, listed

KEY_ID = r"(?i)^\s*(answer[ _]?)?key\s*$"


def key_rows(sheet: RawSheet) -> RawSheet:
    """A row whose id is KEY is no person. Each version may have one."""
    table = sheet.table
    column = table.find(sheet.options.get("id") or "id") or 0
    if not table.header or not (is_key := table.raw(column).str.contains(KEY_ID).to_numpy()).any():
        return sheet
    keys, version = table.filter(is_key), sheet.version_column
    versions = [""] * len(keys) if version is None else list(map(canonical, keys.text(version)))
    if len(set(versions)) < len(keys):
        raise InputError(
            f"{table.source} has a key in each of rows {listed(keys.lines.tolist())}. Keep one; or, if "
            "they are for different versions, name each row's in a column called version."
        )
    columns = {at: keys.text(at) for at in sheet.free_columns if at != column and not _is_constant(table, at)}
    entries = tuple(
        keyed(keys.place(row, at), table.header[at], cells[row], versions[row])
        for row in range(len(keys))
        for at, cells in columns.items()
        if cells[row] and canonical(cells[row]) != "KEY"
    )
    return replace(sheet, table=table.filter(~is_key), embedded_key=Key(entries)).noting(
        f"{table.source}: row {listed(keys.lines.tolist())} holds a key, and is not a person."
    )


def _is_constant(table: Table, column: int) -> bool:
    """Whether it has the same word on every row, as a date or a class does."""
    texts = set(map(canonical, table.encoded(column).texts))
    return len(texts) == 1 and USUAL_LABELS.isdisjoint(texts)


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
    """Pair a bare list of keys, or none, with the columns that have no other role."""
    table, key = sheet.table, sheet.key
    if key.named:
        return sheet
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
        raise InputError(
            f"The key has {counted(len(key.entries), 'answer')}, but {table.source} has "
            f"{counted(len(names), 'column')} that could be items ({listed(names)}). Name the other columns "
            "with `id`, `group` or `ignore`, or use a key with the columns item,key."
        )
    return replace(sheet, key=key.calling(names))
