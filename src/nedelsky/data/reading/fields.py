"""What reading gives: the fields of `Responses`, which documents them."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data.items import Codes, Item, Section


class ResponseFields(NamedTuple):
    """In the order of `Responses`."""

    items: tuple[Item, ...]
    answers: Ints
    persons: pl.DataFrame
    codes: Codes
    notes: tuple[str, ...]
    covariates: pl.DataFrame | None
    replicates: Floats | None
    design: tuple[Section, ...]
    marks: Ints
    crossed: Ints | None
    shown: Ints | None
    exact_scores: Mapping[int, Floats]
    credited: Bools | None = None
    unkeyed: tuple[str, ...] = ()
    has_zones: bool = False
    is_ordered: bool = False
