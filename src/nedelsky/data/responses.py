"""Answer sheets, and the ways to make them: from a frame, from arrays, or from other sheets."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from nedelsky.data.items import Credited, Item
from nedelsky.data.matrix import CellMatrix
from nedelsky.data.reading.key_forms import KeySource, read_key
from nedelsky.data.reading.matrix import interpret_matrix
from nedelsky.data.reading.options import MissingCodes, ReadingOptions, TableSource
from nedelsky.data.reading.sheet import interpret
from nedelsky.data.retesting import as_test
from nedelsky.data.rows import joined, taken
from nedelsky.data.sheets import Sheets
from nedelsky.forks import fork_safe
from nedelsky.readers import read_frame
from nedelsky.text import fold


class Responses(Sheets):
    """Who chose what. Its base class, `Sheets`, lists the attributes, such as `items` and `persons`."""

    @classmethod
    @fork_safe
    def from_frame(
        cls, frame: Any, key: KeySource | None = None, **options: Unpack[ReadingOptions]
    ) -> "Responses":
        """Read answer sheets from a table in memory.

        Args:
            frame: A pandas, Polars or Arrow frame, with a row for each person.
            key: As for `nedelsky.read`.
            **options: As for `nedelsky.read`.

        Returns:
            The sheets.
        """
        return cls(*interpret(read_frame(frame, "the frame"), read_key(key), options))._compacted()

    @classmethod
    @fork_safe
    def from_array(
        cls,
        choices: ArrayLike,
        key: Iterable[Any] | None = None,
        n_options: ArrayLike | None = None,
        *,
        group: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        booklet: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        covariates: Any = None,
        missing_codes: MissingCodes = None,
        replicates: ArrayLike | None = None,
        design: TableSource | None = None,
        elements: TableSource | None = None,
        crossed: ArrayLike | None = None,
        blank: str | None = None,
    ) -> "Responses":
        """Take answers that are already numbered from 0.

        Args:
            choices: Persons by items: an option from 0, or -1 or NaN for a blank.
            key: For each item its right option, a list of them, or "scored". None means all are scored.
            n_options: One number for all items, or one an item. The default is 4. A scored item has the
                number that its question offered, or None; beside raw items, one number is theirs alone.
            group, weight, booklet, cluster, ids: One value a person.
            covariates: A frame, or a mapping from each name to one value a person.
            missing_codes: As for `read`.
            replicates: Persons by replicate weights.
            design, elements: As for `read`. The items are i1, i2 and so on, padded with zeros to one width.
            crossed: Persons by items by options: whether the option was crossed out.
            blank: "unanswered" or "not-administered". Left out, blanks are unanswered, and those in a
                booklet pattern get a note.

        Returns:
            The sheets.
        """
        about = {"id": ids, "group": group, "booklet": booklet, "cluster": cluster, "weight": weight}
        return cls(
            *interpret_matrix(
                choices,
                key,
                n_options,
                blank,
                about,
                covariates,
                missing_codes,
                replicates,
                design,
                elements,
                crossed,
            )
        )._compacted()

    def _compacted(self) -> "Responses":
        """The same sheets, held at the size of what was administered if they come from a large bank."""
        if self.design or self.crossed is not None or self.shown is not None:
            return self
        answers, shown = CellMatrix.of_cells(self.cells)
        return replace(self, answers=answers, shown=shown)

    def take(self, rows: ArrayLike) -> "Responses":
        """Pick some of the people.

        Args:
            rows: Their indices, in the order wanted, or a mask.

        Returns:
            Their sheets, with everything else that is known of them.
        """
        chosen = np.asarray(rows)
        return taken(self, np.arange(self.n_persons)[chosen if chosen.size else []].reshape(-1))

    @classmethod
    def joined(cls, parts: Sequence["Responses"]) -> "Responses":
        """The people of all the parts, which have the same items and no crosses, covariates or replicates."""
        return joined(parts)

    def as_test(self, test: tuple[Item, ...], credited: tuple[Credited, ...] | None = None) -> "Responses":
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
