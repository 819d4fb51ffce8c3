"""Finds where a delimited file's header is, and what separates its cells."""

import csv
import re
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from nedelsky.readers.limits import check_width
from nedelsky.readers.table import HEADER_WITHIN, HeaderGuess
from nedelsky.text import fold

# In order of preference: a column's name may well hold a comma, but hardly a tab.
_DELIMITERS = "\t;,|"
_QUOTED = rf'(?<![^{_DELIMITERS}\n]) *"(?:[^"]++|"")*+"(?= *[{_DELIMITERS}\n])'
_RECORD = re.compile(rf"(?:{_QUOTED}|[^\n])*+\n".encode())
_SNIFFED = 2000


class Dialect(NamedTuple):
    """The offset of the header's first byte; the delimiter, unless there is one column; and any notes."""

    start: int
    delimiter: str | None
    notes: list[str]


def find_dialect(text: bytes, expected: Collection[str], source: str) -> Dialect:
    """`text` is UTF-8 that ends in a line break. `expected` are likely column names."""
    records = list(islice(_RECORD.finditer(text), HEADER_WITHIN))
    head = [re.sub(_QUOTED, lambda cell: _without_delimiters(cell[0]), each[0].decode()) for each in records]
    names = {fold(_without_delimiters(name)) for name in expected} | set(map(fold, expected))

    def header_by(delimiters: str) -> HeaderGuess:
        rows = [re.split(f"[{delimiters}]", line) for line in head]
        check_width(source, max(map(len, rows)))
        return HeaderGuess.among(rows, names, source)

    if not (guess := header_by(_DELIMITERS)).hits:
        guess = header_by(_commonest(_DELIMITERS, head))
    return Dialect(records[guess.row].start(), _delimiter(head[guess.row :], names), guess.notes)


def _without_delimiters(text: str) -> str:
    return re.sub(f'[{_DELIMITERS}\n"]', " ", text)


def _commonest(delimiters: str, lines: Sequence[str]) -> str:
    """Those that the most lines have. The others are punctuation in somebody's answer."""
    counts = {each: sum(each in line for line in lines) for each in delimiters}
    return "".join(each for each in delimiters if counts[each] == max(counts.values()))


def _delimiter(lines: Sequence[str], names: set[str]) -> str | None:
    """The one that splits the header into the most `names`, or else the one that it seems to have."""
    header = lines[0].rstrip("\n")
    hits = {each: len(names.intersection(map(fold, header.split(each)))) for each in _DELIMITERS}
    # One name, such as id, could be part of a longer one.
    if max(hits.values()) > 1:
        return max(hits, key=hits.__getitem__)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    candidates = _commonest("".join(each for each in _DELIMITERS if each in header), lines)
    try:
        # Only the header is shown, because ragged rows and marks such as A;B would mislead.
        return sniffer.sniff(header.replace("'", "")[:_SNIFFED], candidates).delimiter
    except csv.Error:
        return None
