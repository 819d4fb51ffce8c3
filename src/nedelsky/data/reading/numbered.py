"""The items of answers that are already numbers: their names, keys, options and levels of score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nedelsky.arrays import Floats
from nedelsky.data.items import MAX_OPTIONS, SCORED, Item
from nedelsky.data.levels import are_levels, nearest_levels, with_levels
from nedelsky.data.reading.arguments import for_each_item, is_many, names_in, numbers
from nedelsky.errors import InputError

_USUAL_OPTIONS = 4


def default_names(n_items: int, key: object) -> list[str]:
    """For columns that have no names: those of the key, in its order, or else i1, i2 and so on."""
    numbered = [f"i{column + 1:0{len(str(n_items))}}" for column in range(n_items)]
    in_key = names_in(key) or []
    return in_key if len(in_key) == n_items and set(in_key) != set(numbered) else numbered


def numbered_items(
    matrix: NDArray[Any], names: Sequence[str], key: Any, n_options: Any, *, has_maxima: bool
) -> tuple[tuple[Item, ...], bool]:
    """The items, and whether they were inferred to be already scored."""
    if key is None or _is_scored(key):
        keys = [SCORED] * len(names)
    else:
        keys = for_each_item(key if is_many(key) else [key], "key", names)
    if len(keys) != len(names):
        raise InputError(
            f"key has {len(keys)} entries, but choices has {len(names)} columns. Give one an item."
        )
    sizes = _sizes(n_options, keys, names)
    if not has_maxima and set(sizes) <= {None, 2} and _looks_scored(matrix, keys):
        # Beside a key of all 1s, a 2 counts the cells' values, and not options to guess among.
        return tuple(_item(column, name, SCORED, None) for column, name in enumerate(names)), True
    return tuple(map(_item, range(len(names)), names, keys, sizes, strict=True)), False


def with_scores(
    matrix: NDArray[Any], items: Sequence[Item], max_score: Any
) -> tuple[NDArray[Any], tuple[Item, ...], dict[int, Floats]]:
    """A copy of the matrix with levels for the scores, its items, and any `Responses.exact_scores`."""
    given = _each(max_score, "max_score", [item.name for item in items])
    if given.shape not in ((), (len(items),)) or (given <= 0).any() or np.isinf(given).any():
        raise InputError(f"max_score must be one number above 0, or one for each of {len(items)} items.")
    if not any(item.scored for item in items):
        raise InputError(f'max_score is for items whose key is "{SCORED}", and there are none.')
    cells, levelled, exact = matrix.copy(), list(items), {}
    is_whole, highest = matrix.dtype.kind in "iu" and matrix.min() >= -1, matrix.max(0)
    for column, most in enumerate(np.broadcast_to(given, len(items)).tolist()):
        item = items[column]
        if np.isnan(most) or (not item.scored and (most == 1 or not given.ndim)):
            continue
        if not item.scored:
            raise InputError(f'Item {item.name} has a max_score of {most:g}, so its key must be "{SCORED}".')
        if is_whole and most % 1 == 0 and highest[column] <= most < MAX_OPTIONS:
            # Such scores are their own levels.
            levelled[column] = replace(with_levels(item, most, np.zeros(0)), points=most, has_marker=True)
            continue
        is_blank = matrix[:, column] == -1
        scores = np.where(is_blank, np.nan, matrix[:, column].astype(float))
        scores[np.isclose(scores, most, rtol=1e-6, atol=0)] = most
        if len(bad := np.flatnonzero((scores < 0) | (scores > most))):
            raise InputError(
                f"choices[{bad[0]}, {column}] is {scores[bad[0]]:g}, but must be a score from 0 to {most:g}, "
                "or -1 for a blank."
            )
        levelled[column] = replace(with_levels(item, most, scores[~is_blank]), points=most, has_marker=True)
        cells[~is_blank, column] = nearest_levels(levelled[column], scores[~is_blank])
        if not are_levels(levelled[column], scores):
            exact[column] = scores
    return cells, tuple(levelled), exact


def _is_scored(key: object) -> bool:
    return isinstance(key, str) and key == SCORED


def _each(values: Any, name: str, items: Sequence[str]) -> Floats:
    """One number for all items or one for each, with NaN where none is given."""
    return numbers(for_each_item(values, name, items) if is_many(values) else values, name).astype(float)


def _sizes(n_options: Any, keys: Sequence[Any], names: Sequence[str]) -> list[int | None]:
    """Each item's number of options, or None where none is given."""
    given = _each(n_options, "n_options", names)
    is_valid = np.isnan(given) | np.isin(given, range(2, MAX_OPTIONS + 1))
    if given.shape not in ((), (len(names),)) or not is_valid.all():
        raise InputError(
            f"n_options must be one number from 2 to {MAX_OPTIONS}, or one for each of {len(names)} items."
        )
    sizes = [None if np.isnan(size) else int(size) for size in np.broadcast_to(given, len(names))]
    is_scored = list(map(_is_scored, keys))
    if given.ndim or all(is_scored):
        return sizes
    return [None if scored else size for scored, size in zip(is_scored, sizes, strict=True)]


def _looks_scored(matrix: NDArray[Any], keys: Sequence[Any]) -> bool:
    all_ones = all(np.isscalar(key) and key == 1 for key in keys)
    return bool(all_ones and matrix.max() == 1 and (matrix == 0).any())


def _item(column: int, name: str, key: Any, n_options: int | None) -> Item:
    if _is_scored(key):
        return Item(name, ("0", "1"), (1,), scored=True, n_options=n_options)
    if key is None:
        raise InputError(f"Item {name} has no key. Give one, or leave its column out.")
    size = n_options or _USUAL_OPTIONS
    right = set(key) if is_many(key) else {key}
    if not right or not right < set(range(size)):
        raise InputError(
            f"key[{column}] is {key}, but must be an option from 0 to {size - 1}, "
            "or some but not all of them."
        )
    return Item(name, tuple(map(str, range(size))), tuple(sorted(map(int, right))))
