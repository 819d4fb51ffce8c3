"""The key as a table that can be edited, and the edits as corrections that the library takes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from nedelsky.classical.findings import Finding
from nedelsky.data import Item, Responses
from nedelsky.data.items import SCORED, Credited
from nedelsky.data.reading.topics import NO_TOPIC

KEYED, CREDITED, ANNULLED = "keyed", "credited", "annulled"
TREATMENTS = {KEYED: "By its key", CREDITED: "Credit for all", ANNULLED: "Left out"}


class KeyRow(NamedTuple):
    """What can be edited of an item, as text. It keeps its `key` under another `treatment`."""

    item: str
    key: str
    points: str
    topic: str
    treatment: str


type KeyTable = tuple[KeyRow, ...]


class Suggestion(NamedTuple):
    """A key that a finding argues for, and the row that it belongs in."""

    row: int
    key: str
    finding: Finding


def key_table(data: Responses) -> KeyTable:
    return tuple(map(row_of, data.items + data.codes.credited))


def row_of(item: Item | Credited) -> KeyRow:
    points, topic = repr(float(item.points)).removesuffix(".0"), "" if item.topic == NO_TOPIC else item.topic
    if isinstance(item, Credited):
        return KeyRow(item.name, "", points, topic, CREDITED)
    return KeyRow(item.name, _key_of(item), points, topic, KEYED)


def _key_of(item: Item) -> str:
    if item.select_all:
        return "+".join(item.select_all.keys)
    if item.scored and (item.scores or item.keys == (1,)):
        return SCORED
    return "/".join(item.options[key] for key in item.keys)


def edited(table: KeyTable, form: Mapping[str, str]) -> KeyTable:
    """The table with what the form says. Fields are known by their row, since names are users' text."""

    def cell(name: str, number: int, earlier: str) -> str:
        return form.get(f"{name}-{number}", earlier).strip()

    rows = []
    for at, row in enumerate(table):
        treatment = cell("treatment", at, row.treatment)
        rows.append(
            KeyRow(
                row.item,
                cell("key", at, row.key),
                cell("points", at, row.points) or row.points,
                cell("topic", at, row.topic),
                treatment if treatment in TREATMENTS else row.treatment,
            )
        )
    return tuple(rows)


def corrections(original: KeyTable, table: KeyTable) -> pl.DataFrame | None:
    """The rows that differ, as `rescore` and `Request.corrected_key` take them."""
    rows = [
        (
            new.item,
            new.key if new.treatment == KEYED else new.treatment,
            new.points if new.points != old.points else None,
            (new.topic or NO_TOPIC) if new.topic != old.topic else None,
        )
        for old, new in zip(original, table, strict=True)
        if new != old
    ]
    schema = dict.fromkeys(("item", "key", "points", "topic"), pl.String)
    return pl.DataFrame(rows, schema, orient="row") if rows else None


def described(old: KeyRow, new: KeyRow) -> str:
    """What changed in a row, in a few words."""
    changes = [
        f"{name} {before or 'none'} → {after or 'none'}"
        for name in ("key", "points", "topic")
        if (before := getattr(old, name)) != (after := getattr(new, name))
    ]
    return ", ".join(changes + [TREATMENTS[new.treatment].lower()] * (new.treatment != old.treatment))


def suggestions(table: KeyTable, findings: Sequence[Finding]) -> Iterator[Suggestion]:
    """Only where the answers say which key is better. A strong distractor needs a reader's judgement."""
    rows = {row.item: at for at, row in enumerate(table)}
    for finding in findings:
        if finding.option is None or (at := rows.get(finding.items[0])) is None:
            continue
        if finding.flag == "miskey":
            yield Suggestion(at, finding.option, finding)
        elif finding.flag == "second_answer":
            yield Suggestion(at, f"{table[at].key}/{finding.option}", finding)
