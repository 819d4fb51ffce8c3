"""Answer strings: a character for each item, as a column of a table or as the end of each line."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.data.items import MAX_ITEMS, Cell
from nedelsky.data.reading.codes import RESERVED_CODES, meanings
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.fixed_width import answer_like, ids_in, longest, split_lines
from nedelsky.errors import Answer, InputError, asking
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import counted, listed, shortened
from nedelsky.threads import in_parallel

_CHARACTERS = [bytes([byte]).decode("cp1252", "replace") for byte in range(256)]
_SAMPLE = 1000


def characters(strings: pl.Series, width: int, meaning: Mapping[str, str]) -> list[EncodedColumn]:
    """A column for each position. `meaning` has the text to put in place of some characters."""
    joined = strings.str.pad_end(width).str.join().item().encode("cp1252", "replace")
    grid = np.frombuffer(joined, np.uint8).reshape(len(strings), width)
    texts = [meaning.get(character, character) for character in _CHARACTERS]
    return list(in_parallel(lambda at: EncodedColumn.among(texts, grid[:, at].copy()), range(width)))


def strings(sheet: RawSheet) -> RawSheet | None:
    in_versions = max(Counter(each.version for each in sheet.codes.versions).values(), default=0)
    names = list(sheet.codes.positions) or _numbered(in_versions) or sheet.key.positions
    if (column := _column(sheet, len(names))) is None:
        return None
    table, id_width, key = sheet.table, sheet.options.get("id_width"), sheet.key
    if id_width or _is_one_column(table):
        table, column = split_lines(table, column, len(names), id_width)
    elif not sheet.options.get("answers") and _lacks_header(table, column):
        table = table.headless()
        table = table.swapping([], {"id": ids_in(table.raw(0))} if column else {})
    answers = table.raw(column).str.strip_chars_end()
    if longest(answers) == len(names) + 1 and answers.filter(answers != "").str.starts_with(" ").all():
        answers = answers.str.slice(1)  # A space follows each separator.

    lengths, names = answers.str.len_chars().to_numpy(), names or _numbered(longest(answers))
    _check_lengths(
        table, lengths, len(names), may_be_short=len(table) < 2 or id_width is not None or bool(key.saved)
    )
    starred = {} if "*" in meanings(sheet.codes) else {"*": RESERVED_CODES[Cell.MULTIPLE]}
    table = table.swapping([column], dict(zip(names, characters(answers, len(names), starred), strict=True)))
    note = f"{table.source} was read as strings of {counted(len(names), 'answer')}. A space is a blank."
    if short := table.lines[lengths < len(names)].tolist():
        note += f" Shorter strings end in blanks (row {listed(short)})."
    if key.given and not key.named and not in_versions:
        key = key.calling(names)
    return replace(sheet, table=table, key=key).coded(positions=tuple(names)).noting(note)


def _check_lengths(table: Table, lengths: Ints, n_items: int, *, may_be_short: bool) -> None:
    if (most := lengths.max(initial=0)) > MAX_ITEMS:
        raise InputError(
            f"{table.place(lengths.argmax())} has {most:,} answers, and the limit is {MAX_ITEMS:,}."
        )
    if most > n_items or (most < n_items and not may_be_short):
        raise InputError(
            f"{table.place(lengths.argmax())} has the most answers, {most:,}, but the key has {n_items:,}. "
            "Correct the key; or, if the rest are blanks, say where the answers begin with `id_width`."
        )


def _numbered(n_items: int) -> list[str]:
    return [f"Q{number + 1}" for number in range(n_items)]


def _column(sheet: RawSheet, n_items: int) -> int | None:
    """`n_items` is 0 if there is no key to say."""
    table, free = sheet.table, sheet.free_columns
    if (name := sheet.options.get("answers")) is not None:
        if (column := table.find(name)) is None:
            raise InputError(
                f"{table.source} has no column {name}, which `answers` names. It has "
                f"{listed(table.header, 8)}."
            )
        return column
    if sheet.has_keyed_columns or len(free) == n_items > 0 or n_items == 1:
        return None
    if _is_one_column(table):
        return 0 if table.header_row or table.raw(0).str.len_chars().gt(1).any() else None
    samples = {at: table.raw(at).head(_SAMPLE).str.strip_chars() for at in free[:_SAMPLE]}
    lengths = {at: longest(sample) for at, sample in samples.items()}
    found = [at for at, sample in samples.items() if answer_like(sample.str.join()).all() and lengths[at] > 2]
    exact = [at for at in found if lengths[at] == n_items]
    if len(exact) > 1:
        raise asking(
            f"{table.source}: the answers could be in column {listed([table.header[at] for at in exact])}. "
            "Name the column with `answers`.",
            f"Which column of {table.source} holds people's answers?",
            [
                Answer(
                    f"{table.header[at]}, as in “{shortened(samples[at][0])}”", {"answers": table.header[at]}
                )
                for at in exact
            ],
        )
    # Beside columns of single marks, a long number is somebody's id.
    if sum(0 < length <= 2 for length in lengths.values()) > max(n_items // 2, 1):
        return None
    return exact[0] if exact else max(found, key=lengths.__getitem__, default=None)


def _is_one_column(table: Table) -> bool:
    """A title with a comma in it gives a file more columns, with nothing in them."""
    return len(table.header) == 1 or (
        len(table) > 0 and all((table.text(at) == "").all() for at in range(1, len(table.header)))
    )


def _lacks_header(table: Table, column: int) -> bool:
    name, below = table.header[column], table.raw(column).head(_SAMPLE).str.join().item()
    return bool(table.header_row) and (
        set(name) <= set(below) or (name.upper() == name and answer_like(pl.Series([name]))[0])
    )
