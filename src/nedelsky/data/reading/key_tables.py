"""The keys that other programs write: dexter's scoring rules, and OpenMCR's scanned keys."""

import re
from collections import defaultdict
from dataclasses import replace

from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.key import Key, keyed
from nedelsky.data.reading.labels import KeyEntry, canonical, split_marks
from nedelsky.data.reading.numbers import read_numbers
from nedelsky.data.reading.sources import require_rows
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed

DEXTER = ("item_id", "response", "item_score")
OPENMCR = ("Test Form Code", "Source File")


def foreign_key(table: Table) -> Key | None:
    """The key, if the table is one of these."""
    for columns, read in ((DEXTER, _dexter_rules), (OPENMCR, _openmcr_keys)):
        if table.find("key") is None and all(table.find(name) is not None for name in columns):
            require_rows(table := table.without_empty_rows())
            return replace(read(table), notes=table.notes)
    return None


def _dexter_rules(table: Table) -> Key:
    """A row for each response to each item, with the score that it earns."""
    names, responses = (table.text(table.find(name)).to_list() for name in DEXTER[:2])
    scores = read_numbers(table, table.find(DEXTER[2]) or 0, nothing=()).tolist()
    rules, places = defaultdict[str, dict[str, float]](dict), dict[str, str]()
    for row, (name, response, score) in enumerate(zip(names, responses, scores, strict=True)):
        places.setdefault(name, table.place(row))
        # dexter wants a rule for no response.
        is_blank = response.upper() in EMPTY_TEXTS and not response.istitle() and not score
        if not is_blank and rules[name].setdefault(response, score) != score:
            raise InputError(
                f"{table.place(row)}: response {response} to item {name} already has another score."
            )
    return Key(tuple(_ruled(place, name, rules[name]) for name, place in places.items()))


def _ruled(place: str, name: str, scores: dict[str, float]) -> KeyEntry:
    if not (most := max(scores.values(), default=0.0)):
        raise InputError(
            f"{place}: no response to item {name} earns a score. Give one a score, or delete its rows."
        )
    keys = tuple(response for response, score in scores.items() if score == most)
    entry = KeyEntry(place, name, keys, tuple(scores), len(scores), points=most, text="/".join(keys))
    if all(canonical(response) == f"{score:g}" for response, score in scores.items()):
        return entry.as_scored(max_score=most)
    if partial := [response for response, score in scores.items() if 0 < score < most]:
        raise InputError(
            f"{place}: response {listed(partial)} earns part of the points of item {name}, but an option can "
            "only be right or wrong. Put the item's scores in the sheet in place of its responses."
        )
    if not 2 <= len(scores) <= MAX_OPTIONS:
        raise InputError(f"{place}: item {name} needs 2 to {MAX_OPTIONS} responses, but has {len(scores):,}.")
    return entry


def _openmcr_keys(table: Table) -> Key:
    """A row for each version. A cell such as `[A|C]` needs both marks, and unused questions are empty."""
    codes = table.text(table.find(OPENMCR[0])).to_list()
    if len(set(map(canonical, codes))) < len(codes) or (
        len(codes) > 1 and not set(codes).isdisjoint({"", "*"})
    ):
        raise InputError(
            f"{table.source} has the form codes {listed(codes)}. Give each key a code of its own."
        )
    questions = {
        at: table.text(at) for at, name in enumerate(table.header) if re.fullmatch(r"(?i)Q\d+", name)
    }
    return Key(
        tuple(
            keyed(table.place(row, at), table.header[at], "+".join(split_marks(cells[row])), code.strip("*"))
            for row, code in enumerate(codes)
            for at, cells in questions.items()
            if cells[row]
        )
    )
