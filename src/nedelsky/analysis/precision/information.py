"""Information about ability under three ways of scoring (section 5 of the paper)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats
from nedelsky.fitting.result import Fit, model_of, reporting_scale
from nedelsky.fitting.scores import NO_INFORMATION
from nedelsky.inference.scorings import SCORINGS, information_by_scoring
from nedelsky.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Information:
    """Fisher's information at each `theta`, in the columns `subset`, `option` and `right_wrong`.

    A scoring that the model does not define is null. For an item with several marks, `right_wrong` is the
    information in its score. Pretest items have rows in `items`, and add nothing to `test`.

    `subset_extra_items` and `option_extra_items` are the gain over right/wrong scoring: how many more of
    the test's average items, scored right/wrong, would give as much.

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
        return {"information_items": self.items, "information_test": self.test}


@serial_blas()
def information(
    fit: Fit, theta: ArrayLike | None = None, *, items: Iterable[str] | None = None
) -> Information:
    """What each item, and the test, tells of ability if the subset, the option or just right/wrong is kept.

    Args:
        fit: The fitted model. It may be a loaded one.
        theta: The abilities, on the scale of the scores. The default is 81 across the population.
        items: The names of the items that make up the test. The default is all.

    Returns:
        The curves of the `items` and of the `test`.

    Example:
        >>> import nedelsky as nd
        >>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses)
        >>> test = information(fit, 0.0).test.row(0, named=True)
        >>> test["subset"] > test["option"] > test["right_wrong"]
        True
    """
    subtest, scale = Subtest.of(model_of(fit), items), reporting_scale(fit)
    abilities, shown = subtest.abilities(theta, scale)
    of_items = information_by_scoring(subtest.model, abilities)[:, subtest.positions]
    of_test = with_scored_items(of_items[:, subtest.counts]).sum(1)

    def columns(values: Floats) -> dict[str, Floats]:
        gains = extra_items(values, of_test[-1] / subtest.counts.sum())
        names = [*SCORINGS, *(f"{name}_extra_items" for name in SCORINGS[:-1])]
        return dict(zip(names, [*scale.information(values), *gains[:-1]], strict=True))

    test = pl.DataFrame({"theta": shown, **columns(of_test)}, nan_to_null=True)
    return Information(subtest.item_curves(shown, columns(of_items)), test)


def with_scored_items(of_items: Floats) -> Floats:
    """Where only other items have a scoring, let an item add its information under the next that it has."""
    missing, option = np.isnan(of_items), np.where(np.isnan(of_items[1]), of_items[2], of_items[1])
    return np.where(missing & ~missing.all(1, keepdims=True), option, of_items)


def extra_items(values: Floats, of_an_item: Floats) -> Floats:
    """Each scoring's gain over right/wrong, as a number of items that each give `of_an_item`."""
    return np.asarray((values - values[-1]) / np.where(of_an_item > NO_INFORMATION, of_an_item, np.nan))
