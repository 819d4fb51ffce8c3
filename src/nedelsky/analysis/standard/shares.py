"""Shares as judges write them: 0.6, 60 or 60%."""

from collections.abc import Sequence

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.classical.boundaries import is_percentage, number
from nedelsky.errors import InputError


def read_shares(cells: Sequence[tuple[str, str]], *, may_be_small: bool = False) -> Floats:
    """From places and their texts. Plain numbers are all proportions, or all percentages.

    Unless they `may_be_small`, numbers that stay below 10 could be on a scale of points, and are refused.
    """
    values = np.array([number(text.strip().removesuffix("%")) for _, text in cells])
    is_plain = np.array([not is_percentage(text) for _, text in cells], bool)
    for (place, text), value in zip(cells, values, strict=True):
        if not 0 <= value <= 100:
            raise InputError(f"{place}: {text[:30] or 'an empty cell'} is not a share. Write 0.6 or 60%.")
    large, small = (np.flatnonzero(is_plain & each) for each in (values > 1, (values > 0) & (values <= 1)))
    if len(large) and len(small):
        (place, text), (other_place, other) = cells[small[0]], cells[large[0]]
        raise InputError(
            f"{place}: {text} could be a proportion or, like {other} at {other_place}, a percentage. "
            "Write them all in one way, or add %."
        )
    if len(large) and values[large].max() <= 10 and not may_be_small:
        place, text = cells[large[0]]
        raise InputError(f"{place}: {text} could be a percentage, or out of 10 or fewer. Write 0.6 or 60%.")
    return np.where(is_plain & (len(large) == 0), values, values / 100)
