"""From what an export says of a question, to its entry in the key and its column of cells."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.key_wording import as_plain_text
from nedelsky.data.reading.labels import KeyEntry, canonical, marks_in, padded
from nedelsky.readers import ABSENT, EncodedColumn
from nedelsky.text import natural

LETTERS = "ABCDEFGHIJ"
FEW_PEOPLE = 5
"""If more people than this all answer differently, they wrote their answers."""


class Question(NamedTuple):
    """One question of an export.

    Attributes:
        name: What its item is called.
        answers: Each person's answer. It is empty for a blank, and `ABSENT` if they were not asked.
        earned: The points of each of the `answers`, or NaN where the file has none.
        right: The right answers, if the file states them.
        worth: The points for full marks, if the file states them.
        options: All that it offered, if the file lists them.
        scored: Whether it is known to be no single choice, as a select-all question or an essay is.
        has_answers: False if the file has only points, so that `answers` just tells who left it blank.
        bonus: Whether its points are extra.
        version: The version of the exam that asks it, if each has its own key.
        aliases: Other names by which a key may know it.
        wording: The question as people read it, if the file has that.
    """

    name: str
    answers: EncodedColumn
    earned: Floats | None = None
    right: Collection[str] = ()
    worth: float | None = None
    options: tuple[str, ...] = ()
    scored: bool = False
    has_answers: bool = True
    bonus: bool = False
    version: str = ""
    aliases: tuple[str, ...] = ()
    wording: str = ""

    def holding(self, texts: Collection[str]) -> Bools:
        """Which of the answers are among these texts."""
        is_wanted = np.array([text.strip() in texts for text in self.answers.texts], bool)
        return is_wanted.take(self.answers.codes)

    @property
    def points(self) -> Floats:
        """`earned`, with NaN for whoever was not asked."""
        return np.where(self.holding({ABSENT}), np.nan, np.nan if self.earned is None else self.earned)

    @property
    def ungraded(self) -> Bools:
        """Which answers still wait for their points."""
        return np.isnan(self.points) & ~self.holding({"", ABSENT}) & (self.earned is not None)

    @property
    def full_marks(self) -> float:
        """Its worth or else the most that anyone earned. With 0, the file does not score it."""
        most = float(np.nanmax(self.points, initial=0.0))
        return self.worth or most or float(self.worth is None and bool(self.right))

    @property
    def is_all_or_nothing(self) -> bool:
        points = self.points
        return bool((np.isnan(points) | (points <= 0) | np.isclose(points, self.full_marks)).all())


def unless(absent: Bools | pl.Series, cells: pl.Series) -> EncodedColumn:
    """The cells, apart from those that were never put before the person."""
    return EncodedColumn.of(
        pl.select(pl.when(pl.Series(absent)).then(pl.lit(ABSENT)).otherwise(cells)).to_series()
    )


def loosely(text: str) -> str | float:
    """A typed answer without its case, its spacing or, if it is a number, the way that is written."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return " ".join(text.casefold().split())


def is_choice(question: Question, *, exact: bool) -> bool:
    """Whether a key of options gives everyone the points that the file gave them.

    With `exact`, cells hold the answers' own words, in which NA and a change of case mean something.
    """
    if question.scored or not question.is_all_or_nothing or has_too_many_answers(question, exact=exact):
        return False
    (full, none), right, texts = _by_points(question), _right(question), _texts(question, exact)
    n_answers = int((~question.holding({"", ABSENT})).sum())
    is_typed = len(set(map(loosely, right))) < len(right) or FEW_PEOPLE < n_answers == len(full | none)
    return (
        bool(right)
        and full.isdisjoint(none)
        and right <= texts
        and (len(right) == 1 or right < texts)
        and not (exact and is_typed)
    )


def has_too_many_answers(question: Question, *, exact: bool) -> bool:
    texts = _texts(question, exact)
    return _are_words(texts, exact) and len(texts) > MAX_OPTIONS


def as_choice(source: str, question: Question, *, exact: bool) -> KeyEntry:
    """The entry of a question whose cells stay as they are."""
    texts = _texts(question, exact)
    options = question.options or (padded(sorted(texts, key=natural)) if _are_words(texts, exact) else ())
    return replace(_entry(source, question), options=options)


def with_every_letter(entries: Sequence[KeyEntry], columns: Mapping[str, EncodedColumn]) -> list[KeyEntry]:
    """A D that the file has marked is an option and no code, even in a class where nobody chose a C."""
    texts = {
        entry.name: {*map(str.strip, columns[entry.name].texts), *entry.keys} - {"", ABSENT}
        for entry in entries
        if not entry.options
    }
    chosen = set[str]().union(*texts.values())
    unbroken = next((at for at in range(2, len(LETTERS)) if LETTERS[at] not in chosen), len(LETTERS))
    sizes = {
        name: max((LETTERS.index(mark) + 1 for text in own for mark in marks_in(text)), default=0)
        for name, own in texts.items()
        if all(set(marks_in(text)) <= set(LETTERS) for text in own)
    }
    return [
        replace(entry, options=tuple(LETTERS[:size]))
        if not entry.options and (size := sizes.get(entry.name, 0)) > unbroken
        else entry
        for entry in entries
    ]


def as_scored(source: str, question: Question, max_score: float) -> KeyEntry:
    """The entry of a question whose cells become `scores`."""
    return _entry(source, question).as_scored(max_score=max_score)


def scores(question: Question, full_marks: float, max_score: float) -> EncodedColumn:
    """The points as scores, of which `max_score` stands for `full_marks`. A blank that earned none stays."""
    texts, codes, rows = question.answers
    points = question.points.clip(0, full_marks)
    is_scored = (points > 0) | (~np.isnan(points) & ~question.holding({""}))
    values, numbers = np.unique(points[is_scored], return_inverse=True)
    values = values if max_score == full_marks else values / full_marks * max_score
    codes = codes.astype(np.uint32)
    codes[is_scored] = len(texts) + numbers
    written = [np.format_float_positional(value, trim="-") for value in values]
    return EncodedColumn.among([*texts, *written], codes, rows)


def _entry(source: str, question: Question) -> KeyEntry:
    keys = tuple(sorted(_right(question)))
    return KeyEntry(
        source,
        question.name,
        keys,
        points=question.full_marks or 1.0,
        text="/".join(keys),
        version=question.version,
        wording=as_plain_text(question.wording),
        status="bonus" if question.bonus or question.worth == 0 < question.full_marks else "counted",
    )


def _by_points(question: Question) -> tuple[set[str], set[str]]:
    """The answers that ever earned points, and those that ever earned none."""
    (texts, codes, _), points = question.answers, question.points
    some, none = (
        {texts[code].strip() for code in np.unique(codes[cells])} for cells in (points > 0, points <= 0)
    )
    return some, none


def _right(question: Question) -> set[str]:
    """The points have the last word, since teachers correct a key by crediting another answer."""
    some, none = _by_points(question)
    return (set(question.right) | some) - none or set(question.right)


def _texts(question: Question, exact: bool) -> set[str]:
    texts = {*map(str.strip, question.answers.texts), *question.right, *question.options} - {"", ABSENT}
    return texts if exact else {text for text in texts if canonical(text) not in EMPTY_TEXTS}


def _are_words(texts: Set[str], exact: bool) -> bool:
    """Whether these are the answers themselves, rather than labels and multiple marks."""
    if exact:
        return not texts <= set(LETTERS)
    others = {text for text in texts if not (text.isupper() and set(marks_in(text)) <= set(LETTERS))}
    return len(others) > MAX_OPTIONS or any(len(text) > 2 for text in others)
