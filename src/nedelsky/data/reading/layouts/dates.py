"""Puts attempts in order by their dates, which platforms write in the language of whoever downloads them."""

import re
from datetime import datetime

import polars as pl

# How the months begin in the Germanic and Romance languages, and in Polish, Russian and Turkish.
_MONTHS = (
    "j[aä]n|ene|gen|ian|sty|янв|oca",
    "f[eé][bv]|lut|фев|şub",
    "m[aä]r(?!r)|maa|mrt|мар",
    "a[pbv]r|kwi|апр|nis",
    "ma[yijg]|mei|ма[яй]",
    "jun|juin|giu|iun|cze|июн|haz",
    "jul|juil|lug|iul|lip|июл|tem",
    "aug|ago|aoû|sie|авг|ağu",
    "se[pt]|wrz|сен|eyl",
    "o[ckut]t|paź|окт|eki",
    "no[vi]|lis|ноя|kas",
    "d[eéi][czs]|gru|дек|ara",
)
_TIME = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?")
_MORNING, _AFTERNOON = r"\ba\.? ?m\b|午前|上午|오전", r"\bp\.? ?m\b|午後|下午|오후"


def readings(texts: pl.Series, student: pl.Series) -> list[pl.Series]:
    """For each way in which all the texts can be read, values that put each student's in order."""
    if not (numbers := texts.cast(pl.Float64, strict=False)).has_nulls():
        return [numbers]
    # A month with an unknown name does no harm, if all of a student's attempts are in it.
    words = pl.DataFrame({"who": student, "words": texts.str.replace_all(r"(?i)[\d\W]|\b[ap]m\b", "")})
    same_words = words.select(pl.col("words").n_unique().over("who") == 1).to_series()
    ways = (
        [_moment(text.casefold(), day_first, same) for text, same in zip(texts, same_words, strict=True)]
        for day_first in (True, False)
    )
    return [pl.Series(moments) for moments in ways if None not in moments]


def _moment(text: str, day_first: bool, in_any_month: bool) -> datetime | None:
    time = _TIME.search(text)
    hour, minute, second = (int(part or 0) for part in time.groups()) if time else (0, 0, 0)
    if re.search(f"{_MORNING}|{_AFTERNOON}", _TIME.sub(" ", text)):
        hour = hour % 12 + 12 * bool(re.search(_AFTERNOON, _TIME.sub(" ", text)))
    date = text[: time.start()] if time else text
    numbers = [int(number) for number in re.findall(r"\d{1,4}", date)]
    if len(numbers) == 2:
        named = [at for at, name in enumerate(_MONTHS, start=1) if re.search(rf"\b(?:{name})", date)]
        if len(named) != 1 and not in_any_month:
            return None
        (day, year), month = sorted(numbers) if numbers[0] > 31 else numbers, 1 if in_any_month else named[0]
    elif len(numbers) != 3:
        return None
    elif numbers[0] > 31:
        year, month, day = numbers
    else:
        day, month, year = numbers if day_first else (numbers[1], numbers[0], numbers[2])
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
