"""Cells that list some of an item's options, such as `B`, `A;C`, `AC` or `1/3`."""

import re
from collections.abc import Iterator

from nedelsky.data.items import Item
from nedelsky.data.labels import canonical, split_marks


def readings(text: str) -> Iterator[set[str]]:
    """The labels that the text could be a list of, from the fewest to the most."""
    yield {canonical(text)}
    yield set(map(canonical, text.split("/")))
    marks = split_marks(re.sub(r"\.0+$", "", text.strip().upper()))
    yield set(map(canonical, marks))
    yield set("".join(marks))


def options_listed(item: Item, text: str) -> tuple[int, ...] | None:
    """Their positions, or None if the text is no list of this item's options."""
    labels = list(map(canonical, item.options))
    found = next((listed for listed in readings(text) if listed and listed <= set(labels)), None)
    return None if found is None else tuple(sorted(map(labels.index, found)))
