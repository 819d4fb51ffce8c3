"""Canvas's Student Analysis. Each question's column of answers is followed by one of points."""

import re

import polars as pl

from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.exports import Question, attempts, exported, keyed_by_points, unless
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.text import shortened


def canvas(sheet: RawSheet) -> RawSheet | None:
    header = sheet.table.header
    columns = [column for column, name in enumerate(header[:-1]) if re.match(r"\d+ ?:", name)]
    if not any(re.fullmatch(r"\d+([.,]\d*)?", header[column + 1]) for column in columns):
        return None
    ids, attempt = sheet.table.first_of("id", "sis_id"), sheet.table.find("attempt")
    if ids is not None:
        when = sheet.table.text(ids if attempt is None else attempt)
        sheet = attempts(sheet, sheet.table.text(ids), when.cast(pl.Float64, strict=False))
    table, questions, aliases = sheet.table, [], dict[str, str]()
    for column in columns:
        name, answers, points = (
            shortened(" ".join(header[column].split())),
            table.text(column),
            table.text(column + 1),
        )
        questions.append(
            Question(name, unless((answers == "") & (points == ""), answers), as_numbers(points))
        )
        aliases |= dict.fromkeys([header[column], name.partition(":")[0]], name)
    found = keyed_by_points(table.source, questions, exact=True)
    return exported(
        sheet, "Canvas", found, used={*columns, *(at + 1 for at in columns)}, ids=ids, aliases=aliases
    )
