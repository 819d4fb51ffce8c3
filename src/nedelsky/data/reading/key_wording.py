"""The wording of questions and of their options, from a key's table or an export."""

import html
import re
from typing import NamedTuple

from nedelsky.data.reading.labels import canonical
from nedelsky.readers import Table
from nedelsky.text import fold

_NAMES = ("wording", "stem", "question text", "item text", "text", "question")
# A column `question` may only number the items again.
_NUMBERING = r"(?i)^((q|question|item)?[\s._#-]*\d+(\.\d+)?[a-z]?\.?|NA)?$"
_OPTION = re.compile(r"(?:option|choice|answer)[_-]?([a-j]|\d|10)|([a-j])")
_BREAKS = re.compile(r"(?i)</?(?:p|div|br)(?:\s+[\w-]+=[^<>]*)?\s*/?>")
_STYLES = re.compile(r"(?i)</?(?:span|strong|em|b|i|u)(?:\s+[\w-]+=[^<>]*)?>")


class KeyWording(NamedTuple):
    """The columns that hold wording and, for each row, that of the question and of each option's label."""

    columns: list[int]
    questions: list[str]
    options: list[tuple[tuple[str, str], ...]]


def read_wording(table: Table) -> KeyWording:
    names = table.text(table.find("item"))
    named = (at for name in _NAMES if (at := table.find(name)) is not None)
    column = next(
        (
            at
            for at in named
            if not (table.text(at).str.contains(_NUMBERING) | (table.text(at) == names)).all()
        ),
        None,
    )
    matches = {at: match for at, name in enumerate(table.header) if (match := _OPTION.fullmatch(fold(name)))}
    # Bare letters also name item parameters, such as a, b and c.
    bare = [at for at, match in matches.items() if match[2]]
    if column is None or all(table.text(at).str.contains(r"^(-?[\d.,]*|NA)$").all() for at in bare):
        matches = {at: match for at, match in matches.items() if at not in bare}
    cells = {canonical(match[1] or match[2]): table.text(at).to_list() for at, match in matches.items()}
    return KeyWording(
        [*matches, *([] if column is None else [column])],
        ["" if text == "NA" else text for text in table.text(column)],
        [
            tuple((label, texts[row]) for label, texts in cells.items() if texts[row])
            for row in range(len(table))
        ],
    )


def as_plain_text(wording: str) -> str:
    """An export's wording on one line. Some platforms write their editor's paragraphs as HTML."""
    if _BREAKS.search(wording):
        wording = html.unescape(_STYLES.sub("", _BREAKS.sub(" ", wording)))
    return " ".join(wording.split())
