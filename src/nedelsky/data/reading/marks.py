"""From the text in a cell to an option or a `Cell`."""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Ints
from nedelsky.data.items import Cell, Item
from nedelsky.data.matrix import SPARSE, CellMatrix
from nedelsky.data.reading.asking import about_code
from nedelsky.data.reading.codes import EMPTY_TEXTS, declaration
from nedelsky.data.reading.labels import PAIRS, KeyEntry, canonical, marks_in, position, span
from nedelsky.data.reading.wording import as_word, next_label
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import listed, shortened
from nedelsky.threads import in_parallel, runs

# Stand-ins, below every `Cell`, for cells that need a second look.
_EMPTY, _STRAY, _UNKNOWN, _UNSEEN = -5, -6, -7, -8
# Too few cells to show that sheets are of another exam.
_FEW = 10


class ItemColumn(NamedTuple):
    """One item's column.

    Attributes:
        column: Its number in the table.
        encoded: Its cells.
        codes: The codes that hold for it.
        levels: For a scored item, the level of each of the `answers`.
        strays: Labels beyond the item's options, whose marks are strays rather than errors.
        keeps_case: Whether it holds words of which there may be others, so that `aa` is not `AA`.
        unseen: The option that stands for any such other word, if the options are a fitted model's.
    """

    column: int
    encoded: EncodedColumn
    codes: Mapping[str, Cell]
    levels: Mapping[str, int] | None = None
    strays: frozenset[str] = frozenset()
    keeps_case: bool = False
    unseen: int | None = None

    @property
    def answers(self) -> list[str]:
        """The texts that are neither codes nor blanks."""
        return [text for text in self.encoded.texts if _blank(text, self.codes) is None]

    def is_answer(self, text: str, known: Collection[str] = ()) -> bool:
        """Whether it is one in a column of words. `Na` is, but `NA` only if it is among the `known` ones."""
        blank, word = _blank(text, self.codes), text.strip()
        is_word = word.isalpha() and word.istitle()
        return blank is None or (blank == _EMPTY and bool(word) and (is_word or word in known))

    def words(self, known: Collection[str]) -> set[str]:
        """The different answers, if the column were one of words."""
        return {as_word(text) for text in self.encoded.texts if self.is_answer(text, known)}

    def option(self, text: str, item: Item) -> int | None:
        """Which of the item's options the text is."""
        at = position(text, item.options)
        if at is None or as_word(text) == as_word(item.options[at]):
            return at
        # Beside the answer Na, an NA is still an empty cell.
        return None if self.keeps_case or canonical(text) in EMPTY_TEXTS else at

    def expecting(self, entry: KeyEntry, item: Item) -> ItemColumn:
        """The same column, ready for answers that the item's options may lack."""
        if not entry.options or entry.has_complete_options or entry.scored or entry.select_all:
            return self
        is_saved, following = entry.options_known is not None, next_label(item.options)
        if following or set(map(canonical, item.options)) in map(set, PAIRS):
            return self._replace(strays=frozenset([following] if following and is_saved else []))
        unseen = item.distractors[-1] if is_saved and item.distractors else None
        return self._replace(keeps_case=any(len(option) > 1 for option in item.options), unseen=unseen)

    def first_of(self, texts: Set[str]) -> tuple[int, str]:
        """The first row that holds one of these texts, and its text."""
        every, codes, rows = self.encoded
        cells = np.flatnonzero(np.array([text in texts for text in every]).take(codes))
        cell = cells[0 if rows is None else rows[cells].argmin()]
        return int(cell if rows is None else rows[cell]), every[codes[cell]]

    @property
    def used(self) -> set[str]:
        """The `answers`, in canonical form."""
        return set(map(canonical, self.answers))


class DecodedCells(NamedTuple):
    """The items' columns, as numbers.

    Attributes:
        matrix: Each cell's option or `Cell`.
        empty: Which cells had no text. They are `Cell.OMITTED` until they are classified.
        recorded: The multiple marks, as in `Responses.marks`.
        notes: On marks for options that the item does not have.
    """

    matrix: CellMatrix
    empty: Bools
    recorded: Ints
    notes: list[str]


