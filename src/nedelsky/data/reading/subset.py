"""The part of a model's test for which a sheet has columns."""

from dataclasses import dataclass, replace

from nedelsky.data.items import Codes, Item
from nedelsky.data.reading.asking import as_roles
from nedelsky.data.reading.key_forms import Fitted
from nedelsky.data.reading.labels import canonical
from nedelsky.data.reading.options import ReadingOptions
from nedelsky.data.reading.roles import find_roles
from nedelsky.errors import asking
from nedelsky.readers import Table
from nedelsky.text import listed


@dataclass(frozen=True)
class Test:
    """Items, and the codes with those that are credited. Like a fit, it is a key for `read`."""

    items: tuple[Item, ...]
    codes: Codes

    def _items_and_codes(self) -> tuple[tuple[Item, ...], Codes]:
        return self.items, self.codes


def part_in(table: Table, model: Fitted, options: ReadingOptions) -> Test | None:
    """The model's items that the table has, or None unless it has columns for some and not all."""
    items, codes = model._items_and_codes()
    names = [*(item.name for item in items), *(item.name for item in codes.credited)]
    columns = {name: column for name in names if (column := table.find(name)) is not None}
    kept = tuple(item for item in items if item.name in columns)
    lacking = [name for name in names if name not in columns]
    if codes.versions or not kept or not lacking:
        return None
    known = {*columns.values(), *find_roles(table, options).owners, table.find(codes.id_column or "id")}
    labels = {canonical(label) for item in items for label in (item.select_all or item).options}
    if strange := [
        name
        for at, name in enumerate(table.header)
        if at not in known and _is_like_an_item(table, at, labels)
    ]:
        raise asking(
            f"{table.source} lacks the model's item {listed(lacking)}, "
            f"and has column {listed(strange)}, which the model lacks. If they are the same items, give them "
            "the model's names. If not, name the columns with `ignore`.",
            f"{table.source} lacks the earlier exam's {listed(lacking)}, and has {listed(strange)} "
            "besides. If "
            "they are the same questions, give them the same names. Otherwise, go on without them?",
            as_roles(strange),
        )
    return Test(kept, replace(codes, credited=tuple(item for item in codes.credited if item.name in columns)))


def _is_like_an_item(table: Table, column: int, labels: set[str]) -> bool:
    """Whether it is numbered, or holds mostly the test's options. A group often holds two of them."""
    answers = set(map(canonical, table.encoded(column).texts)) - {""}
    is_numbered = any(map(str.isdigit, table.header[column]))
    return is_numbered or len(answers & labels) > max(2, len(answers) / 2)
