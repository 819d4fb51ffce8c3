"""The microdata of Brazil's ENEM: for each area, a booklet, a string of answers and a string of keys."""

from dataclasses import replace

import polars as pl

from nedelsky.data.items import Cell
from nedelsky.data.reading.codes import RESERVED_CODES
from nedelsky.data.reading.key import keyed
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import ExportedItems, exported
from nedelsky.data.reading.layouts.fixed_width import longest
from nedelsky.data.reading.layouts.strings import characters
from nedelsky.errors import InputError
from nedelsky.readers import ABSENT, Table
from nedelsky.text import counted, fold, keyword, listed

_ANSWERS = "TX_RESPOSTAS_"
# The languages paper opens with five items in English and five in Spanish, of which each person has one set.
_FOREIGN, _LANGUAGES = 5, "LC"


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
    booklets, present = booklets.str.replace(r"\.0$", ""), answers != ""
    if language:
        booklets = booklets + "-" + language[0].str.head(1)
        whole = longest(keys)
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
    columns = characters(
        answers.str.pad_end(width, ABSENT), width, {".": "", "*": RESERVED_CODES[Cell.MULTIPLE]}
    )
    notes = (
        [f"{counted(absent, 'row')} with no answers in {area} count as absent."]
        if (absent := int((~present).sum()))
        else []
    )
    found = ExportedItems(entries, {f"Q{at}": column for at, column in enumerate(columns, start=1)}, notes)
    sheet = replace(sheet, table=table.swapping([], {"booklet": booklets}), version="booklet")
    return exported(
        sheet,
        f"ENEM ({area})",
        found,
        used=used[:2],
        ids=table.first_of("NU_INSCRICAO", "NU_SEQUENCIAL"),
        aliases={},
    )


def _area(table: Table, wanted: str | None) -> str | None:
    areas = [name[len(_ANSWERS) :].upper() for name in table.header if name.upper().startswith(_ANSWERS)]
    chosen = [area for area in areas if wanted is None or fold(wanted) in map(fold, (area, _ANSWERS + area))]
    if areas and len(chosen) != 1:
        raise InputError(
            f"{table.source} has answers for the areas {listed(areas)}, which are separate tests. "
            f"Choose one, as in {keyword('answers', areas[-1])}."
        )
    return chosen[0] if chosen else None


def _one_language(strings: pl.Series, is_spanish: pl.Series, whole: int) -> pl.Series:
    """A key has both languages. In some years the answers have too, with 9s for the other one."""
    chosen = strings.str.slice(_FOREIGN).zip_with(
        is_spanish, strings.str.head(_FOREIGN) + strings.str.slice(2 * _FOREIGN)
    )
    return chosen.zip_with(strings.str.len_chars() == whole, strings)
