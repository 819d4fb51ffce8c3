"""How options are spelled, and which ones each item has."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from nedelsky.data.items import MAX_OPTIONS, Item
from nedelsky.errors import InputError
from nedelsky.text import natural, shortened

_LETTERS = tuple("ABCDEFGHIJ")
_FROM_ZERO = tuple(str(number) for number in range(MAX_OPTIONS))
_FROM_ONE = tuple(str(number + 1) for number in range(MAX_OPTIONS))
_PAIRS = (("T", "F"), ("TRUE", "FALSE"), ("Y", "N"), ("YES", "NO"))
USUAL_LABELS = frozenset((*_LETTERS, *_FROM_ZERO, *_FROM_ONE, *(label for pair in _PAIRS for label in pair)))

ALL_OR_NOTHING = "all-or-nothing"
"""The rule for a select-all item whose key states none."""


@dataclass(frozen=True)
class KeyEntry:
    """What the key says of one item. Unless it lists the options, only the sheet can settle them.

    Attributes:
        text: The key as it was written, before it was split into labels.
        version: The version of the exam that this key is for, if each has its own.
        max_score: Of a scored item, the highest score. With None, its cells may only be 0 or 1.
        select_all: If people mark every option that applies, the name of the rule that scores their sets.
            The `keys` are then the options that apply.
        credited: Whether everyone who was given the item earns its points, whatever its `keys`.
        model, status: As in `Item`.
    """

    place: str
    name: str
    keys: tuple[str, ...]
    options: tuple[str, ...] = ()
    n_options: int | None = None
    block: str = ""
    points: float = 1.0
    scored: bool = False
    lacks: tuple[tuple[str, ...], ...] = ()
    text: str = ""
    version: str = ""
    max_score: float | None = None
    select_all: str | None = None
    credited: bool = False
    model: str | None = None
    status: Literal["counted", "bonus", "pretest"] = "counted"

    def as_scored(self, n_options: int | None = None, max_score: float | None = None) -> "KeyEntry":
        """With a marker's scores in its cells. `n_options` is how many a multiple-choice question offered."""
        return replace(
            self,
            keys=("1",),
            options=("0", "1"),
            n_options=n_options,
            scored=True,
            max_score=max_score or self.max_score,
            select_all=None,
        )


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """One spelling for all that mean the same: ` b` is `B`, and `2.0` and `02` are `2`."""
    text = text.strip().upper()
    whole = re.fullmatch(r"(-?)0*([0-9]+)(?:[.,]0+)?", text)
    return whole[1] + whole[2] if whole else text


def position(text: str, options: Sequence[str]) -> int | None:
    """Which of the options this is. Spelling counts only between options such as `Co` and `CO`."""
    for spell in (str.strip, canonical):
        if spell(text) in (labels := list(map(spell, options))):
            return labels.index(spell(text))
    return None


def split_marks(text: str) -> list[str]:
    """The labels in `A;B`, `1/2`, `A or B` and the like."""
    return [mark for mark in re.split(r"\s+or\s+|[\s,;/|+&]", text, flags=re.IGNORECASE) if mark]


def marks_in(text: str) -> list[str]:
    """The labels in a cell that could be a multiple mark, in which they may run together."""
    marks = list(map(canonical, split_marks(text)))
    # Digits that run together must rise, as a scanner writes them; 10 and 98 are more likely codes.
    if len(marks) == 1 and (marks[0].isalpha() or list(marks[0]) == sorted(marks[0])):
        return list(marks[0])
    return marks


def split_keys(text: str) -> tuple[str, ...]:
    """The labels in one cell of a key, where letters may also run together, as in `AB`."""
    if re.fullmatch("[A-J]+", canonical(text)):
        return tuple(text.strip())
    return (text,) if canonical(text).isdigit() else tuple(split_marks(text))


def span(options: Sequence[str]) -> str:
    """Options as a user would say them: `A-D`, or `T, F`."""
    labels = tuple(map(canonical, options))
    is_run = any(labels == scale[: len(labels)] for scale in (_LETTERS, _FROM_ZERO, _FROM_ONE))
    return f"{options[0]}-{options[-1]}" if is_run else ", ".join(map(shortened, options))


