"""The sheet's columns that the key does not name, and which of them look like items."""

import re
from collections.abc import Collection, Sequence

from nedelsky.data.items import Item
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.labels import LETTERS, canonical
from nedelsky.data.reading.scored import ABOUT_A_PERSON
from nedelsky.readers import ABSENT, Table
from nedelsky.text import fold


def unkeyed_items(
    table: Table, spare: Sequence[int], keyed: Collection[int], items: Sequence[Item], codes: Collection[str]
) -> tuple[str, ...]:
    """The `spare` columns that are numbered like the `keyed` ones, or that hold the same answers."""
    stems = {_stem(table.header[column]) for column in keyed} - {None}
    labels = {canonical(option) for item in items for option in item.options}
    first, last = min(keyed), max(keyed)

    def looks_like_an_item(column: int) -> bool:
        name = table.header[column]
        if not name or ABOUT_A_PERSON.fullmatch(fold(name)):
            return False
        is_numbered, is_among = _stem(name) in stems, first < column < last
        if not (is_numbered or is_among or column in (first - 1, last + 1)):
            return False
        answers = set(map(canonical, table.encoded(column).texts)) - {*EMPTY_TEXTS, *codes, ABSENT}
        if is_numbered:
            return bool(answers)
        return (
            answers <= labels and len(answers if is_among else answers.intersection(LETTERS)) > 2 - is_among
        )

    return tuple(table.header[column] for column in spare if looks_like_an_item(column))


def _stem(name: str) -> str | None:
    """The `q` of `Q12` or `Q3b`. A name with more after its number, such as `Q1 time`, has none."""
    parts = re.fullmatch(r"(\D*)\d+(?:[._-]?[a-z]?\d*[a-z]?)", fold(name))
    return parts[1] if parts else None
