"""Ids that are nearly another. They are only ever suggested."""

import re
from collections import defaultdict
from collections.abc import Iterable

from nedelsky.text import fold

# Shorter ids are nearly all one slip from each other.
SHORTEST_FOR_SLIPS = 4


def near_misses(ids: Iterable[str], others: Iterable[str]) -> dict[str, list[str]]:
    """For each id, the `others` that differ only in how they are written or, failing that, by one slip."""
    by_spelling, by_slip = defaultdict(list), defaultdict(list)
    for other in filter(None, dict.fromkeys(others)):
        by_spelling[_plain(other)].append(other)
        for pattern in _slips(other):
            by_slip[pattern].append(other)
    return {
        each: by_spelling.get(_plain(each))
        or list(dict.fromkeys(other for pattern in _slips(each) for other in by_slip.get(pattern, ())))
        for each in filter(None, ids)
    }


def _plain(text: str) -> str:
    """Without case, punctuation, leading zeros or the .0 that a spreadsheet adds."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"\.0+$|[\W_]", "", fold(text)))


def _slips(text: str) -> list[tuple[str, str, str]]:
    """Patterns that two ids share if one character is changed, added or lost, or two are swapped."""
    if len(text := text.casefold()) < SHORTEST_FOR_SLIPS:
        return []
    changed = [(text[:at], "", text[at + 1 :]) for at in range(len(text))]
    added = [(text[:at], "", text[at:]) for at in range(len(text) + 1)]
    swapped = [(text[:at], "".join(sorted(text[at : at + 2])), text[at + 2 :]) for at in range(len(text) - 1)]
    # Two ids of one length share an `added` pattern only if they are equal.
    return changed + added + swapped
