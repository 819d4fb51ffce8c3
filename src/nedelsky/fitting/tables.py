"""The estimates, as the tables that users read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Cell
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.engine.covariance import Covariance
from nedelsky.engine.layout import Layout
from nedelsky.fitting.uncertainty import with_errors
from nedelsky.models.bank import Bank, Family
from nedelsky.models.base import SCALE, Values


def item_tables(
    bank: Bank, counts: Ints, layout: Layout, x: Floats, spread: Covariance | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row an item, and one row an option. `counts` is `Responses.counts()`."""
    of_items: dict[str, Floats] = defaultdict(lambda: np.full(len(bank.items), np.nan))
    of_categories: dict[str, Floats] = defaultdict(lambda: np.full(bank.categories.shape, np.nan))
    for family in bank.families:
        index = family.gather(layout.positions)
        for name, values in with_errors(partial(_describe, family, 0), x, index, spread).items():
            of_items[name][family.items] = values
        for name, values in with_errors(partial(_describe, family, 1), x, index, spread).items():
            of_categories[name][family.items, 1 : family.n_categories] = values

    item, option = np.nonzero(bank.categories >= 0)
    category = bank.categories[item, option]
    correct = (counts[:, :MAX_OPTIONS] * (bank.categories == 0)).sum(1)
    answered = counts[:, :MAX_OPTIONS].sum(1)
    reached = answered + counts[:, Cell.OMITTED] + counts[:, Cell.MULTIPLE]
    flags = {
        "unanswered": answered == 0,
        "all_correct": (answered > 0) & (correct == answered),
        "none_correct": (answered > 0) & (correct == 0),
    }
    names = pl.Series([item.name for item in bank.items])
    items = {"item": names, "p_correct": correct / np.where(reached, reached, np.nan), **of_items}
    options = {
        "item": names.gather(item),
        "option": [label for item in bank.items for label in item.options],
        "is_key": category == 0,
        "count": counts[item, option],
        **{name: values[item, category] for name, values in of_categories.items()},
    }
    return pl.DataFrame(items | {"flags": joined(flags)}, nan_to_null=True), pl.DataFrame(
        options, nan_to_null=True
    )


def _describe(family: Family, level: int, gathered: Floats) -> Values:
    return family.model.describe(family.values(gathered))[level]


def group_table(
    labels: Sequence[str], sizes: Ints, layout: Layout, x: Floats, spread: Covariance | None
) -> pl.DataFrame:
    """Each group's mean and SD of ability, on the scale of the scores."""
    at = layout.positions
    columns = [at["group_mean"][:, 0], at["group_log_sd"][:, 0], *([at[SCALE]] if SCALE in at else [])]

    def figures(values: Floats) -> Values:
        scale = np.exp(values[:, 2:].sum(1))
        return {"mean": scale * values[:, 0], "sd": scale * np.exp(values[:, 1])}

    estimates = with_errors(figures, x, np.stack(np.broadcast_arrays(*columns), axis=1), spread)
    return pl.DataFrame({"group": labels, "n": sizes, **estimates}, nan_to_null=True)


def test_figures(layout: Layout, x: Floats, spread: Covariance | None) -> dict[str, float | None]:
    """The estimates that belong to the whole test."""
    if SCALE not in layout.positions:
        return {}
    index = layout.positions[SCALE].reshape(1, 1)
    figures = with_errors(lambda values: {"sigma": np.exp(values[:, 0])}, x, index, spread)
    return {name: None if np.isnan(value[0]) else float(value[0]) for name, value in figures.items()}


def joined(flags: Mapping[str, Bools]) -> pl.Series:
    """For each row, the names of its raised flags, joined by `;`."""
    patterns = sum(raised.astype(np.int64) << bit for bit, raised in enumerate(flags.values()))
    texts = [";".join(name for bit, name in enumerate(flags) if n >> bit & 1) for n in range(2 ** len(flags))]
    return pl.Series("flags", texts).gather(patterns)
