"""The microdata of Brazil's ENEM: for each area, a booklet, a string of answers and a string of keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from nedelsky.data.items import Cell
from nedelsky.data.reading.codes import RESERVED_CODES
from nedelsky.data.reading.key import is_annulled, keyed
from nedelsky.data.reading.labels import KeyEntry, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import ExportedItems, exported
from nedelsky.data.reading.layouts.fixed_width import longest
from nedelsky.data.reading.layouts.strings import characters
from nedelsky.errors import Answer, InputError, asking
from nedelsky.readers import ABSENT, Table
from nedelsky.text import counted, fold, keyword, listed

_ANSWERS = "TX_RESPOSTAS_"
# The languages paper opens with five items in English and five in Spanish, of which each person has one set.
_FOREIGN, _LANGUAGES = 5, "LC"
_PAPER_LENGTH = 45


def enem(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    if (area := _area(table, sheet.options.get("answers"))) is None:
        return None
    names = [
        _ANSWERS + area,
        f"TX_GABARITO_{area}",
        f"CO_PROVA_{area}",
        *["TP_LINGUA"] * (area == _LANGUAGES),
    ]
    used = [column for column in map(table.find, names) if column is not None]
    if len(used) < len(names):
        raise InputError(
            f"{table.source} looks like ENEM's microdata, so it needs the columns {listed(names)}."
        )
    answers, keys, booklets, *language = map(table.text, used)
    keys = keys.str.to_uppercase()
    # Someone who was absent (0) or sent out (2) may have a string of dots, as a blank sheet does.
    is_away = table.text(table.find(f"TP_PRESENCA_{area}")).str.contains("^[02]")
    present = (answers != "") & ~(is_away & answers.str.contains("^[.9]*$"))
    booklets, answers = booklets.str.replace(r"\.0$", ""), answers.set(~present, "")
    if language:
        whole = _length_with_both_languages(sheet, booklets.filter(present), keys.filter(present))
        booklets = booklets + "-" + language[0].str.head(1)
        answers, keys = (
            _one_language(each, language[0].str.starts_with("1"), whole) for each in (answers, keys)
        )
    if len(odd := (present & (answers.str.len_chars() != keys.str.len_chars())).arg_true()):
        raise InputError(f"{table.place(odd[0], used[0])}: the answers and the key differ in length.")

    versions = pl.DataFrame({"booklet": booklets, "key": keys}).with_row_index().filter(present)
    versions = versions.unique(["booklet", "key"], keep="first", maintain_order=True)
    if len(clashes := versions.filter(~pl.col("booklet").is_first_distinct())):
        raise InputError(
            f"{table.place(clashes['index'][0], used[1])}: an earlier row has this booklet with another key."
        )
    entries = [
        replace(keyed(table.place(row, used[1]), f"Q{at}", key, booklet), n_options=5)
        for row, booklet, text in versions.rows()
        for at, key in enumerate(text, start=1)
    ]
    width = longest(keys.filter(present))
    answers = answers.str.pad_end(width, ABSENT)
    notes = []
    if absent := int((~present).sum()):
        notes.append(f"{counted(absent, 'row')} with no answers in {area} count as absent.")
    for entry in _annulled_in_some(sheet, entries):
        entries.remove(entry)
        at = int(entry.name.removeprefix("Q"))
        without = answers.str.head(at - 1) + ABSENT + answers.str.slice(at)
        answers = without.zip_with(booklets == entry.version, answers)
        notes.append(f"Booklet {entry.version} has {entry.name} annulled, so it counts only in the others.")
    columns = characters(answers, width, {".": "", "*": RESERVED_CODES[Cell.MULTIPLE]})
    found = ExportedItems(entries, {f"Q{at}": column for at, column in enumerate(columns, start=1)}, notes)
    sheet = replace(sheet, table=table.swapping([], {"booklet": booklets}), version="booklet")
    return exported(
        sheet,
        f"ENEM ({area})",
        found,
        used=used[:2],
        ids=table.first_of("NU_INSCRICAO", "NU_SEQUENCIAL"),
        # Columns such as Q001 and NU_NOTA_COMP1 end in the same numbers.
        aliases={str(at): f"Q{at}" for at in range(1, width + 1)},
    )


def _area(table: Table, wanted: str | None) -> str | None:
    areas = [name[len(_ANSWERS) :].upper() for name in table.header if name.upper().startswith(_ANSWERS)]
    chosen = [area for area in areas if wanted is None or fold(wanted) in map(fold, (area, _ANSWERS + area))]
    if areas and len(chosen) != 1:
        raise asking(
            f"{table.source} has answers for the areas {listed(areas)}, which are separate tests. "
            f"Choose one, as in {keyword('answers', areas[-1])}.",
            f"{table.source} holds several tests. Which should be analysed?",
            [Answer(f"The area {area}", {"answers": area}) for area in areas],
        )
    return chosen[0] if chosen else None


def _annulled_in_some(sheet: RawSheet, entries: Sequence[KeyEntry]) -> list[KeyEntry]:
    """The annulled entries of items that count in another booklet, or in the saved model."""
    items = {(each.version, f"Q{each.question}"): each.item for each in sheet.codes.versions}
    placed = [(entry, items.get((canonical(entry.version), entry.name))) for entry in entries]
    counting = {item for entry, item in placed if item and not is_annulled(entry)}
    counting.update(sheet.key.names if sheet.key.saved else ())
    return [entry for entry, item in placed if is_annulled(entry) and item in counting]


def _length_with_both_languages(sheet: RawSheet, booklets: pl.Series, keys: pl.Series) -> int:
    """The length of a string that has both. The keys of 2020's digital booklets have only one."""
    lengths = Counter(each.version for each in sheet.codes.versions)
    if mapped := [lengths[version] for each in booklets.unique() if (version := f"{each}-0") in lengths]:
        return max(mapped) + _FOREIGN
    length = longest(keys)
    pairs = pl.DataFrame({"booklet": booklets, "key": keys}).filter(keys.str.len_chars() == length).unique()
    has_one = length == _PAPER_LENGTH or pairs["booklet"].is_duplicated().any()
    return length + _FOREIGN if has_one else length


def _one_language(strings: pl.Series, is_spanish: pl.Series, whole: int) -> pl.Series:
    """A key has both languages. In some years the answers have too, with 9s for the other one."""
    chosen = strings.str.slice(_FOREIGN).zip_with(
        is_spanish, strings.str.head(_FOREIGN) + strings.str.slice(2 * _FOREIGN)
    )
    return chosen.zip_with(strings.str.len_chars() == whole, strings)
