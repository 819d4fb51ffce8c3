"""Moves each version's answers and keys to the items, and the options, that they belong to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.data.items import Placement
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.labels import KeyEntry, canonical, marks_in
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.errors import InputError
from nedelsky.readers import EncodedColumn, Table
from nedelsky.text import NameFinder, natural


def unshuffled(sheet: RawSheet, placements: Sequence[Placement], people: Mapping[str, Ints]) -> RawSheet:
    """The sheet with a column for each item. The versions become booklets, which keep their orders.

    `people` has the rows of each version.
    """
    table = sheet.table
    if sheet.options.get("design") is not None:
        raise InputError("The versions already give each person's order of items. Leave out `design`.")
    columns = {
        each: at
        for each in placements
        if each.version in people and (at := table.find(each.question)) is not None
    }
    encoded = {at: table.encoded(at) for at in set(columns.values())}
    embedded_key = _merged(sheet.embedded_key, list(columns), sheet, strict=not sheet.key.given)
    key = _merged(sheet.key, list(columns), sheet, strict=True)
    if key.given and not key.named:
        key = _named(key, placements)
    scored = {entry.name for entry in (*embedded_key.entries, *key.entries) if entry.scored}

    # A saved model may have items of versions that nobody took this time.
    keyed = set(key.names)
    placed = defaultdict(list, {each.item: list[Placement]() for each in placements if each.item in keyed})
    for each in columns:
        placed[each.item].append(each._replace(options=()) if each.item in scored else each)
    sources = {(each.version, each.item): at for each, at in columns.items()}

    def gathered(of_item: Sequence[Placement]) -> EncodedColumn:
        texts, codes, rows = list[str](), [np.zeros(0, np.uint32)], [np.zeros(0, np.uint32)]
        for each in of_item:
            column = encoded[sources[each.version, each.item]]
            codes.append(column.codes[people[each.version]].astype(np.uint32) + len(texts))
            rows.append(people[each.version].astype(np.uint32))
            texts += [_relabelled(text, each.options) for text in column.texts]
        return EncodedColumn.among(texts, np.concatenate(codes), np.concatenate(rows))

    versions = np.zeros(len(table), np.uint16)
    for number, rows in enumerate(people.values(), start=1):
        versions[rows] = number
    labels = ["absent", *people]

    def origin(line: int, name: str) -> str | None:
        row = int(np.searchsorted(table.lines, line))
        at = sources.get((labels[versions[row]], name))
        return None if at is None else table.place(row, at)

    version = sheet.version_column
    booklet = "version" if version is None else table.header[version]
    new = {
        booklet: EncodedColumn.among(labels, versions),
        **{item: gathered(of_item) for item, of_item in placed.items()},
    }
    order = [(each.version, each.item) for each in sorted(columns, key=columns.__getitem__)]
    design = pl.DataFrame(order, ["booklet", "item"], orient="row")
    return replace(
        sheet,
        table=replace(
            table.swapping({*encoded, *([] if version is None else [version])}, new), origin=origin
        ),
        key=_sized(key, placements),
        embedded_key=_sized(embedded_key, placements),
        options={
            **sheet.options,
            "booklet": booklet,
            "design": Table("the versions", ("booklet", "item"), tuple(design), np.arange(len(order))),
        },
        aliases={},
    )


def _relabelled(text: str, options: Sequence[str]) -> str:
    """A mark in the item's labels. The version printed the `options` in this order, as A, B, C and so on.

    Text that is no mark stays as it is.
    """
    labels = dict(zip(sorted(options, key=natural), options, strict=True))
    marks = [canonical(text)] if canonical(text) in labels else marks_in(text)
    return ";".join(labels[mark] for mark in marks) if marks and labels.keys() >= set(marks) else text


def _merged(key: Key, placements: Sequence[Placement], sheet: RawSheet, *, strict: bool) -> Key:
    """One key from those of the versions. Where they disagree, the map is wrong."""
    if not key.versions:
        return key
    questions = NameFinder([each.question for each in placements], sheet.aliases)
    placed = {(each.version, each.question): each for each in placements}
    items, versions = dict[str, KeyEntry](), key.versions
    for entry in sorted(key.entries, key=lambda entry: versions.index(entry.version)):
        if (placement := placed.get((entry.version, questions.find(entry.name) or ""))) is None:
            continue
        keys = (
            entry.keys if entry.scored else tuple(_relabelled(text, placement.options) for text in entry.keys)
        )
        texts = tuple((_relabelled(label, placement.options), text) for label, text in entry.option_wording)
        first = items.setdefault(
            placement.item, replace(entry, name=placement.item, keys=keys, option_wording=texts)
        )
        if first.topic and entry.topic not in ("", first.topic):
            raise InputError(
                f"{entry.place}: by the version map, item {placement.item} has the topic {entry.topic} in "
                f"version {entry.version} but {first.topic} in another. Correct the key or the map."
            )
        first = replace(
            first,
            topic=first.topic or entry.topic,
            wording=first.wording or entry.wording,
            option_wording=first.option_wording or texts,
        )
        if not set(map(canonical, keys)).isdisjoint(map(canonical, first.keys)):
            items[placement.item] = replace(first, keys=tuple(dict.fromkeys((*first.keys, *keys))))
        elif strict:
            raise InputError(
                f"{entry.place}: by the version map, item {placement.item} has key {'/'.join(keys)} in "
                f"version {entry.version} but {'/'.join(first.keys)} in version {first.version}. "
                "Correct the map."
            )
    return replace(
        key, entries=tuple(replace(entry, version="", text="/".join(entry.keys)) for entry in items.values())
    )


def _named(key: Key, placements: Sequence[Placement]) -> Key:
    """A bare list of keys follows the items' names in their natural order."""
    names = sorted({each.item for each in placements}, key=natural)
    if len(names) != len(key.entries):
        raise InputError(
            f"The key has {len(key.entries):,} answers, but the version map has {len(names):,} items."
        )
    return key.calling(names)


def _sized(key: Key, placements: Sequence[Placement]) -> Key:
    """An order of options also says how many there are."""
    sizes = {each.item: len(each.options) for each in placements if each.options}
    entries = (
        e if e.options or e.n_options else replace(e, n_options=sizes.get(e.name)) for e in key.entries
    )
    return replace(key, entries=tuple(entries))
