"""The reading options, declared once."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from nedelsky.errors import Answer, InputError, choose
from nedelsky.text import fold

type Code = str | int | Sequence[str | int] | None
type MissingCodes = Mapping[str, Code | float | Sequence[float]] | str | Sequence[str] | None
# `Any` stands for a frame of any library.
type TableSource = str | os.PathLike[str] | Any


class ReadingOptions(TypedDict, total=False):
    """What `read` and `Responses.from_frame` may be told. None is the same as leaving an option out.

    Attributes:
        omitted, not_reached, multiple, not_administered: The code, or codes, for each kind of cell.
        codes: The survey whose codes the sheet uses: "naep", "timss" or "pisa-2009".
        blank: What an empty cell is, "unanswered" or "not-administered". Left out, it is unanswered, but
            blanks in a booklet pattern are refused.
        id, group, weight, booklet, cluster: The names of those columns. One called `id` needs no naming.
        room: The column that says where each person sat. `copying` compares only people in the same room.
        covariates: The names of the columns that describe each person.
        missing_codes: For a covariate or the weight, the codes that stand for a missing value, in place of
            those that would be inferred: `{"books": [8, 9], "age": []}`, or `["books=8/9", "age=none"]`.
        replicates: The names of the columns of replicate weights, or the one prefix that they share.
        zone, zone_half: The columns of each person's jackknife zone and their half of it, such as TIMSS's
            JKZONE and JKREP. Replicate weights are built from them.
        design: A file or frame with the columns `booklet,block,position,item`. It needs `booklet`.
        ignore: The names of columns that are not items, where no key names the items.
        elements: A file or frame with the columns `item,option,element`: what each distractor lacks.
        crossed: A file or frame laid out like the sheet, whose cells list the options crossed out.
        version_map: A file or frame with the columns `version,question,item,options`.
        sheet: The workbook's sheet.
        encoding: The code page, such as "cp1251", of every text file that is not Unicode, the key's included.
        answers: The column that holds each person's answers as one string.
        id_width: In a file of answer strings, the number of characters before the first answer.
        attempts: Which of a student's attempts count: "first", "last" or "all".
    """

    omitted: Code
    not_reached: Code
    multiple: Code
    not_administered: Code
    codes: str | None
    blank: str | None
    id: str | None
    group: str | None
    weight: str | None
    booklet: str | None
    cluster: str | None
    room: str | None
    covariates: str | Sequence[str] | None
    missing_codes: MissingCodes
    replicates: str | Sequence[str] | None
    zone: str | None
    zone_half: str | None
    design: TableSource | None
    ignore: str | Sequence[str] | None
    elements: TableSource | None
    crossed: TableSource | None
    version_map: TableSource | None
    sheet: str | None
    encoding: str | None
    answers: str | None
    id_width: int | None
    attempts: str | None


def answered(reading: Mapping[str, Any], answer: Answer) -> dict[str, Any]:
    """Add the answer to an `AmbiguityError` to the options with which reading stopped.

    Args:
        reading: The options so far. They are not changed.
        answer: The one that was chosen.

    Returns:
        The options with which to read again. Codes and lists of columns join the earlier ones.
    """
    merged = dict(reading)
    for name, value in answer.reading.items():
        if name == "missing_codes":
            merged[name] = codes_by_column(reading.get(name))
            for column, codes in codes_by_column(value).items():
                merged[name][column] = _joined(merged[name].get(column), codes)
        else:
            merged[name] = _joined(reading.get(name), value) if isinstance(value, list | tuple) else value
    return merged


def codes_by_column(given: MissingCodes) -> dict[str, list[str]]:
    """The option `missing_codes`, in whichever form it was given."""
    if isinstance(given, Mapping):
        return {name: [str(code).strip() for code in _several(codes)] for name, codes in given.items()}
    stated: dict[str, list[str]] = {}
    for setting in _several(given):
        name, _, text = str(setting).rpartition("=")
        if not name:
            raise InputError(
                f"`missing_codes` is {setting}, but must name a column and its codes, "
                "as in books=9, books=8/9 or age=none."
            )
        codes = [] if fold(text) == "none" else re.split("[/,;]", text)
        stated.setdefault(name, []).extend(map(str.strip, codes))
    return stated


def _several(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _joined(earlier: object, more: object) -> list[object]:
    return list(dict.fromkeys([*_several(earlier), *_several(more)]))


def check_names(options: Mapping[str, object]) -> None:
    """Python lets any keyword through `**options`, and a misspelt one must not pass for left out."""
    for name in options:
        choose("reading option", name, ReadingOptions.__annotations__)
