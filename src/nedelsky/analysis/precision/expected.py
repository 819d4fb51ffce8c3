"""The expected score at each ability, whatever each option is worth (section 3.2 of the paper)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import credit_table
from nedelsky.data.reading.labels import canonical, span
from nedelsky.data.reading.numbers import as_numbers
from nedelsky.data.reading.options import TableSource
from nedelsky.data.reading.sources import ItemFinder, filled_columns, read_table
from nedelsky.errors import InputError
from nedelsky.fitting.result import Fit, model_of, reporting_scale
from nedelsky.inference.choices import choice_probabilities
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
        """Name the tables for writing.

        Returns:
            Each table, under the stem of its file's name.
        """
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
        fit: The fitted model. It may be a loaded one.
        theta: The abilities, on the scale of the scores. The default is 81 across the population.
        weights: A file or frame with the columns `item,option,weight`. An option that it does not list is
            worth the share of its item's points that it earns.
        items: The names of the items that make up the test. The default is all.

    Returns:
        The curves of the `items` and of the `test`.

    Example:
        >>> import nedelsky as nd, polars as pl
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses, "nedelsky")
        >>> negative = fit.options.with_columns(weight=pl.when("is_key").then(3).otherwise(-1))
        >>> expected_scores(fit, [-30, 30], weights=negative).test["score"].abs().round().to_list()
        [0.0, 60.0]
    """
    model = model_of(fit)
    subtest, categories = Subtest.of(model, items), model.categories
    abilities, shown = subtest.abilities(theta, reporting_scale(fit))
    worth: Floats = credit_table(model.test)[:, :MAX_OPTIONS] * [[float(item.points)] for item in model.test]
    if weights is not None:
        worth = _reweighted(worth, weights, model.test)

    probabilities = choice_probabilities(model, abilities)
    in_category = categories[..., None] == np.arange(probabilities.shape[1])
    shares = in_category * shares_within_categories(categories, fit.options)[..., None]
    moments = np.stack([worth, worth**2], axis=1) @ shares @ probabilities
    mean, square = moments[subtest.positions].swapaxes(0, 1)
    variance = (square - mean**2).clip(0)
    total = mean[subtest.counts].sum(0) + subtest.credited_points
    return ExpectedScores(
        subtest.item_curves(shown, {"score": mean, "sd": np.sqrt(variance)}),
        pl.DataFrame({"theta": shown, "score": total, "sd": np.sqrt(variance[subtest.counts].sum(0))}),
    )


def shares_within_categories(categories: Ints, options: pl.DataFrame) -> Floats:
    """Items by options: each one's share of its category's choices, by the counts in `options`.

    It is 1 unless the model cannot tell the option from another, as with two keys.
    """
    counts = np.ones(categories.shape)
    counts[categories >= 0] = options["count"].to_numpy() + 1e-9
    return np.asarray(counts / np.einsum("iop,ip->io", categories[:, :, None] == categories[:, None], counts))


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
