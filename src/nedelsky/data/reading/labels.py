"""How options are spelled, what a key says of one item, and which options each item has."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from nedelsky.data.items import MAX_OPTIONS, Item
from nedelsky.errors import InputError
from nedelsky.text import shortened

LETTERS = tuple("ABCDEFGHIJ")
FROM_ZERO = tuple(str(number) for number in range(MAX_OPTIONS))
FROM_ONE = tuple(str(number + 1) for number in range(MAX_OPTIONS))
ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")
PAIRS = (("T", "F"), ("TRUE", "FALSE"), ("Y", "N"), ("YES", "NO"))
USUAL_LABELS = frozenset((*LETTERS, *FROM_ZERO, *FROM_ONE, *(label for pair in PAIRS for label in pair)))
LABELS = USUAL_LABELS | set(ROMAN[:-1])
"""With the Roman numerals. X is left out, since it annuls an item."""
ALL_OR_NOTHING = "all-or-nothing"
"""The rule for a select-all item whose key states none."""
UNCHOSEN = "(another answer"
"""How the name begins of an option whose words no sheet shows."""

Scale = tuple[str, ...]
Status = Literal["counted", "bonus", "pretest"]


@dataclass(frozen=True)
class KeyEntry:
    """What the key says of one item. Unless it lists the options, only the sheet can settle them.

    Attributes:
        options: The labels. Without `n_options`, they are only those that some sheets showed.
        n_options: How many options the question offered, if that is declared.
        text: The key as it was written, before it was split into labels.
        version: The version of the exam that this key is for, if each has its own.
        max_score: Of a scored item, the highest score. With None, its cells may only be 0 or 1.
        select_all: If people mark every option that applies, the name of the rule that scores their sets.
            The `keys` are then the options that apply.
        credited: Whether everyone who was given the item earns its points, whatever its `keys`.
        model, status, topic, wording, option_wording: As in `Item`.
        is_undecided: Whether the key has several labels, and does not say if one is enough, as with `AC`.
        options_known: A fitted model's `Item.options_known`, which later sheets do not change.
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
    status: Status = "counted"
    is_undecided: bool = False
    options_known: bool | None = None
    topic: str = ""
    wording: str = ""
    option_wording: tuple[tuple[str, str], ...] = ()

    @property
    def has_complete_options(self) -> bool:
        """Whether `options` is declared to name every answer that the question offered."""
        return bool(self.options and self.n_options) and not self.options[-1].startswith(UNCHOSEN)

    def as_scored(self, n_options: int | None = None, max_score: float | None = None) -> KeyEntry:
        """With a marker's scores in its cells. `n_options` is how many a multiple-choice question offered."""
        return replace(
            self,
            keys=("1",),
            options=("0", "1"),
            n_options=n_options,
            scored=True,
            max_score=max_score or self.max_score,
            select_all=None,
            is_undecided=False,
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
        if (labels := list(map(spell, options))).count(spell(text)) == 1:
            return labels.index(spell(text))
    return None


def split_marks(text: str) -> list[str]:
    """The labels in `A;B`, `1/2`, `A or B`, `(A,C)`, `['A', 'C']` and the like."""
    return [mark for mark in re.split(r"""(?i)\s+(?:or|and)\s+|[\s,;/|+&()\[\]{}'"]""", text) if mark]


def marks_in(text: str) -> list[str]:
    """The labels in a cell that could be a multiple mark, in which they may run together."""
    marks = list(map(canonical, split_marks(text)))
    # Digits that run together must rise, as a scanner writes them; 10 and 98 are more likely codes.
    if (
        len(marks) == 1
        and marks[0] not in LABELS
        and (marks[0].isalpha() or list(marks[0]) == sorted(marks[0]))
    ):
        return list(marks[0])
    return marks


def span(options: Sequence[str]) -> str:
    """Options as a user would say them: `A-D`, or `T, F`."""
    labels = tuple(map(canonical, options))
    is_run = any(labels == scale[: len(labels)] for scale in (LETTERS, FROM_ZERO, FROM_ONE))
    return f"{options[0]}-{options[-1]}" if is_run else ", ".join(map(shortened, options))


def padded(options: Sequence[str], size: int = 2) -> tuple[str, ...]:
    """At least so many options: an item that everyone got right still had a wrong answer."""
    unchosen = (
        f"{UNCHOSEN} {number + 1})" if number else f"{UNCHOSEN})" for number in range(size - len(options))
    )
    return (*options, *unchosen)


def undecided(entry: KeyEntry, parts: Sequence[str]) -> InputError:
    """The error for a key that names several options, and not whether one is enough."""
    return InputError(
        f"{entry.place}: item {entry.name} has key {entry.text}, which can be read in two ways. Write "
        f"{'+'.join(parts)} if people must mark all of these, or {'/'.join(parts)} if any one is enough. "
        f"If {entry.text} is itself one answer, list the item's answers in a column options."
    )


def settle_items(entries: Sequence[KeyEntry], used: Sequence[Set[str]]) -> list[Item]:
    """Give each entry its options. `used` is the canonical text in each one's column, less declared codes."""
    return [
        item_of(entry, options) for entry, options in zip(entries, settle_options(entries, used), strict=True)
    ]


def settle_options(entries: Sequence[KeyEntry], used: Sequence[Set[str]]) -> list[Scale]:
    """Each entry's options: those that it lists or counts, or else the run that all on its scale use."""
    keys = [set(map(canonical, entry.keys)) for entry in entries]
    numbers = FROM_ZERO if _counts_from_zero(entries, keys, used) else FROM_ONE
    has_roman = any(
        key <= set(ROMAN) and not labels.isdisjoint(ROMAN[1:4])
        for key, labels in zip(keys, used, strict=True)
    )
    scales = [_scale(key, labels, numbers, has_roman) for key, labels in zip(keys, used, strict=True)]
    runs = {}
    for scale in set(scales):
        alike = [
            at for at, other in enumerate(scales) if other == scale and not _is_worded(entries[at], scale)
        ]
        # A select-all question often has more options than the choices beside it.
        choices = [at for at in alike if not entries[at].select_all]
        runs[scale] = _run(scale, _union(used, choices), _union(keys, choices)), _union(used, alike)

    settled = []
    for entry, scale, key in zip(entries, scales, keys, strict=True):
        options, labels = runs[scale]
        if entry.select_all:
            options = _run(scale, labels | key, key)
        options = scale[: entry.n_options] if entry.n_options else options
        if key > set(options) and key <= set(scale) and not entry.n_options:
            options = _run(scale, key, key)
        if "".join(entry.keys).islower():
            options = tuple(label.lower() for label in options)
        settled.append(entry.options or options)
    return settled


def _is_worded(entry: KeyEntry, scale: Scale) -> bool:
    return entry.scored or not set(map(canonical, entry.options)) <= set(scale)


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


def _scale(keys: Set[str], used: Set[str], numbers: Scale, has_roman: bool) -> Scale:
    """The sequence that an item's labels come from."""
    for pair in PAIRS:
        # F is also the sixth letter, and a stray key is a slip: the column has to agree.
        if keys <= set(pair) and (pair[0] in used or used <= set(pair)):
            return pair
    if has_roman and keys <= set(ROMAN) and used.isdisjoint(LETTERS[:8]):
        return ROMAN
    digits, letters = (len(used & set(scale)) for scale in (numbers, LETTERS))
    if digits and not letters:
        return numbers
    if letters and not digits:
        return LETTERS
    return numbers if all(key.isdigit() for key in keys) else LETTERS


def _run(scale: Scale, used: Set[str], keys: Set[str]) -> Scale:
    """The unbroken run of labels in use. One unused label does not break it if the next is a chosen key."""
    size = 2
    while size < len(scale) and (scale[size] in used or used & keys & set(scale[size + 1 : size + 2])):
        size += 1
    return scale[:size]


def key_positions(entry: KeyEntry, options: Scale) -> tuple[int, ...]:
    """Where the entry's keys are among these options, with which it must agree."""
    if entry.is_undecided and len(entry.keys) > 1:
        raise undecided(entry, entry.keys)
    keys = set()
    for key in entry.keys:
        if (option := position(key, options)) is None:
            if len(marks := marks_in(key)) == len(set(marks)) > 1 and set(marks) <= set(options):
                raise undecided(entry, marks)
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
    return tuple(sorted(keys))


def item_of(entry: KeyEntry, options: Scale) -> Item:
    """The entry as a choice among these options."""
    return Item(
        entry.name,
        options,
        key_positions(entry, options),
        entry.block,
        entry.points,
        entry.scored,
        entry.lacks,
        # Listed words are all that the question offered. Other words are only those that people chose.
        n_options=entry.n_options if entry.scored or not set(map(canonical, options)) <= LABELS else None,
        model=entry.model,
        status=entry.status,
        options_known=entry.options_known is not False,
        has_marker=entry.max_score is not None,
        topic=entry.topic,
        wording=entry.wording,
        option_wording=entry.option_wording,
    )
