"""The share of each group who know an answer, straight from its response counts: no item model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.blanks.outcomes import Outcome, by_item, outcome_counts
from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Item, Responses
from nedelsky.errors import InputError
from nedelsky.fitting.groups import group_labels, group_numbers
from nedelsky.inference.sampling import Sample, ratio


@dataclass(frozen=True, eq=False)
class KnowledgeBounds:
    """The share of people who know the answers, with bounds and standard errors.

    `knows` is the share among those who reached the item. Among all who were given it, the share is `lower`
    if none of the others knew and guesses were at their best, and `upper` if they all knew.

    Attributes:
        items: A row for each group and item.
        groups: A row for each group, averaged over its items. Without groups, one row for everyone.
    """

    items: pl.DataFrame
    groups: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        """Name the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
        return {"bounds_items": self.items, "bounds_groups": self.groups}


def knowledge_bounds(data: Responses, guessing: ArrayLike | None = None) -> KnowledgeBounds:
    """Bound the share of each group who know each answer, from the counts of responses alone.

    It assumes that whoever knows an item and reaches it answers it rightly.

    Args:
        data: The answer sheets. A blank one stays in, as in the joint model, unless it was declared absent.
        guessing: The chance that an answer given without knowing is right: one number, or one an item.
            The default is that of a blind guess; for `lower`, that of one with a single distractor left.

    Returns:
        The tables `items` and `groups`.

    Example:
        >>> data = Responses.from_array([[0], [0], [0], [1], [-1]], [0], n_options=2)
        >>> knowledge_bounds(data).groups.select(pl.col("knows", "lower", "upper").round(2)).row(0)
        (0.5, 0.4, 0.6)
    """
    labels, chances = group_labels(data), _guessing(data, guessing)
    best = np.array([_best_guess(item) for item in data.items]) if guessing is None else chances
    sample, kinds = Sample.of(data, group_numbers(data, labels)), np.arange(Outcome.NOT_ADMINISTERED)
    reached, given = kinds < Outcome.NOT_REACHED, kinds < Outcome.NOT_ADMINISTERED
    # Each wrong answer stands for c / (1 - c) right ones that were lucky.
    credit, least = (
        (kinds == Outcome.CORRECT) - np.outer(c / (1 - c), kinds == Outcome.INCORRECT)
        for c in (chances, best)
    )
    counts, answered = outcome_counts(data, sample.groups, len(labels) or 1), by_item(data)

    columns = {}
    for name, values, among in (
        ("knows", credit, reached),
        ("lower", least, given),
        ("upper", credit + (given & ~reached), given),
    ):
        columns[name], columns[f"{name}_se"] = _means(answered, sample, counts * among, values, among)
    groups = pl.DataFrame({"group": pl.Series(labels or [None], dtype=pl.String)})
    items = groups.join(
        pl.DataFrame({"item": [item.name for item in data.items]}), how="cross", maintain_order="left_right"
    )
    sizes = counts @ given
    items = items.with_columns(
        p_not_reached=ratio(counts[..., Outcome.NOT_REACHED], sizes).T.ravel(),
        **{name: rows[:-1].T.ravel() for name, rows in columns.items()},
    )
    groups = groups.with_columns(
        n=np.bincount(sample.groups[~data.declared_absent], minlength=len(groups)),
        n_items=(sizes > 0).sum(axis=0),
        **{name: rows[-1] for name, rows in columns.items()},
    )
    return KnowledgeBounds(items.fill_nan(None), groups.fill_nan(None))


def _best_guess(item: Item) -> float:
    """The chance of being right after ruling out every distractor but one. To rule out all is to know."""
    return sum(item.credit) / (sum(item.credit) + 1) if item.blind_chance else 0.0


def _guessing(data: Responses, guessing: ArrayLike | None) -> Floats:
    if guessing is None:
        return np.array([item.blind_chance for item in data.items])
    chances = np.asarray(guessing)
    is_numbers = chances.dtype.kind in "iuf" and chances.shape in ((), (data.n_items,))
    if not is_numbers or not ((chances >= 0) & (chances < 1)).all():
        raise InputError(
            f"`guessing` must be a chance from 0 to below 1: "
            f"one number, or one for each of {data.n_items} items."
        )
    return np.broadcast_to(chances.astype(float), data.n_items)


def _means(
    answered: Sequence[tuple[Ints, Ints]], sample: Sample, counts: Floats, values: Floats, among: Bools
) -> tuple[Floats, Floats]:
    """The mean of each item's `values` of the outcomes `among` those counted, and its SE.

    Both are items by groups, with one more row for the average over the items that the group has.
    """
    sizes = counts.sum(axis=2)
    means = ratio((counts * values[:, None]).sum(axis=2), sizes)
    gradients = np.nan_to_num(ratio(among * (values[:, None] - means[..., None]), sizes[..., None]))
    errors, overall = [], np.zeros(len(sample.groups))
    for gradient, (persons, outcomes) in zip(gradients, answered, strict=True):
        influence = gradient.take(sample.groups[persons] * gradient.shape[1] + outcomes)
        errors.append(sample.errors(influence, persons))
        overall[persons] += influence
    n_items = (sizes > 0).sum(axis=0)
    return (
        np.vstack([means, ratio(np.nansum(means, axis=0), n_items)]),
        np.vstack([np.where(sizes > 0, errors, np.nan), ratio(sample.errors(overall), n_items)]),
    )
