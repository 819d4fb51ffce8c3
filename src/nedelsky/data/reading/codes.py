"""The texts that stand for cells that are not options. Surveys' codes collide, so none is ever guessed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from nedelsky.data.items import Cell, Codes
from nedelsky.data.reading.blanks import check_blank
from nedelsky.data.reading.labels import KeyEntry, canonical
from nedelsky.data.reading.options import Code, ReadingOptions
from nedelsky.errors import InputError, choose
from nedelsky.readers import ABSENT
from nedelsky.text import keyword, literal

# How R, pandas, databases and Excel write an empty cell.
EMPTY_TEXTS = {"", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL"}
RESERVED_CODES = {kind: ABSENT + kind.name for kind in Cell} | {Cell.NOT_ADMINISTERED: ABSENT}
"""What a layout writes in a cell whose kind its file makes plain."""

PRESETS = {
    "naep": Codes(("8",), ("9",), ("0",)),
    "timss": Codes(("9", "99"), ("6", "96"), ("7", "90"), ("8", "98")),
    "pisa-2009": Codes(("9",), ("r",), ("8",), ("7",)),
}
# PISA also publishes its items already scored. There an omit is a 0, and 8 has another meaning.
_PISA_SCORED = Codes(not_reached=("8",), not_administered=("7",))


def declaration(kind: Cell, code: str | None = None) -> str:
    """How a message names the argument that declares a kind of cell, alone or with a `code`."""
    name = kind.name.lower()
    return f"`{name}`" if code is None else keyword(name, literal(code))


def declare(options: ReadingOptions, saved: Codes) -> Codes:
    """The `saved` codes and those in the options. A code that is given again takes its new meaning."""

    def texts(code: Code) -> tuple[str, ...]:
        if isinstance(code, Iterable) and not isinstance(code, str):
            return tuple(str(one).strip() for one in code)
        return () if code is None else (str(code).strip(),)

    named: Mapping[str, Any] = options
    given = {name: texts(named.get(name)) for name in (kind.name.lower() for kind in Cell)}
    taken = {canonical(text) for new_codes in given.values() for text in new_codes}
    merged: dict[str, Any] = {
        name: (*(text for text in getattr(saved, name) if canonical(text) not in taken), *new_codes)
        for name, new_codes in given.items()
    }
    check_blank(blank := options.get("blank") or saved.blank)
    if preset := options.get("codes") or saved.preset:
        # These surveys have a code for every kind of unanswered item, so an empty cell was not given.
        preset, blank = choose("set of codes", preset.lower(), PRESETS), blank or "not-administered"
    return replace(saved, **merged, blank=blank, preset=preset)


def meanings(codes: Codes) -> dict[str, Cell]:
    """The kind of cell that each canonical code stands for, apart from the preset's."""
    kinds = {text: kind for kind, text in RESERVED_CODES.items()}
    for kind in Cell:
        for text in getattr(codes, kind.name.lower()):
            if (other := kinds.setdefault(canonical(text), kind)) != kind:
                raise InputError(
                    f"The code {text} is given to both {declaration(other)} and {declaration(kind)}. "
                    "Choose one."
                )
    return kinds


def item_codes(codes: Codes) -> set[str]:
    """Every text that was declared as a code, by itself or with a survey's, in canonical form."""
    preset = meanings(PRESETS[codes.preset]) if codes.preset else {}
    return {*meanings(codes), *preset} - {*RESERVED_CODES.values(), ""}


def with_preset(
    declared: Mapping[str, Cell], preset: str | None, entry: KeyEntry, texts: Collection[str]
) -> Mapping[str, Cell]:
    """The codes of one item, whose column has these texts."""
    if preset is None:
        return declared
    usual, texts = meanings(PRESETS[preset]), set(map(canonical, texts))
    if preset == "timss":
        # An item with six options or more has the two-digit codes, and 6 is one of its options.
        size = len(entry.options) or entry.n_options or 0
        if size > 5 or (not size and not {"90", "96", "98", "99"}.isdisjoint(texts)):
            usual = {text: kind for text, kind in usual.items() if len(text) == 2}
        elif not size and {"5", "6"} <= texts and {"7", "8", "9"}.isdisjoint(texts):
            raise InputError(
                f"{entry.place}: in item {entry.name}, 6 could be an option or the code for not reached. "
                "Give the key a column n_options."
            )
    elif (
        preset == "pisa-2009"
        and (entry.scored or "0" in texts or not entry.keys)
        and texts.isdisjoint({"9", "R"})
    ):
        usual = meanings(_PISA_SCORED)
    return {**usual, **declared}
