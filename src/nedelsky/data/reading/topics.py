"""Each item's topic: the key's column for it, and what becomes of items that have none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nedelsky.data.items import Item
from nedelsky.data.reading.arguments import for_each_item, is_many, text_of
from nedelsky.data.reading.codes import EMPTY_TEXTS
from nedelsky.data.reading.labels import KeyEntry
from nedelsky.data.reading.spellings import one_spelling
from nedelsky.errors import InputError
from nedelsky.readers import Table
from nedelsky.text import counted, listed

NO_TOPIC = "(no topic)"
_OTHER_NAMES = ("topics", "domain", "content area", "content domain")


class TopicColumn(NamedTuple):
    """Where a key has its topics, each row's topic or an empty text, and notes."""

    column: int | None
    topics: list[str]
    notes: list[str]


def read_topics(table: Table) -> TopicColumn:
    """From the column `topic`, or else from the only column that has another name for that."""
    notes = []
    if (column := table.find("topic")) is None:
        others = [at for name in _OTHER_NAMES if (at := table.find(name)) is not None]
        others = [at for at in others if table.text(at).n_unique() > 1]
        names = listed([table.header[at] for at in others])
        if len(others) != 1:
            doubt = f"{table.source}: each of {names} could hold the topics. To use one, call it topic."
            return TopicColumn(None, [""] * len(table), [doubt] * bool(others))
        column, notes = others[0], [f"{table.source}: the topics are those of column {names}."]
    text = table.text(column)
    # Beside empty cells, NA is not how this file writes one, and may be short for Number and Algebra.
    missing = text.is_in([""] if (text == "").any() else [*EMPTY_TEXTS, "NaN"]).to_numpy()
    topics, respelt = one_spelling(table, column, "topics", missing)
    return TopicColumn(column, np.where(missing, "", topics.to_list()).tolist(), notes + respelt)


def all_with_topics[Some: (KeyEntry, Item)](items: Sequence[Some]) -> tuple[list[Some], list[str]]:
    """If only some of the items have a topic, the rest form one of their own, and there is a note."""
    if not 0 < len(bare := [item.name for item in items if not item.topic]) < len(items):
        return list(items), []
    note = (
        f"No topic is given for {counted(len(bare), 'item')}: {listed(bare)}. "
        f"Such items form a topic of their own, called {NO_TOPIC}."
    )
    return [replace(item, topic=item.topic or NO_TOPIC) for item in items], [note]


def with_listed_topics(items: Sequence[Item], topics: Any) -> tuple[list[Item], list[str]]:
    """The items with the `topics` that `Responses.from_array` was given, and notes."""
    given = for_each_item(topics, "topics", [item.name for item in items]) if is_many(topics) else []
    if len(given) != len(items):
        raise InputError(f"`topics` must have one topic for each of the {len(items)} items.")
    column = pl.Series([text_of(topic) or "" for topic in given])
    found = read_topics(Table("the arrays", ("topic",), (column,), np.arange(1, len(items) + 1)))
    items, notes = all_with_topics(
        [replace(item, topic=topic) for item, topic in zip(items, found.topics, strict=True)]
    )
    return items, found.notes + notes
