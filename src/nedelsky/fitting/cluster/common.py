"""One test for all the files. Each file is read alone, and shows only some of the options and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item, Responses
from nedelsky.data.levels import with_levels
from nedelsky.errors import InputError

_ADVICE = "Give a key that names every item, with a column n_options or options."


class Tally(NamedTuple):
    """The different scores on an item, and how many people have each."""

    scores: Floats
    counts: Ints


def tallies(data: Responses) -> dict[int, Tally]:
    """By position, for each scored item."""
    found, counts = {}, data.counts()
    for at, item in enumerate(data.items):
        if at in data.exact_scores:
            scores = data.scores_on(at)
            found[at] = Tally(*np.unique(scores[~np.isnan(scores)], return_counts=True))
        elif item.scored:
            used = np.flatnonzero(counts[at, : len(item.levels)])
            found[at] = Tally(np.take(item.levels, used), counts[at, used])
    return found


def common_items(
    tests: Sequence[Sequence[Item]], scores: Sequence[Mapping[int, Tally]], files: Sequence[Path]
) -> tuple[Item, ...]:
    """The items as one file of everyone would have them, from each file's items and `tallies`."""
    names = [item.name for item in tests[0]]
    for test, file in zip(tests, files, strict=True):
        if [item.name for item in test] != names:
            raise InputError(f"{file} and {files[0]} have different items. {_ADVICE}")
    return tuple(
        _levelled(forms, [each[at] for each in scores])
        if all(at in each for each in scores)
        else _fullest(forms)
        for at, forms in enumerate(zip(*tests, strict=True))
    )


def _fullest(forms: Sequence[Item]) -> Item:
    """A choice, as in the files that show the most of its options."""
    fullest = max(forms, key=lambda item: len(item.options))
    keys = {frozenset(item.options[key] for key in item.keys) for item in forms}
    if len(keys) > 1 or any(not {*item.options} <= {*fullest.options} for item in forms):
        raise _disagreement(fullest)
    is_known = all(item.options_known and item.options == fullest.options for item in forms)
    return replace(fullest, options_known=is_known)


def _levelled(forms: Sequence[Item], parts: Sequence[Tally]) -> Item:
    """A scored item, with levels for the scores of all the files."""
    item = max(forms, key=lambda form: len(form.select_all.options) if form.select_all else 0)
    if any(form.max_score != item.max_score for form in forms):
        raise _disagreement(item)
    scores, counts = (np.concatenate(each) for each in zip(*parts, strict=True))
    return with_levels(item, item.max_score, scores, counts)


def _disagreement(item: Item) -> InputError:
    return InputError(f"The files do not agree on the options or the key of item {item.name}. {_ADVICE}")
