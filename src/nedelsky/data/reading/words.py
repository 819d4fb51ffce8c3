"""Columns that hold the answers themselves, such as `Oslo` or `6`, rather than labels."""

import re
from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from itertools import count

from nedelsky.data.items import MAX_OPTIONS, Cell
from nedelsky.data.reading.asking import as_codes
from nedelsky.data.reading.labels import (
    ALL_OR_NOTHING,
    LABELS,
    KeyEntry,
    canonical,
    marks_in,
    padded,
    position,
    undecided,
)
from nedelsky.data.reading.marks import ItemColumn
from nedelsky.data.reading.wording import as_word, is_marks
from nedelsky.errors import InputError, asking
from nedelsky.text import listed, natural, shortened


def with_words(entries: Sequence[KeyEntry], columns: Sequence[ItemColumn]) -> list[KeyEntry]:
    """Take a column's different answers as its options, wherever they are not labels."""
    free = [at for at, entry in enumerate(entries) if not entry.options]
    values = _columns_of_values({at: columns[at].used for at in free})
    settled = list(entries)
    for at in free:
        entry, words = entries[at], columns[at].words([entries[at].text, *entries[at].keys])
        if _is_one_answer(entry, words):
            entry = replace(entry, keys=(entry.text,), select_all=None, is_undecided=False)
        if not entry.select_all and not entry.is_undecided and (at in values or _are_words(entry, words)):
            entry = _with_options(entry, words)
        settled[at] = entry
    most = max((len(settled[at].options) for at in free), default=0)
    for at in free:
        # Those who answered chose only keys, which does not show that every option is one.
        if len((entry := settled[at]).options) == len(entry.keys) < most and not entry.n_options:
            settled[at] = replace(entry, options=padded(entry.options, len(entry.keys) + 1))
    return settled


def case_notes(entries: Sequence[KeyEntry]) -> list[str]:
    """A note on answers that only their case tells apart, since a typist's slip looks the same."""
    alike = [
        f"{entry.name} ({', '.join(map(shortened, twins))})"
        for entry in entries
        if not entry.has_complete_options and (twins := _twins(entry.options))
    ]
    return [f"Answers that differ only in case count as different options: {listed(alike)}."] * bool(alike)


def _twins(options: Sequence[str]) -> list[str]:
    labels = list(map(canonical, options))
    return [option for option in options if labels.count(canonical(option)) > 1]


def _pieces(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(canonical, re.split(r"[,;|+\n]", text.strip("()[]{}")))))


def _is_one_answer(entry: KeyEntry, words: Set[str]) -> bool:
    """Whether a key that looks like several options, such as `x+1`, `1/2` or `AB`, is one answer."""
    whole = canonical(entry.text)
    if len(entry.keys) == 1 or whole not in map(canonical, words):
        return False
    others = [word for word in words if canonical(word) != whole]
    keys = set(map(canonical, entry.keys))
    if entry.is_undecided:
        return _mostly_words(words)
    if entry.select_all:
        is_plain = entry.select_all == ALL_OR_NOTHING and not keys <= LABELS and len(words) <= MAX_OPTIONS
        return is_plain and not any(_pieces(word) <= keys for word in others)
    return not keys <= set(map(canonical, others)) and (
        not keys <= LABELS or 2 * sum(canonical(word) in LABELS for word in words) < len(words)
    )


def _mostly_words(words: Collection[str]) -> bool:
    return 2 * sum(not is_marks(word) for word in words) >= len(words)


def _are_words(entry: KeyEntry, words: Set[str]) -> bool:
    """Whether the column and its key hold words. Labels among multiple marks or codes are still labels."""
    keys = set(map(canonical, entry.keys))
    if not keys <= LABELS:
        if keys.isdisjoint(map(canonical, words)):
            return bool(words) and not any(map(is_marks, words))
        return not all(map(is_marks, entry.keys)) or _mostly_words(words) or not _has_labels(entry, words)
    # An undeclared code is short, or a number.
    others = [word for word in words if not is_marks(word)]
    is_chosen = not keys.isdisjoint(map(canonical, words))
    are_long = any(len(word) > 2 or (word.istitle() and len(word) == 2) for word in others)
    return is_chosen and are_long and 2 * len(others) >= len(words) + (len(words) < 3)


def _has_labels(entry: KeyEntry, words: Set[str]) -> bool:
    """Whether people also chose single labels of a key such as 13."""
    return not set(map(canonical, words)).isdisjoint(marks_in(entry.keys[0]))


def _columns_of_values(used: dict[int, set[str]]) -> set[int]:
    """The columns whose numbers are answers, such as 2, 4, 6 and 8. Labels and their codes leave one gap."""
    numbers = {
        at: set(map(int, labels))
        for at, labels in used.items()
        if labels and all(label.isdecimal() and len(label) < 10 for label in labels)
    }
    anywhere = set[int]().union(*numbers.values())
    end = next(number for number in count(1) if number not in anywhere)
    starts = [number for number in anywhere if number > end and number - 1 not in anywhere]

    def are_values(column: Set[int]) -> bool:
        beyond = [number for number in column if number > end]
        has_gaps = sum(start <= max(column) for start in starts) > 1
        return has_gaps and len(beyond) > 1 and 2 * len(beyond) >= len(column) > 2 and not {1, 2} <= column

    found = {at for at, column in numbers.items() if are_values(column)}
    shown = set[int]().union(*(numbers[at] for at in found))
    return found | {at for at, column in numbers.items() if column <= shown and min(column) > end}


def _with_options(entry: KeyEntry, words: Set[str]) -> KeyEntry:
    options = sorted(words, key=lambda word: (natural(word), word))
    limit = entry.n_options or MAX_OPTIONS
    if len(options) > limit:
        could_be_codes = entry.n_options and len(options) <= limit + len(Cell)
        others = [word for word in options if could_be_codes and position(word, entry.keys) is None]
        raise asking(
            f"{entry.place}: item {entry.name} has {len(options):,} different answers, "
            + (
                f"but n_options {limit}: {listed(options, 10)}. Correct it, or declare a code with `omitted`."
                if entry.n_options
                else f"and the limit is {limit} options. If people typed them, score them or annul the item."
            ),
            f"{entry.name} has {limit} options, but {len(options):,} different answers. Unless the key's "
            "count is wrong, which stands for a blank?",
            [answer for word in others for answer in as_codes(word, [Cell.OMITTED])],
        )
    chosen = [options[at] for key in entry.keys if (at := position(as_word(key), options)) is not None]
    if not chosen:
        raise InputError(
            f"{entry.place}: item {entry.name} has key {entry.text}, but people chose {listed(options, 10)}. "
            "Correct the key; or, if nobody chose it, list the item's answers in a column options."
        )
    if len(entry.keys) == 1 and len(parts := _pieces(chosen[0])) > 1:
        sets = [_pieces(option) for option in options if option != chosen[0]]
        if parts in sets or sum(len(other) == 1 and other < parts for other in sets) == len(parts):
            raise undecided(entry, [part.strip() for part in re.split(r"[,;|+]", chosen[0])])
    options += [key for key in entry.keys if position(as_word(key), options) is None]
    return replace(
        entry,
        keys=tuple(map(as_word, entry.keys)),
        options=padded(options, entry.n_options or 2),
    )
