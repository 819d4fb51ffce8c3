"""What a layout takes and gives."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from nedelsky.data.items import Codes
from nedelsky.data.reading.fields import ResponseFields
from nedelsky.data.reading.key import Key
from nedelsky.data.reading.options import ReadingOptions
from nedelsky.data.reading.roles import find_roles
from nedelsky.readers import Table
from nedelsky.text import fold


@dataclass(frozen=True, eq=False)
class RawSheet:
    """A table, and all that is known of how to read it.

    Attributes:
        table: The cells, as text.
        key: The key that the user gave.
        options, codes: The reading options, and the codes that they declare.
        embedded_key: The key that the file itself holds.
        aliases: Other names, folded, by which a key may know a column.
        descriptions: What the file says that each column is, by its folded name.
        version: The name of the column of versions, if the layout has its own.
        checks: Each is given the final table and what was read from it. It raises if they disagree, or
            gives notes.
    """

    table: Table
    key: Key
    options: ReadingOptions
    codes: Codes
    embedded_key: Key = field(default_factory=Key)
    aliases: Mapping[str, str] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict)
    version: str | None = None
    checks: tuple[Callable[[Table, ResponseFields], Sequence[str]], ...] = ()

    @property
    def version_column(self) -> int | None:
        return self.table.first_of(*filter(None, [self.version, "version", self.options.get("booklet")]))

    @property
    def free_columns(self) -> list[int]:
        """Those that have a name and no role, and so could be items."""
        taken = {*find_roles(self.table, self.options).owners, self.version_column}
        return [column for column, name in enumerate(self.table.header) if name and column not in taken]

    @property
    def has_keyed_columns(self) -> bool:
        """Whether the key or the version map names columns that the table has."""
        names = [*self.key.names, *(placement.question for placement in self.codes.versions)]
        return not set(map(fold, names)).isdisjoint(map(fold, self.table.header))

    def implying(self, **implied: Unpack[ReadingOptions]) -> RawSheet:
        """With these options, where the user gave none."""
        given: Any = {name: value for name, value in self.options.items() if value is not None}
        return replace(self, options={**implied, **given})

    def coded(self, **changes: Any) -> RawSheet:
        return replace(self, codes=replace(self.codes, **changes))

    def noting(self, *notes: str) -> RawSheet:
        return replace(self, table=self.table.noting(*notes))


def numbered(table: Table, pattern: str) -> dict[int, int]:
    """The columns whose names match, by the number that stands in place of #."""
    regex = re.compile(re.escape(fold(pattern)).replace(r"\#", r"(\d{1,5})"))
    found = ((regex.fullmatch(fold(name)), column) for column, name in enumerate(table.header))
    return {int(match[1]): column for match, column in found if match}
