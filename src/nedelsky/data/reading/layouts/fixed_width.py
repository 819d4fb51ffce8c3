"""Finds where the answers begin in lines that may open with an id. One character out would shift them all."""

import numpy as np
import polars as pl

from nedelsky.data.reading.layouts.plain import KEY_ID
from nedelsky.errors import Answer, asking
from nedelsky.readers import Table
from nedelsky.text import counted, shortened

# What few characters of a string of answers are, and many of a word.
_NO_MARK = r"[^A-Ja-j0-9TO *._\-]"
_SAMPLE, _LONGEST_ID = 1000, 12


def answer_like(texts: pl.Series) -> pl.Series:
    return 5 * texts.str.count_matches(_NO_MARK) < texts.str.len_chars()


def ids_in(texts: pl.Series) -> pl.Series:
    """Beside a name, only the number is kept."""
    texts = texts.str.strip_chars()
    is_key = texts.str.contains(KEY_ID)
    if not (texts.str.contains(r"\s") & ~is_key).any():
        return texts
    numbers = texts.str.extract(r"((?:\b[A-Za-z]{1,2})?\d+)")
    if numbers.is_null().all():
        numbers = (~is_key).cum_sum().cast(pl.String)
    return texts.zip_with(is_key, numbers)


def split_lines(table: Table, column: int, n_items: int, id_width: int | None) -> tuple[Table, int]:
    """A table with the ids, if there are any, and the number of its column of answers."""
    is_headed = table.header_row is None or (len(table.header) > 1 and id_width is not None and column > 0)
    whole = table if is_headed else table.headless()
    lines = whole.raw(column).str.replace_all("\xa0", " ").str.strip_chars_end()
    # Without a key, the longest unbroken run of marks is the whole test.
    n_items = n_items or longest(lines.str.extract(r"(\S+)$").filter(answer_like(lines)))
    widest = longest(lines.filter(answer_like(lines.str.tail(n_items))))
    start = max(widest - n_items, 0) if id_width is None else id_width
    is_prose = lines.head(20).str.slice(start).str.extract_all(_NO_MARK).list.n_unique() > 1
    if top := int((~is_prose).arg_max() or 0):
        note = f"{table.source}: the answers begin in row {whole.lines[top]}; the text above it was skipped."
        whole, lines = whole.filter(np.arange(len(whole)) >= top).noting(note), lines[top:]

    ids, answers = lines.str.head(start), lines.str.slice(start)
    if id_width is None:
        ids, answers = _checked(whole, lines, ids, answers, n_items)
    new = ({"id": ids_in(ids)} if start else {}) | {"answers": answers}
    whole = whole.swapping(range(len(whole.header)) if not is_headed else [column], new)
    return whole, len(whole.header) - 1


def _checked(
    table: Table, lines: pl.Series, ids: pl.Series, answers: pl.Series, n_items: int
) -> tuple[pl.Series, pl.Series]:
    """The ids and answers, if nothing suggests another place for the cut."""
    filled = answers != ""
    last = ids.filter(filled).str.tail(1)
    if last.is_in(["", " "]).all():
        is_clear = True
    elif (last == " ").any() and lines.filter(filled).str.len_chars().n_unique() > 1:
        # The ids differ in length, and the same gap follows each.
        ids, rest = lines.str.extract(r"^\s*(\S*)"), lines.str.extract(r"^\s*\S*(.*)")
        gap = int(rest.filter(rest != "").str.extract("^( *)").str.len_chars().to_numpy().min())
        answers = rest.str.slice(gap)
        is_clear = gap > 0 and longest(answers) == n_items
    else:
        is_clear = not set(last.unique()) <= set(answers.head(_SAMPLE).str.join().item()) - {" "}
    # A place that is blank on every line is likelier the gap after an id than an item that all skipped.
    openings = answers.filter(filled).head(_SAMPLE)
    gaps = ((openings.str.slice(at, 1) == " ").all() for at in range(_LONGEST_ID))
    if not is_clear or (len(openings) > 2 and any(gaps)):
        raise asking(
            f"{table.source}: it is not clear where the answers begin, since the key has {n_items:,} and the "
            f"longest line has {longest(lines):,} characters. Correct the key, or give the number of "
            "characters before the first answer with `id_width`. If spaces separate the cells, save the "
            "file as CSV.",
            f"The key has {counted(n_items, 'answer')}. If that is right, where in each line of "
            f"{table.source} do the answers begin?",
            _beginnings(lines, n_items),
        )
    return ids, answers


def _beginnings(lines: pl.Series, n_items: int) -> list[Answer]:
    """The cut that leaves the longest line an answer for every item, shown on that line."""
    line = lines[lines.str.len_chars().arg_max() or 0]
    if (width := len(line) - n_items) <= 0:
        return []
    label = (
        f"After {counted(width, 'character')}: “{line[:width]}” has the answers “{shortened(line[width:])}”"
    )
    return [Answer(label, {"id_width": width})]


def longest(texts: pl.Series) -> int:
    return int(texts.str.len_chars().fill_null(0).to_numpy().max(initial=0))
