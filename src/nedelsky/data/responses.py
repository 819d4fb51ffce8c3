"""Answer sheets, at one byte a cell."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nedelsky.data.items import Codes, Item


@dataclass(frozen=True, eq=False)
class Responses:
    """Who chose what.

    Attributes:
        items: The scored items, in test order. Each has a key and at least one distractor.
        cells: Persons by items: a position in the item's options, or a `Cell`.
        persons: One row a person, in input order: `id` and, where given, `group`, `booklet` and `weight`.
        codes: The codes that were declared when reading.
        notes: What was left out or repaired when reading.
    """

    items: tuple[Item, ...]
    cells: NDArray[np.int8]
    persons: pl.DataFrame
    codes: Codes = field(default_factory=Codes)
    notes: tuple[str, ...] = ()
