"""Answer sheets, and the ways to make them: from a frame, from arrays, or from other sheets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from nedelsky.data.items import Credited, Item
from nedelsky.data.matrix import CellMatrix
from nedelsky.data.reading.arguments import numbers
from nedelsky.data.reading.frame import interpret_frame
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.matrix import interpret_matrix
from nedelsky.data.reading.options import MissingCodes, ReadingOptions, TableSource
from nedelsky.data.retesting import as_test
from nedelsky.data.rows import joined, taken
from nedelsky.data.sheets import Sheets
from nedelsky.errors import InputError
from nedelsky.forks import fork_safe
from nedelsky.text import fold


class Responses(Sheets):
    """Who chose what. Its base class, `Sheets`, lists the attributes, such as `items` and `persons`."""

    @classmethod
    @fork_safe
    def from_frame(
        cls, frame: Any, key: KeySource | None = None, **options: Unpack[ReadingOptions]
    ) -> Responses:
        """Read answer sheets from a table in memory.

        Args:
            frame: A pandas, Polars or Arrow frame, with a row for each person. If no column has ids, a
                pandas index gives them, unless it only counts from 0.
            key: As for `nedelsky.read`.
            **options: As for `nedelsky.read`. `id`, `group`, `weight`, `booklet` and `cluster` may also be
                one value a person.

        Returns:
            The sheets.
        """
        return cls(*interpret_frame(frame, key, options))._compacted()

    @classmethod
    @fork_safe
    def from_array(
        cls,
        choices: ArrayLike,
        key: Iterable[Any] | None = None,
        n_options: ArrayLike | Mapping[str, int] | None = None,
        *,
        max_score: ArrayLike | Mapping[str, float] | None = None,
        topics: ArrayLike | Mapping[str, str] | None = None,
        group: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        booklet: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        room: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        covariates: Any = None,
        missing_codes: MissingCodes = None,
        replicates: ArrayLike | None = None,
        zone: ArrayLike | None = None,
        zone_half: ArrayLike | None = None,
        design: TableSource | None = None,
        elements: TableSource | None = None,
        crossed: ArrayLike | None = None,
        blank: str | None = None,
    ) -> Responses:
        """Take answers that are already numbered from 0.

        Values for items go by name if they are a mapping or a Series, and values for people go by a pandas
        index. The items have the names of a frame's columns or of such a key; otherwise i1, i2 and so on,
        padded with zeros to one width.

        Args:
            choices: Persons by items, as an array or a frame: an option from 0 or a score. A blank is -1,
                masked, or any missing value.
            key: For each item its right option, a list of them, or "scored". None means all are scored.
            n_options: One number for all items, or one an item. The default is 4. A scored item has the
                number that its question offered, or None; beside raw items, one number is theirs alone.
            max_score: The highest score, and so the points, of all scored items or of each. The default is 1.
            topics: Each item's topic.
            group, weight, booklet, cluster, room, ids: One value a person, or the name of a frame's column.
                The default `ids` are its column `id`, or its index.
            covariates: A frame, or a mapping from each name to one value a person.
            missing_codes: As for `read`.
            replicates: Persons by replicate weights.
            zone, zone_half: One value a person, from which replicate weights are built as in `read`.
            design, elements: As for `read`.
            crossed: Persons by items by options: whether the option was crossed out.
            blank: "unanswered" or "not-administered". Left out, blanks are unanswered, and those in a
                booklet pattern get a note.

        Returns:
            The sheets.
        """
        about = {"id": ids, "group": group, "booklet": booklet, "cluster": cluster, "weight": weight}
        fields = interpret_matrix(
            choices,
            about | {"room": room, "zone": zone, "zone_half": zone_half},
            key=key,
            n_options=n_options,
            max_score=max_score,
            topics=topics,
            blank=blank,
            covariates=covariates,
            missing_codes=missing_codes,
            replicates=replicates,
            design=design,
            elements=elements,
            crossed=crossed,
        )
        return cls(*fields)._compacted()

    def _compacted(self) -> Responses:
        """The same sheets, held at the size of what was administered if they come from a large bank."""
        if self.design or self.crossed is not None or self.shown is not None:
            return self
        answers, shown = CellMatrix.of_cells(self.cells)
        return replace(self, answers=answers, shown=shown)

    def take(self, rows: ArrayLike) -> Responses:
        """Pick some of the people.

        Args:
            rows: Their indices, in the order wanted, or a mask.

        Returns:
            Their sheets, with everything else that is known of them.
        """
        chosen = numbers(rows, "rows")
        if chosen.dtype.kind == "f" and np.isnan(chosen).any():
            raise InputError("rows has a missing value. Say of each person whether to take them.")
        return taken(self, np.arange(self.n_persons)[chosen if chosen.size else []].reshape(-1))

    @classmethod
    def joined(cls, parts: Sequence[Responses]) -> Responses:
        """Put several sets of sheets together.

        Args:
            parts: They have the same items, and no crosses, covariates or replicates.

        Returns:
            All their people, in order.
        """
        return joined(parts)

    def as_test(self, test: tuple[Item, ...], credited: tuple[Credited, ...] | None = None) -> Responses:
        """Put the same sheets under another copy of the test: its items, order, options and keys.

        Args:
            test: Its items. Those that the sheets lack become not administered, with a note.
            credited: Its items that everyone earns. The default is the sheets' own.

        Returns:
            The sheets, with `test` as their `items`.
        """
        if credited is None:
            names = {fold(item.name) for item in test}
            credited = tuple(item for item in self.codes.credited if fold(item.name) not in names)
        return as_test(self, test, credited)

    def __repr__(self) -> str:
        return f"Responses(n_persons={self.n_persons}, n_items={self.n_items})"
