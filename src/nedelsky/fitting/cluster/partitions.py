"""Answer sheets in Parquet files, which are read one file at a time."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack, cast

import numpy as np
import polars as pl

from nedelsky.arrays import Ints, distinct_rows
from nedelsky.data import Cell, Item, ReadingOptions, Responses
from nedelsky.data.administrations import MOST_VARIANTS, members
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.key_forms import KeySource, read_key
from nedelsky.data.reading.options import check_names
from nedelsky.data.reading.sheet import interpret
from nedelsky.data.reading.sources import read_table
from nedelsky.data.reading.spellings import twins
from nedelsky.errors import InputError
from nedelsky.fitting.cluster.common import Tally, tallies
from nedelsky.missing.sections import lengths
from nedelsky.readers import text_encoding
from nedelsky.readers.parquet import is_parquet, partitions, read_parquet
from nedelsky.text import listed

_LOCAL_ONLY = ("covariates", "replicates", "zone", "zone_half", "crossed")
_SIDE_TABLES = {"design": "booklet", "elements": "element", "version_map": "version"}
# So many people do not all skip an item by chance.
_MANY = 30


@dataclass(frozen=True, eq=False)
class Partitions:
    """What `nedelsky.scan` returns. Nothing has been read but the key and the other small tables."""

    path: Path
    files: Sequence[Path]
    key: Key
    options: ReadingOptions

    def read(self, number: int) -> Responses:
        """Read one file.

        Args:
            number: Its place in `files`.

        Returns:
            Its sheets.
        """
        table = read_parquet(self.path, self.files[number])
        data = Responses(*interpret(table, self.key, self.options))
        if data.n_persons < len(table) - 1:
            raise InputError(f"{table.source} must have one row for each person to be read on a cluster.")
        return data


def scan(
    path: str | os.PathLike[str], key: KeySource | None = None, **options: Unpack[ReadingOptions]
) -> Partitions:
    """Name a folder of Parquet files to fit on a cluster.

    Args:
        path: The folder. Every worker must see it at the same path.
        key: As for `nedelsky.read`.
        **options: As for `nedelsky.read`, except `covariates`, `replicates`, `zone` and `crossed`.

    Returns:
        What to pass to `nedelsky.fit` with a `scheduler`. No sheet has been read yet.
    """
    check_names(options)
    folder = Path(path).absolute()
    if not (folder.exists() and is_parquet(folder)):
        raise InputError(f"A cluster reads a folder of Parquet files, which {path} is not.")
    if named := [name for name in _LOCAL_ONLY if options.get(name)]:
        raise InputError(f"Sheets with {listed(named)} can be fitted on one machine only.")
    given: dict[str, Any] = {**options}
    with text_encoding(options.get("encoding")):
        for name, landmark in _SIDE_TABLES.items():
            if given.get(name) is not None:
                given[name] = read_table(given[name], f"the {name}", [landmark, "item"])
        return Partitions(folder, partitions(folder), read_key(key), cast(ReadingOptions, given))


class Summary(NamedTuple):
    """What the client learns of one file.

    Attributes:
        persons: Only their groups, weights and clusters.
        attendance: One cell that stands for each sheet: an answer, an omit, or not administered.
        id_hashes: Enough of the ids to find those that are in two files.
    """

    items: tuple[Item, ...]
    persons: pl.DataFrame
    attendance: Ints
    notes: tuple[str, ...]
    tallies: dict[int, Tally]
    id_hashes: Ints

    @classmethod
    def of(cls, data: Responses) -> Summary:
        persons = data.persons.drop("id", "booklet", "flags", strict=False).with_columns(
            pl.col(pl.String).cast(pl.Categorical)
        )
        if not persons.width:
            persons = pl.DataFrame(height=data.n_persons)
        attendance = np.select([data.present, data.declared_absent], [0, Cell.NOT_ADMINISTERED], Cell.OMITTED)
        ids = data.persons["id"].filter((data.persons["id"] != "") & bool(data.codes.id_column))
        hashes = np.unique(ids.hash().to_numpy())
        return cls(data.items, persons, attendance.astype(np.int8), data.notes, tallies(data), hashes)


def shared_ids(summaries: Sequence[Summary]) -> Ints:
    """The hashes of the ids that are in more than one file."""
    hashes = np.sort(np.concatenate([summary.id_hashes for summary in summaries]))
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])


def refuse_booklets(
    counts: Sequence[Ints], summaries: Sequence[Summary], items: Sequence[Item], files: Sequence[Path]
) -> None:
    """A file that holds one booklet cannot show by itself that its empty columns are empty by design."""
    answered = np.array(counts)[..., :MAX_OPTIONS].sum(2)
    # Absentees leave every column empty, whatever they were to be given.
    absent = np.array([(summary.attendance == Cell.OMITTED).sum() for summary in summaries])
    blank = np.array(counts)[..., [Cell.OMITTED, Cell.NOT_REACHED]].sum(2) - absent[:, None]
    for file, item in np.argwhere((answered == 0) & (blank >= _MANY) & answered.any(0))[:1]:
        raise InputError(
            f"Nobody in {files[file]} has anything in column {items[item].name}, as if people were given "
            'different booklets. Say `blank="not-administered"` or `blank="unanswered"`, or give a `design`.'
        )


def refuse_twins(persons: pl.DataFrame, outline: Responses) -> None:
    """Each file settles its own spellings, so two files can spell one label in two ways."""
    labels = {role: persons.get_column(role, default=None) for role in ("group", "cluster")}
    if not outline.design:
        labels["booklet"] = outline.persons.get_column("booklet", default=None)
    for role, column in labels.items():
        if column is not None and (found := twins(column.unique().sort())):
            raise InputError(
                f"The files have the {role}s {listed([' and '.join(each) for each in found])}, which differ "
                "only in spelling. If they are the same, spell them alike; if not, give them different names."
            )


def outline(data: Responses) -> Responses:
    """A few sheets, without their ids, that have every administration, ending and multiple mark of any.

    Sheets that are joined to the same outline get the same table rows.
    """
    is_multiple = data.cells == Cell.MULTIPLE.value
    persons = [is_multiple.argmax(0)[is_multiple.any(0)]]
    persons.append(data.marks[np.unique(data.marks[:, 1:], axis=0, return_index=True)[1], 0])
    for column in {"booklet", "group"}.intersection(data.persons.columns):
        persons.append(np.array([rows[0] for rows in members(data.persons[column]).values()]))
    for administration in data.administrations:
        through, given = lengths(data, administration, administration.persons)
        variants = distinct_rows(administration.cells(data.cells) != Cell.NOT_ADMINISTERED.value)[0]
        persons.append(
            administration.persons[[through.argmin(), given.argmax(), *variants[: MOST_VARIANTS + 1]]]
        )
    few = data.take(np.unique(np.concatenate(persons)))
    return replace(few, persons=few.persons.drop("flags", strict=False).with_columns(id=pl.lit("")), notes=())