def decode(
    table: Table, columns: Sequence[ItemColumn], items: Sequence[Item], *, compact: bool
) -> DecodedCells:
    """Turn the items' text into cells. With `compact`, a large bank is never laid out in full."""
    anywhere = {canonical(option) for item in items if not item.scored for option in item.options}
    anywhere.update(*(column.strays for column in columns))
    lookups, recorded = [], [np.zeros((0, 3), int)]
    for number, (item, column) in enumerate(zip(items, columns, strict=True)):
        encoded, codes, levels = column.encoded, column.codes, column.levels
        if levels is not None:
            lookups.append(
                np.array([levels.get(text, _blank(text, codes)) for text in encoded.texts], np.int8)
            )
            continue
        if clash := next((label for label in map(canonical, item.options) if label in codes), None):
            raise InputError(
                f"{table.source}, column {item.name}: {declaration(codes[clash], clash)} is also one of "
                f"the item's options, {span(item.options)}. Correct the code or the key's n_options."
            )
        read = [_meaning(text, item, column, anywhere) for text in encoded.texts]
        cells, bits = np.array(read, int).reshape(-1, 2).T
        lookups.append(cells.astype(np.int8))
        if bits.any():
            persons, options = encoded.where(bits), bits.take(encoded.codes)
            recorded.append(np.column_stack([persons, np.full(len(persons), number), options[options > 0]]))

    def holding(kind: int) -> dict[int, Ints]:
        """The rows that have this stand-in, for each item that has any. The earliest comes first."""
        rows = {
            n: columns[n].encoded.where(lookup == kind) for n, lookup in enumerate(lookups) if kind in lookup
        }
        return dict(sorted(rows.items(), key=lambda each: int(each[1].min())))

    for number, rows in holding(_UNKNOWN).items():
        raise _undeclared(table, int(rows.min()), columns[number].column, items[number])
    notes = []
    for kind, note in (
        (_STRAY, "Marks for an option that the item does not have count as multiple marks"),
        (_UNSEEN, "Answers that nobody chose when the model was fitted count as wrong"),
    ):
        if found := holding(kind):
            (number, rows), n_cells = next(iter(found.items())), sum(map(len, found.values()))
            place = table.place(rows.min(), columns[number].column)
            if kind == _UNSEEN and 2 * n_cells > max(
                _FEW, sum(len(c.encoded.codes) for c in columns if c.unseen is not None)
            ):
                text = table.text(columns[number].column)[int(rows.min())]
                raise InputError(
                    f"{place}: {shortened(text)!r} is not one of the "
                    f"model's options, {span(items[number].options)}, and nor are most other answers. These "
                    "sheets seem to be of another exam, or to spell its answers in another way."
                )
            names = listed([items[n].name for n in sorted(found)])
            notes.append(f"{note}: {n_cells:,} in {names}. The first is in {place}.")
    for lookup, column in zip(lookups, columns, strict=True):
        lookup[lookup == _STRAY], lookup[lookup == _UNSEEN] = Cell.MULTIPLE, column.unseen or 0
    matrix = _assembled([each.encoded for each in columns], lookups, len(table), compact)
    empty = matrix.answers == _EMPTY
    np.copyto(matrix.answers, Cell.OMITTED.value, where=empty)
    marks = np.concatenate(recorded)
    return DecodedCells(matrix, empty, marks[np.argsort(marks[:, 0], kind="stable")], notes)


def _assembled(
    columns: Sequence[EncodedColumn], lookups: Sequence[Ints], n_persons: int, compact: bool
) -> CellMatrix:
    sizes = [len(column.codes) for column in columns]
    if compact and sum(sizes) <= SPARSE * n_persons * len(columns):
        persons = np.concatenate(
            [np.arange(n_persons) if each.rows is None else each.rows for each in columns]
        )
        cells = np.concatenate(
            [lookup.take(each.codes) for lookup, each in zip(lookups, columns, strict=True)]
        )
        order, items = (
            np.argsort(persons, kind="stable"),
            np.arange(len(columns), dtype=np.uint16).repeat(sizes),
        )
        return CellMatrix.of_list(persons[order], items[order], cells[order], n_persons, len(columns))
    by_item, cells = (
        np.empty((len(columns), n_persons), np.int8),
        np.empty((n_persons, len(columns)), np.int8),
    )

    def look_up(item: int) -> None:
        _, codes, rows = columns[item]
        if rows is not None:
            by_item[item] = Cell.NOT_ADMINISTERED
        by_item[item, slice(None) if rows is None else rows] = lookups[item].take(codes)

    list(in_parallel(look_up, range(len(columns))))
    list(in_parallel(lambda persons: np.copyto(cells[persons], by_item[:, persons].T), runs(*cells.shape)))
    return CellMatrix(cells, None)


def _blank(text: str, codes: Mapping[str, Cell]) -> int | None:
    """The cell that a code or an empty text stands for."""
    if (text := canonical(text)) and text in codes:
        return codes[text]
    return _EMPTY if text in EMPTY_TEXTS else None


def _meaning(text: str, item: Item, column: ItemColumn, anywhere: Set[str]) -> tuple[int, int]:
    """The cell and, if it is a multiple mark that names the item's options, a bit for each of them."""
    if (option := column.option(text, item)) is not None:
        return option, 0
    if column.unseen is not None and column.is_answer(text):
        return _UNSEEN, 0
    if (blank := _blank(text, column.codes)) is not None:
        return blank, 0
    text = canonical(text)
    if text in anywhere:
        return _STRAY, 0
    marks = marks_in(text)
    if not (1 < len(marks) == len(set(marks)) and anywhere >= set(marks)):
        return _UNKNOWN, 0
    options = [option for mark in marks if (option := position(mark, item.options)) is not None]
    return Cell.MULTIPLE, sum(1 << option for option in options) if len(options) == len(marks) else 0


def ways_to_declare(text: str) -> str:
    """Advice on a cell that may hold a code."""
    *others, last = (declaration(kind, _as_code(text)) for kind in Cell)
    return f"If it is a code, declare it with {', '.join(others)} or {last}."


def _as_code(text: str) -> str:
    shown = shortened(text, 30)
    return canonical(shown) if canonical(shown).isdigit() else shown


def _undeclared(table: Table, row: int, column: int, item: Item) -> InputError:
    code = _as_code(text := table.text(column)[row])
    return about_code(
        f"{table.place(row, column)}: {code if code.isalnum() else repr(code)} is not one of the options "
        f"{span(item.options)}. {ways_to_declare(text)} If it is an option, give the key a column n_options "
        "or options.",
        table.place(row, column),
        text,
        f"is not one of the options {span(item.options)}",
    )
