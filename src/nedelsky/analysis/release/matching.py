"""Joins answer sheets to a class list. Only an id that is exactly equal, and nobody else's, is a match."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from nedelsky.analysis.release.near_misses import near_misses
from nedelsky.data import Responses
from nedelsky.data.class_list import ClassList
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.persons import row_numbers
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit, internals, sheets_of
from nedelsky.forks import fork_safe
from nedelsky.text import fold, listed

# Another column is a rival reading if it has this share as many of the sheets' ids.
RIVAL = 0.5
_PROBLEMS = {
    "missing": "listed with no sheet",
    "absent": "listed with a blank sheet",
    "unknown": "with a sheet but not listed",
    "repeated": "with an id that is repeated",
}


@dataclass(frozen=True, eq=False, repr=False)
class ClassMatch:
    """What `nedelsky.match_class` found.

    Attributes:
        persons: A row for each sheet, in input order, and then for each listed person who has none: `id`,
            `name`, `status` and a `suggestion` of the id that may have been meant. The status is "matched",
            "absent" (a blank sheet), "missing" (no sheet), "unknown" (not listed) or "repeated".
        id_column: The list's column that holds the sheets' ids.
        notes: How many did not match. They name nobody.
    """

    persons: pl.DataFrame
    id_column: str
    notes: tuple[str, ...]
    _list: ClassList = field(kw_only=True)
    _rows: list[int | None] = field(kw_only=True)

    @property
    def unmatched(self) -> pl.DataFrame:
        """The `persons` who need a look."""
        return self.persons.filter(pl.col("status") != "matched")

    def named(self, scores: pl.DataFrame) -> pl.DataFrame:
        """Put names beside scores.

        Args:
            scores: `Fit.scores` of the sheets that were matched.

        Returns:
            Those scores with `name` and `status`, and then a row without scores for each missing person.
        """
        listing(self, scores["id"])
        rows = scores.drop("id").with_row_index()
        return (
            self.persons.drop("suggestion").with_row_index().join(rows, "index", "left").sort("index")[:, 1:]
        )


@fork_safe
def match_class(
    fit: Fit, class_list: TableSource, data: Responses | None = None, *, class_list_id: str | None = None
) -> ClassMatch:
    """Find each sheet's person on a class list, and who is missing or unknown.

    Args:
        fit: The fitted exam.
        class_list: A file or frame: a roster, or Moodle's or Canvas's export of grades or participants.
        data: New sheets. The default is those that were fitted.
        class_list_id: The list's column of ids. The default is the column of ids, logins or e-mail addresses
            that has the sheets' ids.

    Returns:
        The match, which `gradebook` and `feedback` take.

    Raises:
        InputError: If the sheets have no ids, none is on the list, or two columns could hold them.
    """
    sheets = all_sheets(fit, data)
    require_ids(sheets)
    ids = sheets.persons["id"].to_list()
    people = ClassList.read(class_list, class_list_id, sheets.codes.id_column or "")
    column = _id_column(people, set(ids) - {""}, class_list_id)
    listed_ids = people.identifiers[column]
    on_sheets, on_list = Counter(filter(None, ids)), Counter(filter(None, listed_ids))
    repeated = {each for each in on_sheets if max(on_sheets[each], on_list[each]) > 1}
    row_of = {each: row for row, each in enumerate(listed_ids) if each in on_sheets and each not in repeated}

    def status(person: str, is_present: bool) -> str:
        if person in row_of:
            return "matched" if is_present else "absent"
        return "repeated" if person in repeated else "unknown"

    rows = [
        (each, people.names[row_of[each]] or None if each in row_of else None, status(each, is_present))
        for each, is_present in zip(ids, sheets.present, strict=True)
    ]
    rows += [
        (each, name or None, "repeated" if each in repeated else "missing")
        for each, name in zip(listed_ids, people.names, strict=True)
        if each not in row_of
    ]
    persons = pl.DataFrame(rows, dict.fromkeys(("id", "name", "status"), pl.String), orient="row")
    notes = _notes(persons, people, column)
    places = [row_of.get(each) for each in ids]
    return ClassMatch(_with_suggestions(persons), column, notes, _list=people, _rows=places)


def listing(match: ClassMatch, ids: pl.Series) -> tuple[ClassList, list[int | None]]:
    """The list, and each sheet's row on it. The `ids` must be those that were matched."""
    if ids.to_list() != match.persons["id"][: len(match._rows)].to_list():
        raise InputError("The class list was matched with other sheets. Call `match_class` with these.")
    return match._list, match._rows


def all_sheets(fit: Fit, data: Responses | None) -> Responses:
    """Everyone's sheets. A fit on a cluster holds only a sample."""
    if data is None and internals(fit).distributed:
        raise InputError("The sheets are on a cluster. Read those to release, and pass them as `data`.")
    return sheets_of(fit, data)


def require_ids(sheets: Responses) -> None:
    """Row numbers would be taken for other people's ids."""
    if sheets.codes.id_column is None and sheets.persons["id"].equals(row_numbers(sheets.n_persons)):
        raise InputError("The sheets have no ids, only row numbers. Name their column of ids with `id`.")


def _id_column(people: ClassList, ids: set[str], named: str | None) -> str:
    columns = {name: each for name, each in people.identifiers.items() if fold(named or name) == fold(name)}
    found = {
        name: {(each, row) for row, each in enumerate(cells) if each in ids}
        for name, cells in columns.items()
    }
    best = max(found, key=lambda name: len(found[name]))
    if not found[best]:
        near = near_misses(sorted(ids), (each for cells in columns.values() for each in cells))
        hints = (f" A sheet has {each} where the list has {to[0]}." for each, to in near.items() if to)
        raise InputError(
            f"None of the sheets' ids is in {people.source}, column {listed(list(columns))}."
            f"{next(hints, '')} Write the ids alike in both files, or name their column with `class_list_id`."
        )
    for other, pairs in found.items():
        if len(pairs) >= RIVAL * len(found[best]) and not pairs <= found[best]:
            raise InputError(
                f"{people.source}: column {best} has {len(found[best]):,} of the sheets' ids, and column "
                f"{other} has {len(pairs):,}, in other rows. Name the right one with `class_list_id`."
            )
    return best


def _with_suggestions(persons: pl.DataFrame) -> pl.DataFrame:
    unknown = persons.filter(status="unknown")["id"]
    without_result = persons.filter(pl.col("status").is_in(["missing", "absent"]))["id"]
    near = near_misses(unknown, without_result) | near_misses(without_result, unknown)
    suggestions = [listed(near[each]) if near.get(each) else None for each in persons["id"]]
    return persons.with_columns(suggestion=pl.Series(suggestions, dtype=pl.String))


def _notes(persons: pl.DataFrame, people: ClassList, column: str) -> tuple[str, ...]:
    counts = Counter(persons["status"])
    parts = [f"{counts[status]:,} {words}" for status, words in _PROBLEMS.items() if counts[status]]
    note = f"Class list, by its column {column}: {', '.join([f'{counts["matched"]:,} matched', *parts])}."
    notes = [note + " See the table unmatched." * bool(parts)]
    if not any(people.names):
        notes.append("The class list has no names. Call their column Name, or First name and Last name.")
    return tuple(notes)