def with_texts_as_options(entry: KeyEntry, texts: Mapping[str, str]) -> KeyEntry:
    """Take the different answers as the options, if the column and its key hold words rather than labels.

    `texts` maps each answer's canonical form to its spelling.
    """
    key = canonical(entry.text)
    if entry.options or key not in texts or 2 * len(USUAL_LABELS.intersection(texts)) >= len(texts):
        return entry
    # Labels among multiple marks or undeclared codes are still labels.
    if key in USUAL_LABELS and all(
        len(label) <= 2 or set(marks_in(label)) <= USUAL_LABELS for label in texts
    ):
        return entry
    if len(texts) > MAX_OPTIONS:
        raise InputError(
            f"{entry.place}: item {entry.name} has {len(texts):,} different answers, and the limit is "
            f"{MAX_OPTIONS} options. If people typed their own answers, score them 0/1 or annul the item."
        )
    return replace(
        entry, keys=(entry.text,), options=padded(sorted(texts.values(), key=natural)), n_options=None
    )


def padded(options: Sequence[str]) -> tuple[str, ...]:
    """At least two options: an item that everyone got right still had a wrong answer."""
    return (*options, *["(another answer)"] * (len(options) < 2))


def settle_items(entries: Sequence[KeyEntry], used: Sequence[Set[str]]) -> list[Item]:
    """Give each entry its options. `used` is the canonical text in each one's column, less declared codes."""
    keys = [{canonical(key) for key in entry.keys} for entry in entries]
    numbers = _FROM_ZERO if _counts_from_zero(entries, keys, used) else _FROM_ONE
    scales = [_scale(*column, numbers) for column in zip(keys, used, strict=True)]
    runs = {}
    for scale in set(scales):
        alike = [item for item, other in enumerate(scales) if other == scale]
        runs[scale] = _run(scale, _union(used, alike), _union(keys, alike))

    items = []
    for entry, scale in zip(entries, scales, strict=True):
        options = scale[: entry.n_options] if entry.n_options else runs[scale]
        if "".join(entry.keys).islower():
            options = tuple(label.lower() for label in options)
        items.append(_item(entry, entry.options or options))
    return items


def _union(sets: Sequence[Set[str]], chosen: Sequence[int]) -> set[str]:
    return {label for index in chosen for label in sets[index]}


def _counts_from_zero(
    entries: Sequence[KeyEntry], keys: Sequence[Set[str]], used: Sequence[Set[str]]
) -> bool:
    """Whether numbered options start at 0. That takes evidence, because 0 is as often a code for a blank."""
    numbered = [
        (entry.n_options, key, labels)
        for entry, key, labels in zip(entries, keys, used, strict=True)
        if not entry.options and all(label.isdigit() for label in key)
    ]
    if any("0" in key for _, key, _ in numbered):
        # The key may have a slip in it; then the sheet uses the top label of 1..n and never a 0.
        return any("0" in labels for _, _, labels in numbered) or not any(
            str(size) in labels for size, _, labels in numbered
        )
    return any("0" in labels for _, _, labels in numbered) and all(
        size and str(size) not in key | labels for size, key, labels in numbered
    )


def _scale(keys: Set[str], used: Set[str], numbers: tuple[str, ...]) -> tuple[str, ...]:
    """The sequence that an item's labels come from."""
    for pair in _PAIRS:
        # F is also the sixth letter, and a stray key is a slip: the column has to agree.
        if keys <= set(pair) and (pair[0] in used or used <= set(pair)):
            return pair
    digits, letters = (len(used & set(scale)) for scale in (numbers, _LETTERS))
    if digits and not letters:
        return numbers
    if letters and not digits:
        return _LETTERS
    return numbers if all(key.isdigit() for key in keys) else _LETTERS


def _run(scale: tuple[str, ...], used: Set[str], keys: Set[str]) -> tuple[str, ...]:
    """The unbroken run of labels in use. One unused label does not break it if the next is a chosen key."""
    size = 2
    while size < len(scale) and (scale[size] in used or used & keys & set(scale[size + 1 : size + 2])):
        size += 1
    return scale[:size]


def _item(entry: KeyEntry, options: tuple[str, ...]) -> Item:
    keys = set()
    for key in entry.keys:
        if (option := position(key, options)) is None:
            fix = (
                "Correct the key." if entry.options else "Correct the key, or state its n_options or options."
            )
            raise InputError(
                f"{entry.place}: item {entry.name} has key {key}, but its options are {span(options)}. {fix}"
            )
        keys.add(option)
    if not entry.scored and entry.n_options not in (None, len(options)):
        raise InputError(
            f"{entry.place}: item {entry.name} has n_options {entry.n_options}, "
            f"but its options are {span(options)}. Correct n_options."
        )
    return Item(
        entry.name,
        options,
        tuple(sorted(keys)),
        entry.block,
        entry.points,
        entry.scored,
        entry.lacks,
        n_options=entry.n_options if entry.scored else None,
        model=entry.model,
        status=entry.status,
    )
