"""Select-all items, whose cells hold sets of options. Each set becomes a score."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

from nedelsky.data.items import Item, SelectAll
from nedelsky.data.reading.asking import about_code
from nedelsky.data.reading.codes import declaration
from nedelsky.data.reading.labels import LABELS, KeyEntry, canonical, padded, position, span, split_marks
from nedelsky.data.reading.marks import ItemColumn, ways_to_declare
from nedelsky.data.reading.scores import ScoredColumn, levelled
from nedelsky.data.reading.set_rules import BALANCED, RULES
from nedelsky.data.reading.wording import next_label
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import listed, natural, shortened

_BETWEEN = r"[,;|+\n]"


def sets_in(entry: KeyEntry, column: ItemColumn) -> dict[str, frozenset[str]]:
    """The options that each answer names, spelled as the key spells them."""
    known = entry.options or entry.keys
    texts = [text for text in column.encoded.texts if column.is_answer(text, known)]
    if not _in_words(entry):
        return {text: frozenset(_labels(text, known)) for text in texts}
    pieces = {text: _words(text, known) for text in texts}
    # Case tells options apart if they are as short as Aa and AA, or if someone marked both.
    cased = {
        word
        for words in pieces.values()
        for word in words
        if len(word) < 3 or len({other for other in words if canonical(other) == canonical(word)}) > 1
    }
    spellings = list(known)

    def spelled(word: str) -> str:
        at = position(word, spellings)
        if at is not None and (spellings[at] == word or word not in cased or entry.has_complete_options):
            return spellings[at]
        spellings.append(word)
        return word

    return {text: frozenset(map(spelled, pieces[text])) for text in sorted(texts)}


def with_set_options(entry: KeyEntry, named: Set[str]) -> KeyEntry:
    """If the entry is in words and lists no options, they are those that people `named`."""
    if entry.options or not _in_words(entry):
        return entry
    options = sorted({*named, *entry.keys}, key=lambda word: (natural(word), word))
    return replace(entry, options=padded(options, entry.n_options or 0))


def read_sets(
    table: Table, entry: KeyEntry, choice: Item, column: ItemColumn
) -> tuple[ScoredColumn, list[str]]:
    """Score a select-all entry's column, with any notes. `choice` is the entry with its options settled."""
    options, rule = choice.options, entry.select_all or ""
    labels = {option if _in_words(entry) else canonical(option): at for at, option in enumerate(options)}
    if code := next((label for label in map(canonical, options) if label in column.codes), None):
        raise InputError(
            f"{table.source}, column {entry.name}: {declaration(column.codes[code], code)} is also one of "
            f"the item's options, {span(options)}. Correct the code or the key's n_options."
        )
    sets, notes = sets_in(entry, column), []
    if strange := {text for text, marks in sets.items() if not marks or not marks <= labels.keys()}:
        unseen = {mark for text in strange for mark in sets[text]} - labels.keys()
        row, text = column.first_of(strange)
        if not _is_open(entry, unseen):
            raise about_code(
                f"{table.place(row, column.column)}: {shortened(text.strip(), 30)!r} is not a list of the "
                f"options {span(options)}. {ways_to_declare(text)} If it has other options, give the key "
                "a column n_options or options.",
                table.place(row, column.column),
                text,
                f"is not a list of the options {span(options)}",
            )
        notes.append(
            f"Options that nobody chose in the fitted sitting count as wrong: {listed(sorted(unseen))} in "
            f"{entry.name}. The first is in {table.place(row, column.column)}."
        )
    if not entry.n_options and entry.options_known is None:
        _refuse_doubt(entry, options, list(sets.values()))
    keys = {label for label, at in labels.items() if at in choice.keys}
    scores = {
        text: RULES[rule](len(marks & keys), len(marks - keys), len(keys), max(len(choice.distractors), 1))
        for text, marks in sets.items()
    }
    select_all = SelectAll(options, tuple(options[key] for key in choice.keys), rule)
    item = replace(choice, select_all=select_all, n_options=None, lacks=())
    return levelled(item, column, 1.0, scores, len(table)), notes


def _in_words(entry: KeyEntry) -> bool:
    known = list(map(canonical, entry.options or entry.keys))
    return not all(len(label) == 1 or label in LABELS for label in known)


def _labels(text: str, known: Sequence[str]) -> list[str]:
    """Labels may run together in any order, as in `CA` or `31`."""
    whole = {*map(canonical, known), *LABELS} - ({"10"} if "0" in known else set())
    marks = map(canonical, split_marks(re.sub(r"\.0+$", "", text.strip())))
    return [label for mark in marks for label in ([mark] if mark in whole else mark)]


def _words(text: str, known: Sequence[str]) -> list[str]:
    """The answers in a cell. One that is `known` may itself hold a separator."""
    text = text.strip()
    if position(text, known) is None and re.fullmatch(r"[(\[{].*[)\]}]", text, re.DOTALL):
        text = text[1:-1]
    whole = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    pattern = rf"""\s*(?:['"]?({whole})['"]?|([^,;|+\n]+?))\s*(?:{_BETWEEN}|$)"""
    found = (word or other.strip("'\" ") for word, other in re.findall(pattern, text, re.IGNORECASE))
    return [piece for word in found if word for piece in _unjoined(word, known)]


def _unjoined(word: str, known: Sequence[str]) -> list[str]:
    """Split `Oslo and Rome` or `Oslo/Rome`, if every part is a known answer."""
    parts = re.split(r"(?i)\s+and\s+|\s*[/&]\s*", word)
    are_known = position(word, known) is None and all(position(part, known) is not None for part in parts)
    return parts if are_known else [word]


def _is_open(entry: KeyEntry, unseen: Set[str]) -> bool:
    """Whether these could be options that a fitted model's sheets did not show."""
    is_saved = entry.options_known is not None
    return is_saved and bool(unseen) and (_in_words(entry) or unseen == {next_label(entry.options)})


def _refuse_doubt(entry: KeyEntry, options: Sequence[str], sets: Sequence[frozenset[str]]) -> None:
    """Stop where the scores depend on options that only the sheets suggest."""
    if entry.select_all == BALANCED:
        raise InputError(
            f"{entry.place}: by the rule {BALANCED}, a wrong mark on item {entry.name} costs more the fewer "
            f"options it has, which may be {len(options)} or more. Give the key a column n_options."
        )
    if entry.select_all != "right-minus-wrong" or not _in_words(entry):
        return
    together: dict[tuple[bool, ...], str] = {}
    for option in (option for option in options if option not in entry.keys):
        if (other := together.setdefault(tuple(option in marks for marks in sets), option)) != option:
            raise InputError(
                f"{entry.place}: in item {entry.name}, {other} and {option} are always marked together, so "
                "they could be two wrong answers or one. List the item's answers in a key column options."
            )
