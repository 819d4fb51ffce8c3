"""The expected score at each ability, whatever each option is worth (section 3.2 of the paper)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.precision.form import Form
from nedelsky.arrays import Floats
from nedelsky.data import Item
from nedelsky.data.reading.labels import canonical, span
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import ItemFinder, filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit
from nedelsky.threads import serial_blas

_COLUMNS = ("item", "option", "weight")


@dataclass(frozen=True, eq=False)
class ExpectedScores:
    """The mean `score` of those at each `theta` who answer, and its `sd` among them.

    Attributes:
        items: A row for each item and ability.
        test: A row for each ability.
    """

    items: pl.DataFrame
    test: pl.DataFrame

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"expected_items": self.items, "expected_test": self.test}


@serial_blas()
def expected_scores(
    fit: Fit,
    theta: ArrayLike | None = None,
    *,
    weights: TableSource | None = None,
    items: Iterable[str] | None = None,
) -> ExpectedScores:
    """Each item's, and the test's, expected score.

    Args:
        theta: The abilities, on the scale of the scores. The default is 81 across the population.
        weights: A file or frame with the columns `item,option,weight`. An option that it does not list is
            worth its item's points if it is a key, and otherwise 0.
        items: The names of the items that make up the test. The default is all.

    Example:
        >>> import nedelsky as nd, polars as pl
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses, "nedelsky")
        >>> negative = fit.options.with_columns(weight=pl.when("is_key").then(3).otherwise(-1))
        >>> expected_scores(fit, [-30, 30], weights=negative).test["score"].abs().round().to_list()
        [0.0, 60.0]
    """
    form, slots = Form.of(fit, items), fit.measurement.option_codes
    line = form.line(theta)
    worth = (slots == 0) * np.array([[float(item.points)] for item in fit.test])
    if weights is not None:
        worth = _reweighted(worth, weights, fit.test)
    shares = shares_of_slots(fit)

    mean, square = moments = np.empty((2, len(fit.test), len(line)))
    for family, chances in form.option_chances(line):
        own, in_slot = worth[family.items], slots[family.items, :, None] == np.arange(chances.shape[1])
        of_slots = np.stack([own, own**2], axis=1) @ (in_slot * shares[family.items, :, None])
        moments[:, family.items] = (of_slots @ chances).swapaxes(0, 1)
    mean, variance = mean[form.positions], (square - mean**2)[form.positions].clip(0)
    return ExpectedScores(
        form.item_curves(line, {"score": mean, "sd": np.sqrt(variance)}),
        pl.DataFrame({"theta": line, "score": mean.sum(0), "sd": np.sqrt(variance.sum(0))}),
    )


def shares_of_slots(fit: Fit) -> Floats:
    """Items by options. The options that a model cannot tell apart, such as two keys, share as people did."""
    slots = fit.measurement.option_codes
    counts = np.ones(slots.shape)
    counts[slots >= 0] = fit.options["count"].to_numpy() + 1e-9
    return np.asarray(counts / np.einsum("iop,ip->io", slots[:, :, None] == slots[:, None], counts))


def _reweighted(worth: Floats, source: TableSource, items: Sequence[Item]) -> Floats:
    """`worth`, which is items by options, with the weights that the table lists."""
    table = read_table(source, "the weights", _COLUMNS)
    text, finder = filled_columns(table, _COLUMNS, _COLUMNS), ItemFinder(table, items, ())
    numbers, given = as_numbers(pl.Series(text["weight"], dtype=pl.String)), np.full_like(worth, np.nan)
    for row, (name, label, weight) in enumerate(zip(text["item"], text["option"], numbers, strict=True)):
        position = finder.find(name, row)
        assert position is not None
        options = items[position].options
        labels = list(map(canonical, options))
        if canonical(label) not in labels:
            raise InputError(
                f"{table.place(row, table.find('option'))}: item {name} has the options {span(options)}, "
                f"not {label}. Give each row one of them."
            )
        if not np.isfinite(weight):
            raise InputError(
                f"{table.place(row, table.find('weight'))}: {text['weight'][row]!r} is not a plain number. "
                "Write the whole column like -0.25."
            )
        if not np.isnan(given[place := (position, labels.index(canonical(label)))]):
            raise InputError(f"{table.place(row)}: option {label} of item {name} is listed twice. Keep one.")
        given[place] = weight
    return np.where(np.isnan(given), worth, given)
