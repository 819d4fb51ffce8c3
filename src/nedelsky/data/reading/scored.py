"""Recognises cells that come already scored, as 0 and 1."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from nedelsky.data.reading.asking import as_codes, as_roles
from nedelsky.data.reading.labels import KeyEntry, canonical
from nedelsky.data.reading.marks import ItemColumn
from nedelsky.errors import InputError, asking
from nedelsky.readers import Table
from nedelsky.text import fold, listed, shortened

BINARY = {"0", "1"}
# A column with more other values than this holds no item's codes.
_MOST_CODES = 4
# Among numbered items, these name a fact about the person. Among words, they may be a vocabulary test's.
ABOUT_A_PERSON = re.compile(
    "sex|gender|(fe)?male|girl|boy|urban|rural|group|class|cohort|form|version|booklet|treated|treatment|"
    "control|condition|pass(ed)?"
)


def recognise_scored(
    table: Table,
    has_key: bool,
    entries: list[KeyEntry],
    item_columns: Sequence[ItemColumn],
    roles: Collection[str],
) -> tuple[list[KeyEntry], list[str]]:
    """The entries, and a note if they are scored without a key having said so.

    `roles` are those that a column which is no item could still be given.
    """
    if has_key and not _looks_scored(entries, item_columns):
        return entries, []
    others = [table.header[each.column] for each in item_columns if each.used - BINARY]
    if 2 * len(others) > len(item_columns):
        raise InputError(
            f"{table.source} holds no key, and is in an unknown layout: it is no known export, "
            f"and no sheet of items scored 0/1 (see column {listed(others)}). If it has a row a person "
            "and a column an item, give a `key`, with scored and a max_score for a marker's scores. "
            "If not, rearrange it so."
        )
    for each in item_columns:
        if strange := each.used - BINARY:
            row = int(each.encoded.where([canonical(text) in strange for text in each.encoded.texts]).min())
            text = table.text(each.column)[row]
            could_be_code = len(strange) <= _MOST_CODES and strange != each.used
            raise asking(
                f"{table.place(row, each.column)}: {text[:30]} is not 0 or 1, as "
                "every cell must be without a key. Give a `key`; or, if the column is not an item, name it "
                "with `id`, `group` or `ignore`; or declare the code with `omitted` or `not_reached`.",
                f"There is no answer key, so each cell should be a score of 0 or 1, but "
                f"{table.place(row, each.column)} "
                f"has “{shortened(text)}”. Unless you need to add a key, what is it?",
                [
                    *(as_codes(text) if could_be_code else ()),
                    *(as_roles([table.header[each.column]], roles) if each.encoded.rows is None else ()),
                ],
            )
    if not has_key:
        _refuse_person_columns(table, entries, item_columns, roles)
    advice = (
        "If 0 and 1 are options that people chose, give the key a column options with 0/1."
        if has_key
        else "If one of them is not an item, name it with `ignore`, `group` or `covariates`."
    )
    note = f"{taken_as_scored([entry.name for entry in entries])} {advice}"
    return [entry.as_scored() for entry in entries], [note]


def _refuse_person_columns(
    table: Table, entries: Sequence[KeyEntry], item_columns: Sequence[ItemColumn], roles: Collection[str]
) -> None:
    """Stop at a 0/1 column whose name says that it describes people."""
    # A long file has said which are its items.
    names = [
        entry.name for entry, each in zip(entries, item_columns, strict=True) if each.encoded.rows is None
    ]
    others = [name for name in names if not ABOUT_A_PERSON.fullmatch(fold(name))]
    are_numbered = 2 * sum(bool(re.search(r"\d", name)) for name in others) > len(others)
    about_people = [
        name
        for name in names
        if fold(name) == "sex" or (are_numbered and ABOUT_A_PERSON.fullmatch(fold(name)))
    ]
    if about_people:
        raise asking(
            f"{table.source}: column {listed(about_people)} holds 0 and 1, but is not named like an item. "
            "If it describes people, name it with `ignore`, `group` or `covariates`; if it is an item, "
            "give a `key` that lists every item as scored.",
            f"Column {listed(about_people)} holds 0 and 1, but seems to describe people. If it is a "
            "question, add an answer key that lists it. If not, what should be done with it?",
            as_roles(about_people, set(roles) - {"id"}),
        )


def _looks_scored(entries: Sequence[KeyEntry], item_columns: Sequence[ItemColumn]) -> bool:
    """Whether this is a key of all 1s, silent about other options, for cells of 0 and 1."""
    return (
        all(
            tuple(map(canonical, entry.keys)) == ("1",) and not entry.options and entry.n_options in (None, 2)
            for entry in entries
        )
        and set[str]().union(*(each.used for each in item_columns)) == BINARY
    )


def taken_as_scored(names: Sequence[str]) -> str:
    """A note that shortens numbered runs, so that an odd column stands out however long the test."""
    runs = (list(run) for _, run in groupby(names, lambda name: re.sub(r"\d+", "#", name)))
    shown = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)
    return f"Taken as items already scored 0/1 ({len(names):,} in all): {shown}."
