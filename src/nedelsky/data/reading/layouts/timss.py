"""TIMSS's two-digit marks: the first digit is the score, and the second a kind of answer."""

import re
from dataclasses import replace

from nedelsky.data.reading.codes import EMPTY_TEXTS, item_codes, meanings
from nedelsky.data.reading.labels import canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.text import listed

_SCORES = {"7": "0", "1": "1", "2": "2", "3": "3"}
_MARK = re.compile(f"[{''.join(_SCORES)}][0-9]")


def score_of_mark(mark: str) -> int | None:
    """None unless it is such a mark."""
    return int(_SCORES[mark[0]]) if _MARK.fullmatch(mark) else None


def timss(sheet: RawSheet) -> RawSheet | None:
    """Under TIMSS's codes, the sheet with scores in each scored item that holds only such marks."""
    if sheet.codes.preset != "timss" or (sheet.embedded_key.entries and not sheet.key.given):
        return None
    table, codes = sheet.table, {*item_codes(sheet.codes), *meanings(sheet.codes), *EMPTY_TEXTS}
    scored = [entry.name for entry in sheet.key.entries if entry.scored and (entry.max_score or 1) < 10]
    columns, names = list(table.columns), []
    for column in map(table.find, scored) if sheet.key.given else sheet.free_columns:
        if column is None:
            continue
        encoded = table.encoded(column)
        marks = {text: canonical(text) for text in encoded.texts if canonical(text) not in codes}
        if marks and all(map(_MARK.fullmatch, marks.values())):
            texts = [_SCORES[marks[text][0]] if text in marks else text for text in encoded.texts]
            columns[column] = encoded._replace(texts=texts)
            names.append(table.header[column])
    if not names:
        return None
    note = f"TIMSS's two-digit marks were read by their first digit, with 7 as 0, in {listed(names)}."
    return replace(sheet, table=replace(table, columns=tuple(columns))).noting(note)
