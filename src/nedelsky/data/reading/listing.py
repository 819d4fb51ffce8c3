"""Cells that list some of an item's options, such as `B`, `A;C`, `AC` or `1/3`."""

import re

from nedelsky.data.items import Item
from nedelsky.data.reading.labels import USUAL_LABELS, canonical, split_marks


def labels_listed(text: str) -> set[str]:
    """Letters and digits run together, unless they spell a usual label such as 10. 02 is 0 and 2."""
    marks = split_marks(re.sub(r"\.0+$", "", text.strip().upper()))
    return {label for mark in marks for label in ([mark] if mark in USUAL_LABELS else mark)}


def options_listed(item: Item, text: str) -> tuple[int, ...] | None:
    """Their positions, or None if the text is no list of this item's options."""
    labels = list(map(canonical, item.options))
    readings = (
        {text.strip().upper()},
        labels_listed(text),
        set(text.strip()),
        *(set(map(canonical, marks)) for marks in (text.split("/"), split_marks(text))),
    )
    found = next((listed for listed in readings if listed and listed <= set(labels)), None)
    return None if found is None else tuple(sorted(map(labels.index, found)))
