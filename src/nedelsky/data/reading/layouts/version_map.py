"""Reads where each version of an exam has the items."""

import re

import polars as pl

from nedelsky.data.items import MAX_OPTIONS, Placement
from nedelsky.data.reading.labels import USUAL_LABELS, canonical, split_marks
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import fold

_COLUMNS = ("version", "question", "item")
_ENEM = ("CO_PROVA", "CO_POSICAO", "CO_ITEM")
_ENEM_LANGUAGES = ("TP_LINGUA", "TP_VERSAO_DIGITAL")


def read_version_map(source: TableSource) -> tuple[Placement, ...]:
    table = read_table(source, "the version map", (*_COLUMNS, *_ENEM))
    if table.find(_ENEM[0]) is not None:
        return _of_enem(table)
    text, column = filled_columns(table, _COLUMNS, _COLUMNS), table.find("options")
    orders = table.text(column).to_list()
    placements, seen = [], dict[tuple[str, str, str], int]()
    for row, (version, question, item, order) in enumerate(zip(*text.values(), orders, strict=True)):
        for kind, name in (("question", question), ("item", item)):
            if (earlier := seen.setdefault((canonical(version), kind, fold(name)), row)) != row:
                raise InputError(
                    f"{table.place(row)}: version {version} already has {kind} {name}, on row "
                    f"{table.lines[earlier]}. Correct one of the two."
                )
        marks = split_marks(order.upper())
        options = tuple(map(canonical, marks[0] if len(marks) == 1 else marks))
        if (
            len(set(options)) < len(options)
            or len(options) == 1
            or len(options) > MAX_OPTIONS
            or not USUAL_LABELS.issuperset(options)
        ):
            raise InputError(
                f"{table.place(row, column)}: {order[:30]} must list each of the item's options once, in "
                "the order "
                "that this version prints them, such as CADB."
            )
        placements.append(Placement(canonical(version), _number(question), _number(item), options))
    return tuple(placements)


def _number(name: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", name)


def _of_enem(table: Table) -> tuple[Placement, ...]:
    """ITENS_PROVA numbers the items of the whole day. A booklet with two languages is two versions."""
    booklets, positions, items = filled_columns(table, _ENEM, _ENEM).values()
    languages, digital = (table.text(table.find(name)).str.head(1) for name in _ENEM_LANGUAGES)
    rows = pl.DataFrame({"booklet": booklets, "at": positions, "item": items, "language": languages})
    # A digital languages booklet of 2020 lists even its common items once for each language.
    is_common = (pl.col("language") == "") & (pl.col("language") != "").any().over("booklet")
    rows = rows.with_columns(language=pl.when(is_common).then(digital).otherwise("language"))
    rows = rows.sort(pl.col("at").cast(pl.Float64, strict=False), maintain_order=True)
    return tuple(
        Placement(canonical(str(booklet)) + (language and f"-{language}"), str(number), item)
        for (booklet,), of_booklet in rows.group_by("booklet", maintain_order=True)
        for language in sorted(set(of_booklet["language"]) - {""}) or [""]
        for number, item in enumerate(
            of_booklet.filter(pl.col("language").is_in(["", language]))["item"], start=1
        )
    )
