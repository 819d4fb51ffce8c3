"""How far the sheets show each item's number of options, where the key does not declare it.

The evidence is in the wrong answers. The tests here spread those evenly over an item's distractors.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
from scipy.special import pdtrc

from nedelsky.arrays import Ints
from nedelsky.data.items import Item
from nedelsky.data.reading.labels import PAIRS, UNCHOSEN, KeyEntry, canonical
from nedelsky.data.reading.marks import ItemColumn

_UNLIKELY = 0.05
# A stray label has at most this share of the wrong answers of the test, and of any item with a few of them.
_STRAY_SHARE, _FEW = 0.02, 2
_ENOUGH_CELLS = 20_000


def weigh_options(
    entries: Sequence[KeyEntry], items: Sequence[Item], columns: Sequence[ItemColumn], crossed: Set[str]
) -> list[Item]:
    """The items without a last option that only stray marks suggest, and with `Item.options_known`.

    `crossed` is the labels that people crossed out, which are never strays.
    """
    # Items with labels have the same options as others on their scale. Those in words are under ().
    alike, weighed = defaultdict(list), list(items)
    for at, (entry, item) in enumerate(zip(entries, items, strict=True)):
        labels = tuple(map(canonical, item.options))
        is_pair = set(labels) in map(set, PAIRS)
        if (
            not (item.scored or entry.select_all or is_pair or entry.n_options)
            and entry.options_known is None
            and item.distractors
        ):
            alike[() if entry.options else labels].append(at)
    for labels, places in alike.items():
        group = [items[at] for at in places]
        wrong = [_wrong_answers(items[at], columns[at]) for at in places]
        size = len(labels)
        while size > 2 and labels[size - 1] not in crossed and _is_stray(size - 1, group, wrong):
            size -= 1
        if labels:
            group = [replace(item, options=item.options[:size]) for item in group]
        sizes = [_shown(items[at], columns[at], crossed, size) for at in places]
        known = _are_known(group, np.array(sizes), np.array([counts.sum() for counts in wrong]))
        for at, item, is_known in zip(places, group, known, strict=True):
            weighed[at] = replace(item, options_known=is_known)
    return weighed


def _wrong_answers(item: Item, column: ItemColumn) -> Ints:
    """How many people chose each option that is no key, among an even sample of a long column."""
    texts, codes, _ = column.encoded
    of_text = np.bincount(codes[:: len(codes) // _ENOUGH_CELLS + 1], minlength=len(texts))
    counts = np.zeros(len(item.options), int)
    for text, count in zip(texts, of_text.tolist(), strict=True):
        if (option := column.option(text, item)) is not None and option not in item.keys:
            counts[option] += count
    return counts


def _is_stray(option: int, items: Sequence[Item], wrong: Sequence[Ints]) -> bool:
    if any(option in item.keys for item in items):
        return False
    marks, totals = np.array(wrong)[:, option], np.array(wrong).sum(1)
    is_rare = marks.sum() <= _STRAY_SHARE * totals.sum()
    return bool(is_rare and (marks <= np.maximum(_FEW, _STRAY_SHARE * totals)).all())


def _shown(item: Item, column: ItemColumn, crossed: Set[str], size: int) -> int:
    """How many options the item's own column shows. `size` is the labels' number, or 0 for words."""
    if not size:
        return sum(not option.startswith(UNCHOSEN) for option in item.options)
    used = column.used | crossed
    return 1 + max(at for at in range(size) if at in item.keys or canonical(item.options[at]) in used)


def _are_known(items: Sequence[Item], shown: Ints, n_wrong: Ints) -> list[bool]:
    """Whether each item has the number of options that it was given.

    One that shows fewer than the others is taken to have as many, if chance explains that for all such items.
    """
    size = max(len(item.options) for item in items)
    n_keys = np.array([len(item.keys) for item in items])
    distractors = np.maximum(size - n_keys, 1)
    is_full = shown == size
    # With so few wrong answers, the whole test could have an option that nobody chose.
    if np.log(distractors / (distractors + 1)) @ n_wrong > np.log(_UNLIKELY):
        return [False] * len(items)
    last_key = np.array([item.keys[-1] for item in items])
    is_mixed = False
    for fewer in np.unique(shown[~is_full]).tolist():
        chance = ((fewer - n_keys).clip(0) / distractors) ** n_wrong * (last_key < fewer)
        is_short = shown <= fewer
        is_mixed |= min(chance[is_short].min(), pdtrc(is_short.sum() - 1, chance.sum())) < _UNLIKELY
    return [
        len(item.options) == size and (full or not is_mixed)
        for item, full in zip(items, is_full.tolist(), strict=True)
    ]
